//! A file of results in any format, checked and labelled, and ready to store.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::BufRead;
use std::path::Path;

use etalon_model::{Digest, Event, HashingWriter, Phase, Profile};
use etalon_workspace::run_file::{Text, has_key, json_cause, open_text};
use etalon_workspace::{Failure, IoContext, Result};
use serde::{Deserialize, Serialize};

use crate::Moment;

mod hyperfine;
mod lnt;
mod trials;

const LONGEST_NAME: usize = 1000;
const MOVING: [&str; 7] = [
    "HEAD",
    "main",
    "master",
    "trunk",
    "origin/HEAD",
    "origin/main",
    "origin/master",
];

/// What the user says of a file. The first four replace what it says itself.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Labels {
    pub machine: Option<String>,
    pub engine: Option<String>,
    pub revision: Option<String>,
    pub date: Option<Moment>,
    /// Events, with commas between them.
    pub higher_is_better: Option<String>,
    pub lower_is_better: Option<String>,
    /// What to call the file.
    pub name: Option<String>,
    /// For a file that does not say. These do not make it another file.
    pub default_machine: Option<String>,
    pub default_date: Option<Moment>,
}

impl Labels {
    fn directions(&self) -> Result<BTreeMap<String, bool>> {
        let mut directions = BTreeMap::new();
        for (events, is_higher) in [
            (&self.higher_is_better, true),
            (&self.lower_is_better, false),
        ] {
            for event in events.iter().flat_map(|own| own.split(',')) {
                if directions.insert(event.to_owned(), is_higher) == Some(!is_higher) {
                    return Err(Failure::input(format!(
                        "both more and less of {event:.60?} are said to be better; give it one direction"
                    )));
                }
            }
        }
        Ok(directions)
    }
}

pub struct Upload {
    pub(crate) name: String,
    pub(crate) format: &'static str,
    /// The same for the same results under the same labels, however they were saved.
    pub(crate) identity: Digest,
    /// Of a file with unusual conditions: its identity in a database that did not keep them.
    pub(crate) former_identity: Option<Digest>,
    pub(crate) runs: Vec<Run>,
    /// The events of which the user says whether more is better.
    pub(crate) directions: BTreeMap<String, bool>,
    pub(crate) warnings: Vec<String>,
}

/// Texts are empty where the file does not say.
#[derive(Default, Serialize)]
pub(crate) struct Run {
    pub(crate) machine: String,
    pub(crate) arch: String,
    pub(crate) processor: String,
    pub(crate) engine: String,
    pub(crate) builder: String,
    pub(crate) flags: String,
    /// The unusual ones, of those that a benchmark's digest does not cover. A file's identity is a
    /// digest of its runs, and stays as it was stored if they have none.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) conditions: String,
    pub(crate) revision: String,
    /// Of a revision that is a release.
    pub(crate) commit: Option<String>,
    pub(crate) is_dirty: bool,
    pub(crate) is_small: bool,
    pub(crate) started: Option<Moment>,
    /// Of the revision, as far as is known without its repository.
    pub(crate) date: Option<Moment>,
    pub(crate) measurements: Vec<Measurement>,
    /// Each with its benchmark's digest.
    pub(crate) profiles: Vec<(String, Profile)>,
}

#[derive(Serialize)]
pub(crate) struct Measurement {
    pub(crate) benchmark: String,
    pub(crate) digest: String,
    pub(crate) phase: Phase,
    pub(crate) event: Event,
    pub(crate) higher_is_better: bool,
    /// One for each trial.
    pub(crate) values: Vec<f64>,
}

impl Measurement {
    fn new(benchmark: &str, (phase, event): (Phase, Event), values: Vec<f64>) -> Self {
        Self {
            benchmark: benchmark.to_owned(),
            digest: String::new(),
            phase,
            event,
            higher_is_better: false,
            values,
        }
    }
}

/// What a format's reader gives.
struct Read {
    format: &'static str,
    /// What stays the same when the file grows. Without it, all of the contents count.
    origin: Option<String>,
    runs: Vec<Run>,
    warnings: Vec<String>,
}

