//! Profiles and their differences, in each format.

use std::num::NonZeroUsize;
use std::path::Path;

use etalon_model::versioned;
use etalon_report::{Hottest, Listing, Report, ReportOptions, View, difference_text};
use etalon_stats::Threshold;
use etalon_support::{Failure, Result};
use itertools::Itertools;
use serde_json::json;

use crate::output::Destination;

const DEFAULT_TOP: usize = 15;

#[derive(clap::Args)]
#[command(next_help_heading = "Results")]
pub(crate) struct ProfileArgs {
    /// How many functions to list [default: 15]
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,

    /// Show this function's machine code, from both sides, with the samples on each instruction; part of its name will do
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(crate) function: Option<String>,

    /// The smallest change in a function that matters [default: 2]
    #[arg(long, value_name = "PERCENT")]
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
    #[value(alias = "htm")]
    Html,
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
        let is_list = matches!(self.format(), Format::Text | Format::Json | Format::Html);
        if !is_list && (self.top.is_some() || self.threshold.is_some() || self.function.is_some()) {
            return Err(Failure::input(
                "--top, --threshold and --function are for the list of functions, in text, JSON or HTML; drop them",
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

    pub(crate) fn report(&self, path: &Path) -> Result<Report> {
        let options = ReportOptions {
            threshold: self.threshold,
            top: Some(self.top()),
            ..ReportOptions::default()
        };
        Report::of_files(&[path.to_owned()], &options)
    }

    fn text(&self, report: &Report, listings: &[Listing]) -> String {
        if !listings.is_empty() {
            return listings.iter().map(Listing::text).join("\n");
        }
        let groups = report.profile_groups();
        let alone = groups.iter().filter(|group| group.len() == 1);
        let hottest = alone.map(|group| Hottest::of(group[0], self.top()).text());
        report
            .differences
            .iter()
            .map(difference_text)
            .chain(hottest)
            .join("\n")
    }

    pub(crate) fn print(&self, report: &Report) -> Result<()> {
        let profiles: Vec<_> = report.whole_profiles().collect();
        let groups = report.profile_groups();
        let engines = groups.iter().map(Vec::len).max().unwrap_or(0);
        self.check(engines)?;
        let mut whole = groups.clone();
        whole.retain(|group| group.len() == engines);
        let destination = &self.destination;
        let listings = self
            .function
            .as_ref()
            .map_or(Ok(Vec::new()), |name| report.listings(name))?;
        match self.format() {
            Format::Text => destination.write(&self.text(report, &listings)),
            Format::Html => destination.write(&report.html(&View {
                function: self.function.clone(),
                ..View::default()
            })?),
            Format::Json => destination.write_json(&versioned(json!({
                "profiles": report.profiles,
                "differences": report.differences,
                "listings": listings,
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
