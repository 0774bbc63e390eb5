//! A file of results in any format, checked and labelled, and ready to store.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::BufRead;
use std::path::Path;

use etalon_model::{Digest, HashingWriter};
use etalon_support::json_lines::json_cause;
use etalon_support::{Failure, IoContext, Result, Text, clip, has_key, open_text};
use serde::{Deserialize, Serialize};

use crate::Moment;
use run::{Measurement, Parsed, Run};

mod hyperfine;
mod lnt;
mod lnt_v1;
pub(crate) mod run;
mod trials;

const LONGEST_NAME: usize = 1000;
const LONGEST_MESSAGE: usize = 2000;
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
    /// These apply where the file does not say, and are no part of its identity.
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
            for event in events.iter().flat_map(|list| list.split(',')) {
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
    /// This is the same for the same results under the same labels, however they were saved.
    pub(crate) identity: Digest,
    /// The identity that a file with unusual conditions has in a database that did not keep them.
    pub(crate) former_identity: Option<Digest>,
    pub(crate) runs: Vec<Run>,
    /// The events of which the user says whether more is better.
    pub(crate) directions: BTreeMap<String, bool>,
    pub(crate) warnings: Vec<String>,
}

/// The keys of both formats that are one JSON object.
#[derive(Deserialize)]
struct Document {
    results: Option<Vec<hyperfine::Outcome>>,
    schema_version: Option<serde_json::Value>,
    metadata: Option<serde_json::Value>,
    format_version: Option<serde_json::Value>,
    schema: Option<serde_json::Value>,
    machine: Option<lnt::Fields>,
    run: Option<lnt::Fields>,
    tests: Option<Vec<lnt::Test>>,
    #[serde(rename = "Machine")]
    old_machine: Option<lnt_v1::Machine>,
    #[serde(rename = "Run")]
    old_run: Option<lnt_v1::Run>,
    #[serde(rename = "Tests")]
    old_tests: Option<Vec<lnt_v1::Samples>>,
}

impl Upload {
    /// The format is told from the contents.
    pub fn read(path: &Path, labels: &Labels) -> Result<Self> {
        let name = labels
            .name
            .clone()
            .unwrap_or_else(|| path.display().to_string());
        let shown = Path::new(&name);
        let mut text = open_text(path)?;
        let start = text.fill_buf().reading(shown)?.trim_ascii_start();
        let holds = |key| has_key(start, key);
        let is_document = ["results", "format_version", "tests", "Tests"]
            .into_iter()
            .any(holds);
        let is_lines =
            holds("etalon_version") || holds("wasm") && holds("iteration") && !is_document;
        let parsed = match start.first() {
            Some(b'{') if !is_lines && !holds("summaries") => document(&name, text)?,
            Some(first) if is_document && !b"{[".contains(first) => {
                return Err(Failure::input(format!(
                    "{name}:1: other text stands before its JSON; remove that"
                )));
            }
            _ => trials::read(shown, text)?,
        };
        Self::label(&name, parsed, labels).map_err(|failure| failure.about(&name))
    }