/// The keys of both formats that are one JSON object.
#[derive(Deserialize)]
struct Document {
    results: Option<Vec<hyperfine::Outcome>>,
    format_version: Option<serde_json::Value>,
    schema: Option<serde_json::Value>,
    machine: Option<lnt::Fields>,
    run: Option<lnt::Fields>,
    tests: Option<Vec<lnt::Test>>,
    #[serde(rename = "Tests")]
    old_tests: Option<serde::de::IgnoredAny>,
}

impl Upload {
    /// The format is told from the contents.
    pub fn read(path: &Path, labels: &Labels) -> Result<Self> {
        let name = (labels.name.clone()).unwrap_or_else(|| path.display().to_string());
        let (shown, mut text) = (Path::new(&name), open_text(path)?);
        let start = text.fill_buf().reading(shown)?.trim_ascii_start();
        let holds = |key| has_key(start, key);
        let is_document = holds("results") || holds("format_version");
        let is_lines =
            holds("etalon_version") || holds("wasm") && holds("iteration") && !is_document;
        let read = match start.first() {
            Some(b'{') if !is_lines && !holds("summaries") => document(&name, text)?,
            Some(first) if is_document && !b"{[".contains(first) => {
                return Err(Failure::input(format!(
                    "{name}:1: other text stands before its JSON; remove that"
                )));
            }
            _ => trials::read(shown, text)?,
        };
        Self::label(&name, read, labels).map_err(|failure| failure.about(&name))
    }

    fn label(name: &str, mut read: Read, labels: &Labels) -> Result<Self> {
        let given = (
            &labels.machine,
            &labels.engine,
            &labels.revision,
            labels.date,
        );
        let plain = match &read.origin {
            Some(origin) => digest(&(origin, given))?,
            None => digest(&(&read.runs, given))?,
        };
        let (identity, former_identity) = match read.runs.first().map(|run| &run.conditions) {
            Some(unusual) if !unusual.is_empty() => (digest(&(plain, unusual))?, Some(plain)),
            _ => (plain, None),
        };
        let distinct = |part: fn(&Run) -> &String| {
            BTreeSet::from_iter(read.runs.iter().map(part).filter(|own| !own.is_empty())).len()
        };
        for (option, label, count) in [
            ("engine", &labels.engine, distinct(|run| &run.engine)),
            ("revision", &labels.revision, distinct(|run| &run.revision)),
        ] {
            if label.is_some() && count > 1 {
                return Err(Failure::input(format!(
                    "it holds {count} {option}s, which one name would pool; leave out --{option}"
                )));
            }
        }
        for run in &mut read.runs {
            run.label(labels)?;
            run.check()?;
        }
        (read.runs).retain(|run| !run.measurements.is_empty() || !run.profiles.is_empty());
        if read.runs.is_empty() {
            read.warnings.push(format!("{name} holds no measurement"));
        }
        Ok(Self {
            name: name.to_owned(),
            directions: labels.directions()?,
            format: read.format,
            identity,
            former_identity,
            runs: read.runs,
            warnings: read.warnings,
        })
    }

    pub(crate) fn trials(&self) -> usize {
        let size = |run: &Run| {
            let values = run.measurements.iter().map(|own| own.values.len());
            values.sum::<usize>() + run.profiles.len()
        };
        self.runs.iter().map(size).sum()
    }
}

fn digest(value: &impl Serialize) -> Result<Digest> {
    let mut writer = HashingWriter::new(std::io::sink());
    serde_json::to_writer(&mut writer, value).map_err(Failure::input)?;
    Ok(writer.finish().0)
}

