//! How `run` and `report` show a report, and what exit code it earns.

use std::collections::HashSet;
use std::env;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ColorChoice;
use etalon_model::{Phase, Warning, check_events};
use etalon_report::{Report, ReportOptions, Shown, View, sightglass};
use etalon_stats::Threshold;
use etalon_support::{Failure, Result};
use etalon_workspace::Context;

use super::raw::RawStream;
use crate::output::{Destination, fail_for};

/// The report has them all. Standard error would only bury the results under more.
const MOST_WARNINGS: usize = 20;

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Results")]
pub(crate) struct ReportArgs {
    /// The smallest change that matters [default: the run's, else 2]
    #[arg(long, value_name = "PERCENT")]
    pub(crate) threshold: Option<Threshold>,

    /// The engine or variant to compare the others with [default: the first]
    #[arg(short, long, alias = "baseline-engine", value_name = "NAME")]
    pub(crate) baseline: Option<String>,

    /// Show this event, or `all`; repeat for more [default: wall time, or what --measure named]
    #[arg(long = "event", value_name = "EVENT")]
    pub(crate) events: Vec<String>,

    /// Summarise each engine too, beside the comparisons
    #[arg(long)]
    pub(crate) summary: bool,

    /// Exit with 1 if the deciding event has this verdict; `unsure` includes `slower`
    #[arg(long, value_enum, value_name = "VERDICT")]
    pub(crate) fail_on: Option<FailOn>,

    /// How to print the results [default: by the output file's extension, else text]
    #[arg(long, value_enum)]
    pub(crate) format: Option<Format>,

    /// Indent JSON
    #[arg(long)]
    pub(crate) pretty: bool,

    /// Print every sample instead of a report, as it comes, in Sightglass's JSON or CSV
    #[arg(long, conflicts_with_all = ["events", "summary", "pretty", "color"])]
    pub(crate) raw: bool,

    /// When to colour changes
    #[arg(long, value_name = "WHEN", default_value_t)]
    pub(crate) color: ColorChoice,

    #[command(flatten)]
    pub(crate) destination: Destination,

    #[arg(skip)]
    pub(crate) risk: Option<f64>,
    #[arg(skip)]
    pub(crate) hide_instantiation: bool,
    #[arg(skip)]
    pub(crate) changes_only: bool,
    #[arg(skip)]
    pub(crate) only_phase: Option<Phase>,
    #[arg(skip)]
    pub(crate) uses_sightglass_names: bool,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    #[value(alias = "md")]
    Markdown,
    Json,
    Csv,
    #[value(alias = "htm")]
    Html,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum FailOn {
    Slower,
    Unsure,
}

impl ReportArgs {
    /// Refuses what could not be printed, before the work rather than after it.
    pub(crate) fn check(&self, inputs: &[PathBuf]) -> Result<()> {
        if self.raw
            && !matches!(
                self.chosen_format(),
                None | Some(Format::Json | Format::Csv)
            )
        {
            return Err(Failure::input(
                "--raw prints JSON or CSV; give one of those to --format",
            ));
        }
        let format = self.destination.format(self.format)?;
        if self.pretty && format != Format::Json {
            return Err(Failure::input("--pretty indents JSON; add --format json"));
        }
        if self.color == ColorChoice::Always && format != Format::Text {
            return Err(Failure::input("--color is for the text format; drop it"));
        }
        self.destination.check(inputs)
    }

    pub(crate) fn has_checks(&self) -> bool {
        self.fail_on.is_some()
    }

    fn chosen_format(&self) -> Option<Format> {
        self.format.or_else(|| self.destination.named_format())
    }

    pub(crate) fn raw_stream(&self) -> Result<Option<RawStream>> {
        let format = match self.chosen_format() {
            Some(Format::Csv) => sightglass::Format::Csv,
            _ => sightglass::Format::Json,
        };
        if !self.raw {
            return Ok(None);
        }
        let mut stream = RawStream::open(self.destination.file.as_deref(), format)?;
        stream.rows.uses_sightglass_names = self.uses_sightglass_names;
        Ok(Some(stream))
    }

    pub(crate) fn report(&self, files: &[PathBuf]) -> Result<Report> {
        let options = ReportOptions {
            threshold: self.threshold,
            baseline: self.baseline.clone(),
            risk: self.risk,
            phase: self.only_phase,
            top: None,
        };
        let report = Report::of_files(files, &options)?;
        if !report.events().is_empty() {
            check_events(&self.events, report.events())?;
        }
        Ok(report)
    }

    /// Prints the report of these files. Some of its warnings may have been `announced` already.
    pub(crate) fn present(
        &self,
        context: &Context,
        files: &[PathBuf],
        announced: &[Warning],
    ) -> Result<ExitCode> {
        self.show(context, self.report(files)?, announced)
    }

    pub(crate) fn show(
        &self,
        context: &Context,
        mut report: Report,
        announced: &[Warning],
    ) -> Result<ExitCode> {
        let format = self.chosen_format().unwrap_or_default();
        let mut errors = self.fail_on.map_or_else(Vec::new, |fail_on| {
            report.objections(fail_on == FailOn::Unsure)
        });
        if let (Shown::Named(names), Format::Json | Format::Csv) = (self.shown(), format) {
            report.keep_events(&names);
        }
        // Text on standard output is read along with standard error, so the two share the warnings.
        let is_printed = format == Format::Text && !self.raw && self.destination.file.is_none();
        if !self.raw {
            let left_out = if is_printed { announced } else { &[] };
            self.destination
                .write(&self.render(&report, format, left_out)?)?;
        }
        if !is_printed {
            warn_of(context, &report, announced);
        }
        errors.extend(report.failures.iter().map(|failure| {
            let cause = failure.message.lines().next().unwrap_or_default();
            format!("{}: {cause}", failure.place())
        }));
        Ok(fail_for(context, errors))
    }

    fn shown(&self) -> Shown {
        match &self.events[..] {
            [] => Shown::Usual,
            names if names.iter().any(|name| name == "all") => Shown::All,
            names => Shown::Named(names.to_vec()),
        }
    }

    fn render(&self, report: &Report, format: Format, announced: &[Warning]) -> Result<String> {
        let is_on_screen = self.destination.file.is_none() && io::stdout().is_terminal();
        let view = View {
            is_posted: false,
            shown: self.shown(),
            summaries: self.summary,
            hide_instantiation: self.hide_instantiation,
            changes_only: self.changes_only,
            function: None,
            colour: match self.color {
                ColorChoice::Auto => {
                    is_on_screen && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
                }
                choice => choice == ColorChoice::Always,
            },
        };
        let json = if self.pretty {
            serde_json::to_string_pretty
        } else {
            serde_json::to_string
        };
        match format {
            Format::Text => Ok(report.text(&view, announced)),
            Format::Markdown => Ok(report.markdown(&view)),
            Format::Json => Ok(json(report).map_err(Failure::input)? + "\n"),
            Format::Csv => report.csv(),
            Format::Html => report.html(&view),
        }
    }
}

/// Prints the report's warnings on standard error, but for those that were `announced` already.
pub(crate) fn warn_of(context: &Context, report: &Report, announced: &[Warning]) {
    let announced: HashSet<_> = announced.iter().collect();
    let mut news = report
        .folded_warnings()
        .into_iter()
        .filter(|warning| !announced.contains(warning));
    news.by_ref()
        .take(MOST_WARNINGS)
        .for_each(|warning| context.warn(&warning.message));
    if let more @ 1.. = news.count() {
        context.warn(format_args!("and {more} more, which are in the report"));
    }
}
