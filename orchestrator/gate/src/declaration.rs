//! Declared changes in a commit's message.
//!
//! ```text
//! Metric Increase ['execution/nanoseconds', 'compilation/*'] (test_env='ci', way='default'):
//!     lua, kernels/*
//! Metric Removal: zstd
//! ```

use std::fmt;

use etalon_support::did_you_mean;
use etalon_workspace::Pattern;
use itertools::Itertools;

use crate::note::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Direction {
    Increase,
    Decrease,
    /// The metric is no longer recorded.
    Removal,
}

#[derive(Clone, Debug)]
pub(crate) struct Declaration {
    pub(crate) direction: Direction,
    /// An empty list covers every metric.
    pub(crate) metrics: Vec<Pattern>,
    pub(crate) env: Option<Pattern>,
    pub(crate) way: Option<Pattern>,
    pub(crate) benchmarks: Vec<Pattern>,
}

/// What a commit's message declares.
#[derive(Debug, Default)]
pub(crate) struct Message {
    pub(crate) declarations: Vec<Declaration>,
    /// Each line that looks like a declaration but is none, with the reason.
    pub near_misses: Vec<String>,
}

impl Declaration {
    pub(crate) fn covers(&self, key: Key<&str>) -> bool {
        let any = |patterns: &[Pattern], name| patterns.iter().any(|pattern| pattern.matches(name));
        any(&self.benchmarks, key.benchmark)
            && (self.metrics.is_empty() || any(&self.metrics, key.metric))
            && self.env.as_ref().is_none_or(|env| env.matches(key.env))
            && self.way.as_ref().is_none_or(|way| way.matches(key.way))
    }
}

/// Writes the declaration as it would stand in a message.
impl fmt::Display for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |pattern: &Pattern| {
            let escaped = pattern.as_str().replace('\\', "\\\\").replace('\'', "\\'");
            format!("'{escaped}'")
        };
        write!(f, "Metric {:?}", self.direction)?;
        match &self.metrics.iter().map(quoted).collect::<Vec<_>>()[..] {
            [] => {}
            [only] => write!(f, " {only}")?,
            several => write!(f, " [{}]", several.join(", "))?,
        }
        let options = [("test_env", &self.env), ("way", &self.way)];
        let options = options
            .iter()
            .filter_map(|(name, value)| Some(format!("{name}={}", quoted(value.as_ref()?))))
            .join(", ");
        if !options.is_empty() {
            write!(f, " ({})", options)?;
        }
        writeln!(f, ":")?;
        self.benchmarks.iter().try_for_each(|name| {
            let is_plain = |c: char| c.is_alphanumeric() || "._-+/".contains(c);
            if name.as_str().chars().all(is_plain) && !name.as_str().starts_with("Metric") {
                writeln!(f, "    {}", name.as_str())
            } else {
                writeln!(f, "    {}", quoted(name))
            }
        })
    }
}

impl Message {
    pub(crate) fn parse(text: &str) -> Self {
        let text = text.replace("\r\n", "\n");
        let mut lines = text.split(['\n', '\r']).peekable();
        let mut message = Self::default();
        while let Some(line) = lines.next() {
            if !resembles_heading(line) {
                continue;
            }
            let mut block = line.to_owned();
            if line.trim_end().ends_with(':') {
                while lines.next_if(|line| line.trim().is_empty()).is_some() {}
            }
            let continues = |line: &&str| {
                line.starts_with([' ', '\t']) && !line.trim().is_empty() && !resembles_heading(line)
            };
            block.extend(std::iter::from_fn(|| lines.next_if(continues)));
            match Cursor(&block).declaration() {
                Ok(declaration) => message.declarations.push(declaration),
                Err(why) => message
                    .near_misses
                    .push(format!("`{}` declares nothing: {why}", line.trim())),
            }
        }
        message
    }
}

/// Whether a line looks like a heading, whatever its case, indentation, bullet or slips of spelling.
fn resembles_heading(line: &str) -> bool {
    let mut words = line
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty());
    let mut is_near = |wanted: &[&str]| {
        let word = words.next().filter(|word| (5..=10).contains(&word.len()));
        word.is_some_and(|word| did_you_mean(word, wanted).is_some())
    };
    is_near(&["metric"]) && is_near(&["increase", "decrease", "removal"])
}

/// The part of a block that is still to be parsed.
struct Cursor<'a>(&'a str);

