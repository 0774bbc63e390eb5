//! Profiles and their differences, in each format.

use std::num::NonZeroUsize;

use etalon_model::{Event, Profile, SCHEMA};
use etalon_profile::Difference;
use etalon_report::{Hottest, Report, columns, readable, shorten, words};
use etalon_stats::Threshold;
use serde_json::json;

use crate::Failure;
use crate::output::{Destination, table};

/// What is left of 100 columns.
const NAME_WIDTH: usize = 50;
const DEFAULT_TOP: usize = 15;

#[derive(clap::Args)]
#[command(next_help_heading = "Results")]
pub(crate) struct ProfileOptions {
    /// How many functions to list [default: 15]
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,

    /// The smallest change in a function that matters [default: 2]
    #[arg(long, value_name = "PERCENT", value_parser = super::parse_threshold)]
    threshold: Option<Threshold>,

    /// How to print the results [default: by the output file's extension, else text]
    #[arg(long, value_enum)]
    format: Option<Format>,

    #[command(flatten)]
    pub(crate) destination: Destination,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// An SVG, which is differential with two engines
    #[value(alias = "svg")]
    Flamegraph,
    /// A stack a line, with a column for each of one or two engines
    Folded,
    Speedscope,
    /// For the Firefox Profiler
    Firefox,
}

impl ProfileOptions {
    fn format(&self) -> Format {
        // `a.speedscope.json` is speedscope's own convention.
        let name = self
            .destination
            .file
            .as_ref()
            .and_then(|file| file.file_name()?.to_str());
        let named = |part| clap::ValueEnum::from_str(part, true).ok();
        let by_name = name.and_then(|name| name.split('.').skip(1).find_map(named));
        self.format.or(by_name).unwrap_or(Format::Text)
    }

    pub(crate) fn check(&self, engines: usize) -> Result<(), Failure> {
        if engines > 2 && matches!(self.format(), Format::Flamegraph | Format::Folded) {
            return Err(Failure::input(format!(
                "a flame graph and folded stacks hold one engine or two, and there are {engines}; use speedscope or firefox"
            )));
        }
        let is_list = matches!(self.format(), Format::Text | Format::Json);
        if !is_list && (self.top.is_some() || self.threshold.is_some()) {
            return Err(Failure::input(
                "--top and --threshold are for the list of functions, in text or JSON; drop them",
            ));
        }
        if engines < 2 && self.threshold.is_some() {
            return Err(Failure::input(
                "--threshold judges the difference between two engines; drop it, or give a second",
            ));
        }
        self.destination.check()
    }

    fn top(&self) -> usize {
        self.top.map_or(DEFAULT_TOP, NonZeroUsize::get)
    }

    /// Of each engine from the first.
    fn differences<'a>(&self, group: &[&'a Profile]) -> Vec<Difference<'a>> {
        let threshold = self.threshold.unwrap_or_default();
        let of = |&candidate| difference([group[0], candidate], threshold, self.top());
        group[1..].iter().map(of).collect()
    }

    pub(crate) fn print(&self, report: &Report) -> Result<(), Failure> {
        let profiles = Vec::from_iter(report.whole_profiles());
        let mut groups = Vec::<Vec<&Profile>>::new();
        for &profile in &profiles {
            let is_alike = |own: &&mut Vec<&Profile>| {
                (&own[0].benchmark, own[0].phase, &own[0].event)
                    == (&profile.benchmark, profile.phase, &profile.event)
            };
            match groups.iter_mut().find(is_alike) {
                Some(group) => group.push(profile),
                None => groups.push(vec![profile]),
            }
        }
        let engines = groups.iter().map(Vec::len).max().unwrap_or(0);
        self.check(engines)?;
        let top = self.top();
        let whole = || {
            Vec::from_iter(
                groups
                    .iter()
                    .filter(|group| group.len() == engines)
                    .cloned(),
            )
        };
        let destination = &self.destination;
        match self.format() {
            Format::Text => {
                let blocks = groups.iter().flat_map(|group| match group[..] {
                    [only] => vec![Hottest::of(only, top).text()],
                    _ => self.differences(group).iter().map(difference_text).collect(),
                });
                destination.write(&Vec::from_iter(blocks).join("\n"))
            }
            Format::Json => destination.write_json(&json!({
                "schema": SCHEMA,
                "profiles": Vec::from_iter(profiles.iter().map(|own| Hottest::of(own, top))),
                "differences": Vec::from_iter(groups.iter().flat_map(|group| self.differences(group))),
                "failures": report.failures,
                "warnings": report.warnings,
            })),
            Format::Folded => destination.write(&etalon_profile::folded(&whole())),
            Format::Flamegraph => destination.write(&etalon_profile::flame_graph(&whole()).map_err(|error| {
                Failure::check(format!("cannot draw a flame graph: {error}; profile a longer phase, or raise --processes"))
            })?),
            Format::Speedscope => destination.write_json(&etalon_profile::speedscope(&profiles)),
            Format::Firefox => destination.write_json(&etalon_profile::firefox(&profiles)),
        }
    }
}

pub(crate) fn difference(
    profiles: [&Profile; 2],
    threshold: Threshold,
    top: usize,
) -> Difference<'_> {
    let mut difference = Difference::of(profiles, threshold);
    difference.keep_largest(top);
    difference
}

pub(crate) fn difference_text(difference: &Difference) -> String {
    let Difference {
        benchmark,
        phase,
        event,
        baseline,
        candidate,
        ..
    } = difference;
    let unit = if **event == Event::CPU_NANOSECONDS {
        "of CPU time"
    } else {
        "instructions"
    };
    let [before, after] =
        [difference.baseline_total, difference.candidate_total].map(|own| readable(own, event));
    let title = format!(
        "Profile of {benchmark}, {phase}: {before} {unit} on {baseline}, and {after} on {candidate}"
    );
    let heading = [
        "CHANGE",
        "BASELINE",
        "CANDIDATE",
        "VERDICT",
        "ORIGIN",
        "FUNCTION",
    ];
    let lines = difference.functions.iter().map(|own| {
        let sign = if own.difference < 0.0 { '-' } else { '+' };
        let verdict = match (own.baseline, own.candidate) {
            (0.0, _) => "new",
            (_, 0.0) => "gone",
            _ => words::name(own.verdict, event),
        };
        [
            format!("{sign}{}", readable(own.difference.abs(), event)),
            readable(own.baseline, event),
            readable(own.candidate, event),
            verdict.into(),
            own.function.origin.to_string(),
            shorten(&own.function.name, NAME_WIDTH),
        ]
    });
    columns(&[[title]], &[]) + &table(heading, lines, &[0, 1, 2])
}