fn document(name: &str, text: Text) -> Result<Read> {
    let document: Document = serde_json::from_reader(text).map_err(|error| {
        let next = match error.is_eof() {
            true => "the file is cut, so copy it again",
            false => "mend it, or write it again",
        };
        Failure::input(format!(
            "{name}:{}: {}; {next}",
            error.line(),
            json_cause(&error)
        ))
    })?;
    let read = match document {
        Document {
            results: Some(results),
            ..
        } => Ok(hyperfine::read(name, results)),
        Document {
            format_version: None,
            tests: None,
            old_tests: None,
            ..
        } => Err(Failure::input(
            "its format is unknown; give a run file, Sightglass's CSV or JSON, LNT's report format 2 or hyperfine's JSON",
        )),
        document => lnt::read(name, document),
    };
    read.map_err(|failure| failure.about(name))
}

impl Run {
    fn label(&mut self, labels: &Labels) -> Result<()> {
        if let Some(revision) = &labels.revision {
            check_text("the revision", revision, LONGEST_NAME)?;
            if MOVING.contains(&revision.split(['~', '^']).next().unwrap_or_default()) {
                return Err(Failure::input(format!(
                    "the revision `{revision}` moves, and so would pool many commits; give the commit, or add --repo"
                )));
            }
            (self.commit, self.is_dirty) = (None, false);
            self.revision.clone_from(revision);
        }
        if let Some(engine) = &labels.engine {
            self.engine.clone_from(engine);
        }
        let fallback = labels
            .default_machine
            .as_ref()
            .filter(|_| self.machine.is_empty());
        if let Some(machine) = labels.machine.as_ref().or(fallback) {
            self.machine.clone_from(machine);
        }
        self.started = self.started.or(labels.date).or(labels.default_date);
        self.date = labels.date.or(self.started);
        if self.revision.is_empty() {
            self.revision = self.date.map(String::from).unwrap_or_default();
        }
        for (what, text) in [("machine", &self.machine), ("revision", &self.revision)] {
            if text.is_empty() {
                return Err(Failure::input(format!(
                    "it names no {what}; give one with --{what}, or `{what}=` in the query"
                )));
            }
        }
        Ok(())
    }

    /// Also pools a benchmark that the file lists twice.
    fn check(&mut self) -> Result<()> {
        check_text("the machine", &self.machine, LONGEST_NAME)?;
        check_text("the engine", &self.engine, LONGEST_NAME)?;
        check_text("the revision", &self.revision, LONGEST_NAME)?;
        let (mut seen, mut has_repeats) = (HashSet::new(), false);
        for own in &self.measurements {
            let (benchmark, event) = (&own.benchmark, own.event.name());
            if benchmark.is_empty() || benchmark.len().max(event.len()) > LONGEST_NAME {
                return Err(Failure::input(format!(
                    "the names of a benchmark and an event must have 1 to {LONGEST_NAME} bytes; rename {benchmark:.60?}"
                )));
            }
            // Far below the largest number, so that sums and squares stay finite.
            if !own.values.iter().all(|value| value.abs() < 1e100) {
                return Err(Failure::input(format!(
                    "{benchmark:?} has a value of {event} that is too large to be true; mend it"
                )));
            }
            has_repeats |= !seen.insert((benchmark, own.phase, event));
        }
        if has_repeats {
            let key = |own: &Measurement| (own.benchmark.clone(), own.phase, own.event.clone());
            self.measurements.sort_by_cached_key(key);
            self.measurements.dedup_by(|later, first| {
                let is_repeat = key(later) == key(first);
                first
                    .values
                    .extend(later.values.iter().filter(|_| is_repeat));
                is_repeat
            });
        }
        self.measurements.retain(|own| !own.values.is_empty());
        Ok(())
    }
}

/// For one line that a person gave.
pub fn check_text(what: &str, text: &str, longest: usize) -> Result<()> {
    let fault = match text.chars().count() {
        _ if text.trim().is_empty() => "is empty".to_owned(),
        length if length > longest => format!("has {length} characters"),
        _ if text.contains(char::is_control) => "holds a control character".to_owned(),
        _ => return Ok(()),
    };
    Err(Failure::input(format!(
        "{what} {fault}; give one line of 1 to {longest} characters"
    )))
}