    fn label(name: &str, mut parsed: Parsed, labels: &Labels) -> Result<Self> {
        let given = (
            &labels.machine,
            &labels.engine,
            &labels.revision,
            labels.date,
        );
        let plain = match &parsed.origin {
            Some(origin) => digest(&(origin, given))?,
            None => digest(&(&parsed.runs, given))?,
        };
        let (identity, former_identity) = match parsed.runs.first().map(|run| &run.conditions) {
            Some(unusual) if !unusual.is_empty() => (digest(&(plain, unusual))?, Some(plain)),
            _ => (plain, None),
        };
        let distinct = |part: fn(&Run) -> &String| {
            let names = parsed.runs.iter().map(part).filter(|name| !name.is_empty());
            names.collect::<BTreeSet<_>>().len()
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
        for run in &mut parsed.runs {
            run.label(labels)?;
            run.check()?;
        }
        parsed.runs.retain(|run| run.trials() > 0);
        if parsed.runs.is_empty() {
            parsed.warnings.push(format!("{name} holds no measurement"));
        }
        Ok(Self {
            name: name.to_owned(),
            directions: labels.directions()?,
            format: parsed.format,
            identity,
            former_identity,
            runs: parsed.runs,
            warnings: parsed.warnings,
        })
    }

    pub(crate) fn trials(&self) -> usize {
        self.runs.iter().map(Run::trials).sum()
    }
}

fn digest(value: &impl Serialize) -> Result<Digest> {
    let mut writer = HashingWriter::new(std::io::sink());
    serde_json::to_writer(&mut writer, value).map_err(Failure::input)?;
    Ok(writer.finish().0)
}

fn document(name: &str, text: Text) -> Result<Parsed> {
    let document: Document = serde_json::from_reader(text).map_err(|error| {
        let next = if error.is_eof() {
            "the file is cut, so copy it again"
        } else {
            "mend it, or write it again"
        };
        Failure::input(format!(
            "{name}:{}: {}; {next}",
            error.line(),
            json_cause(&error)
        ))
    })?;
    let parsed = match document {
        Document {
            results: Some(results),
            schema_version,
            metadata,
            ..
        } => hyperfine::read(name, schema_version.as_ref(), metadata.as_ref(), results),
        Document {
            format_version: None,
            tests: None,
            old_tests: None,
            ..
        } => Err(Failure::input(
            "its format is unknown; give a run file, Sightglass's CSV or JSON, an LNT report or hyperfine's JSON",
        )),
        document => lnt_report(name, document),
    };
    parsed.map_err(|failure| failure.about(name))
}

fn lnt_report(name: &str, document: Document) -> Result<Parsed> {
    let lacks = |key| {
        Failure::input(format!(
            "it has no `{key}`, which an LNT report needs; add it"
        ))
    };
    if let Some(tests) = document.old_tests {
        let machine = document.old_machine.ok_or_else(|| lacks("Machine"))?;
        let run = document.old_run.ok_or_else(|| lacks("Run"))?;
        return lnt_v1::read(name, machine, run, tests);
    }
    // A run from LNT's server states no version.
    if let Some(version) =
        lnt::text(document.format_version.as_ref()).filter(|version| version != "2")
    {
        return Err(Failure::input(format!(
            "its `format_version` is {version:.20?}, and only LNT's formats 1 and 2 are read; write it in one of those"
        )));
    }
    let machine = document.machine.ok_or_else(|| lacks("machine"))?;
    let run = document.run.ok_or_else(|| lacks("run"))?;
    let tests = document.tests.ok_or_else(|| lacks("tests"))?;
    lnt::read(name, document.schema.as_ref(), &machine, &run, tests)
}

impl Run {
    /// How much it holds, which grows when a run is resumed.
    fn trials(&self) -> usize {
        let all = self.measurements.iter();
        let values: usize = all.map(|measurement| measurement.values.len()).sum();
        values + self.profiles.len() + self.failures.len()
    }

    fn label(&mut self, labels: &Labels) -> Result<()> {
        if let Some(revision) = &labels.revision {
            check_text("the revision", revision, LONGEST_NAME)?;
            if MOVING.contains(&revision.split(['~', '^']).next().unwrap_or_default()) {
                return Err(Failure::input(format!(
                    "the revision `{revision}` moves, and so would pool many commits; give the commit, or add --repo"
                )));
            }
            self.commit = None;
            self.is_dirty = false;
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
        for failure in &mut self.failures {
            failure.benchmark = clip(&failure.benchmark, LONGEST_NAME);
            failure.message = clip(&failure.message, LONGEST_MESSAGE);
        }
        self.ratios.retain(|ratios| !ratios.values.is_empty());
        let mut seen = HashSet::new();
        let mut has_repeats = false;
        for measurement in &self.measurements {
            let benchmark = &measurement.benchmark;
            let event = measurement.event.name();
            if benchmark.is_empty() || benchmark.len().max(event.len()) > LONGEST_NAME {
                return Err(Failure::input(format!(
                    "the names of a benchmark and an event must have 1 to {LONGEST_NAME} bytes; rename {benchmark:.60?}"
                )));
            }
            // Far below the largest number, so that sums and squares stay finite.
            if !measurement.values.iter().all(|value| value.abs() < 1e100) {
                return Err(Failure::input(format!(
                    "{benchmark:?} has a value of {event} that is too large to be true; mend it"
                )));
            }
            has_repeats |= !seen.insert((benchmark, measurement.phase, event));
        }
        if has_repeats {
            let key = |measurement: &Measurement| {
                (
                    measurement.benchmark.clone(),
                    measurement.phase,
                    measurement.event.clone(),
                )
            };
            self.measurements.sort_by_cached_key(key);
            self.measurements.dedup_by(|later, first| {
                let is_repeat = key(later) == key(first);
                if is_repeat {
                    first.values.extend(&later.values);
                }
                is_repeat
            });
        }
        self.measurements
            .retain(|measurement| !measurement.values.is_empty());
        Ok(())
    }
}

/// Checks one line that a person gave.
pub fn check_text(what: &str, text: &str, longest: usize) -> Result<()> {
    check_length(what, text, "one line", longest)
}

/// Also refuses control characters. `form` is what the message asks for.
pub(crate) fn check_length(what: &str, text: &str, form: &str, longest: usize) -> Result<()> {
    let fault = match text.chars().count() {
        _ if text.trim().is_empty() => "is empty".to_owned(),
        length if length > longest => format!("has {length} characters"),
        _ if text.contains(char::is_control) => "holds a control character".to_owned(),
        _ => return Ok(()),
    };
    Err(Failure::input(format!(
        "{what} {fault}; give {form} of 1 to {longest} characters"
    )))
}