impl Cursor<'_> {
    fn declaration(mut self) -> Result<Declaration, String> {
        const OPENING: &str = "start the line with `Metric Increase`, `Metric Decrease` or `Metric Removal`, spelt just so";
        self.0 = self
            .0
            .strip_prefix("Metric")
            .filter(|rest| rest.starts_with([' ', '\t']))
            .ok_or(OPENING)?;
        let mut declaration = Declaration {
            direction: match self.word() {
                "Increase" => Direction::Increase,
                "Decrease" => Direction::Decrease,
                "Removal" => Direction::Removal,
                _ => return Err(OPENING.into()),
            },
            metrics: Vec::new(),
            env: None,
            way: None,
            benchmarks: Vec::new(),
        };
        if self.take('[') {
            while !self.take(']') {
                let metric = self
                    .quoted()?
                    .ok_or("put each metric in quotes, and close the `[`")?;
                declaration.metrics.push(metric);
                self.take(',');
            }
        } else {
            declaration.metrics.extend(self.quoted()?);
        }
        if self.take('(') {
            while !self.take(')') {
                const OPTIONS: &str = "its options can be `(test_env='…', way='…')`";
                let option = match self.word() {
                    "test_env" => &mut declaration.env,
                    "way" => &mut declaration.way,
                    _ => return Err(OPTIONS.into()),
                };
                if !self.take('=') {
                    return Err(OPTIONS.into());
                }
                *option = Some(self.quoted()?.ok_or(OPTIONS)?);
                self.take(',');
            }
        }
        if !self.take(':') {
            return Err("put a colon before the benchmarks, and any metric in quotes".into());
        }
        while let Some(name) = self.name()? {
            declaration.benchmarks.push(name);
        }
        if declaration.benchmarks.is_empty() {
            return Err("name benchmarks after the colon, or on indented lines below".into());
        }
        Ok(declaration)
    }

    fn take(&mut self, wanted: char) -> bool {
        let rest = self.0.trim_start().strip_prefix(wanted);
        rest.inspect(|rest| self.0 = rest).is_some()
    }

    fn until(&mut self, is_end: impl FnMut(char) -> bool) -> &str {
        let text = self.0.trim_start();
        let (taken, rest) = text.split_at(text.find(is_end).unwrap_or(text.len()));
        self.0 = rest;
        taken
    }

    fn word(&mut self) -> &str {
        self.until(|c| !c.is_alphanumeric() && c != '_')
    }

    fn quoted(&mut self) -> Result<Option<Pattern>, &'static str> {
        let Some(quote) = ['\'', '"'].into_iter().find(|&quote| self.take(quote)) else {
            return Ok(None);
        };
        let mut chars = self.0.chars();
        let mut text = String::new();
        loop {
            match chars.next().ok_or("close its quote")? {
                '\\' => text.extend(chars.next()),
                end if end == quote => break,
                other => text.push(other),
            }
        }
        self.0 = chars.as_str();
        Ok(Some(text.into()))
    }

    fn name(&mut self) -> Result<Option<Pattern>, &'static str> {
        while self.take(',') {}
        if let Some(name) = self.quoted()? {
            return Ok(Some(name));
        }
        // A comma in a glob such as `{a,b}` does not end the name.
        let mut depth = 0;
        let name = self.until(|c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            c.is_whitespace() || (c == ',' && depth <= 0)
        });
        Ok((!name.is_empty()).then(|| name.to_owned().into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(text: &str) -> String {
        let message = Message::parse(text);
        assert_eq!(message.near_misses, [""; 0]);
        message
            .declarations
            .iter()
            .map(ToString::to_string)
            .collect()
    }

    #[test]
    fn every_spelling_is_read_and_what_is_printed_reads_back() {
        for (text, wanted) in [
            (
                "Subject\n\nMetric Increase: a, b,c d\nNot a name",
                "Metric Increase:\n    a\n    b\n    c\n    d\n",
            ),
            (
                "Metric Decrease \"m\":\r\n\r\n\ta,\r\n  {b,c}*\r\n\r\n  quoted prose",
                "Metric Decrease 'm':\n    a\n    '{b,c}*'\n",
            ),
            (
                "Metric Increase ['m',\n  \"n\",](way = \"-O 'x' (y)\", test_env='e'): 'a b'\nMetric Decrease: c",
                "Metric Increase ['m', 'n'] (test_env='e', way='-O \\'x\\' (y)'):\n    'a b'\nMetric Decrease:\n    c\n",
            ),
            ("The metric increases here.\nMetrics are kept.", ""),
        ] {
            assert_eq!(rewritten(text), wanted);
            assert_eq!(rewritten(wanted), wanted);
        }
    }

    #[test]
    fn a_near_miss_declares_nothing_and_says_why() {
        for (text, why) in [
            ("metric increase: a", "spelt just so"),
            ("Metrics Increased: a", "spelt just so"),
            ("Metric Incraese: a", "spelt just so"),
            ("  Metric Increase: a", "start the line"),
            ("* Metric-Increase: a", "start the line"),
            ("Metric Increase a", "colon"),
            ("Metric Increase [m]: a", "in quotes"),
            ("Metric Increase 'm: a", "close its quote"),
            ("Metric Increase (env='e'): a", "test_env"),
            ("Metric Increase:\na", "indented"),
        ] {
            let message = Message::parse(text);
            assert!(message.declarations.is_empty(), "{text}");
            assert!(message.near_misses[0].contains(why), "{text}: {message:?}");
        }
    }
}
