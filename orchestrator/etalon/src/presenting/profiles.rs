//! Profiles and their differences, in each format.

use std::num::NonZeroUsize;

use etalon_model::{Profile, versioned};
use etalon_profile::Difference;
use etalon_report::{Hottest, Report, difference_text, top_difference};
use etalon_stats::Threshold;
use etalon_support::{Failure, Result};
use itertools::Itertools;
use serde_json::json;

use crate::args::parse_threshold;
use crate::output::Destination;

const DEFAULT_TOP: usize = 15;

#[derive(clap::Args)]
#[command(next_help_heading = "Results")]
pub(crate) struct ProfileArgs {
    /// How many functions to list [default: 15]
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,

    /// The smallest change in a function that matters [default: 2]
    #[arg(long, value_name = "PERCENT", value_parser = parse_threshold)]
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

impl ProfileArgs {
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

    pub(crate) fn check(&self, engines: usize) -> Result<()> {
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
        Ok(())
    }

    fn top(&self) -> usize {
        self.top.map_or(DEFAULT_TOP, NonZeroUsize::get)
    }

    /// How each later engine differs from the first.
    fn differences<'a>(&self, group: &[&'a Profile]) -> Vec<Difference<'a>> {
        let threshold = self.threshold.unwrap_or_default();
        let of = |&candidate| top_difference([group[0], candidate], threshold, self.top());
        group[1..].iter().map(of).collect()
    }

    pub(crate) fn print(&self, report: &Report) -> Result<()> {
        let profiles: Vec<_> = report.whole_profiles().collect();
        let groups = report.profile_groups();
        let engines = groups.iter().map(Vec::len).max().unwrap_or(0);
        self.check(engines)?;
        let top = self.top();
        let mut whole = groups.clone();
        whole.retain(|group| group.len() == engines);
        let destination = &self.destination;
        match self.format() {
            Format::Text => {
                let mut blocks = groups.iter().flat_map(|group| match group[..] {
                    [only] => vec![Hottest::of(only, top).text()],
                    _ => self.differences(group).iter().map(difference_text).collect(),
                });
                destination.write(&blocks.join("\n"))
            }
            Format::Json => destination.write_json(&versioned(json!({

                "profiles": profiles.iter().map(|profile| Hottest::of(profile, top)).collect::<Vec<_>>(),
                "differences": groups.iter().flat_map(|group| self.differences(group)).collect::<Vec<_>>(),
                "failures": report.failures,
                "warnings": report.warnings,
            }))),
            Format::Folded => destination.write(&etalon_profile::folded(&whole)),
            Format::Flamegraph => destination.write(&etalon_profile::flame_graph(&whole).map_err(|error| {
                Failure::check(format!("cannot draw a flame graph: {error}; profile a longer phase, or raise --processes"))
            })?),
            Format::Speedscope => destination.write_json(&etalon_profile::speedscope(&profiles)),
            Format::Firefox => destination.write_json(&etalon_profile::firefox(&profiles)),
        }
    }
}
