//! How `run` and `report` show a report, and what exit code it earns.

use std::collections::HashSet;
use std::env;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ColorChoice;
use etalon_model::{Event, Phase, Warning};
use etalon_report::{Comparison, Judging, Report, Shown, View, sightglass};
use etalon_stats::{Threshold, Verdict};

use crate::output::{Destination, check_apart};
use crate::{Context, Failure};

pub(crate) mod profiles;
mod raw;

pub(crate) use raw::RawStream;

/// The report has them all. Standard error would only bury the results under more.
const MOST_WARNINGS: usize = 20;

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Results")]
pub(crate) struct ReportOptions {
    /// The smallest change that matters [default: the run's, else 2]
    #[arg(long, value_name = "PERCENT", value_parser = parse_threshold)]
    pub(crate) threshold: Option<Threshold>,

    /// The engine to compare the others with [default: the first]
    #[arg(long, alias = "baseline-engine", value_name = "NAME")]
    pub(crate) baseline: Option<String>,

    /// Show this event, or `all`; repeat for more [default: wall time, or what --measure named]
    #[arg(long = "event", value_name = "EVENT")]
    pub(crate) events: Vec<String>,

    /// Summarise each engine too, beside the comparisons
    #[arg(long)]
    pub(crate) summary: bool,

    /// Exit with 1 if the deciding event has this verdict; `unsure` includes `slower`
    #[arg(long, value_enum, value_name = "VERDICT")]
    fail_on: Option<FailOn>,

    /// How to print the results [default: by the output file's extension, else text]
    #[arg(long, value_enum)]
    pub(crate) format: Option<Format>,

    /// Indent JSON
    #[arg(long)]
    pretty: bool,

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
enum FailOn {
    Slower,
    Unsure,
}

pub(crate) fn parse_threshold(text: &str) -> Result<Threshold, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .unwrap_or(f64::NAN)
        .try_into()
}

impl ReportOptions {
    /// Refuses what could not be printed, before the work rather than after it.
    pub(crate) fn check(&self, inputs: &[PathBuf]) -> Result<(), Failure> {
        check_apart(self.destination.file.as_deref(), inputs)?;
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
        self.destination.check()
    }

    pub(crate) fn has_checks(&self) -> bool {
        self.fail_on.is_some()
    }

    fn chosen_format(&self) -> Option<Format> {
        let by_name = || {
            clap::ValueEnum::from_str(self.destination.file.as_ref()?.extension()?.to_str()?, true)
                .ok()
        };
        self.format.or_else(by_name)
    }

    pub(crate) fn raw_stream(&self) -> Result<Option<RawStream>, Failure> {
        let format = match self.chosen_format() {
            Some(Format::Csv) => sightglass::Format::Csv,
            _ => sightglass::Format::Json,
        };
        self.raw
            .then(|| RawStream::open(self.destination.file.as_deref(), format))
            .transpose()
    }

    pub(crate) fn report(&self, files: &[PathBuf]) -> Result<Report, Failure> {
        let judging = Judging {
            threshold: self.threshold,
            baseline: self.baseline.clone(),
            risk: self.risk,
        };
        let report = Report::of_files(files, &judging)?;
        if !report.events().is_empty() {
            check_events(&self.events, report.events())?;
        }
        Ok(report)
    }

    /// Prints the report of these files. Some of its warnings may have been `said` already.
    pub(crate) fn present(
        &self,
        context: &Context,
        files: &[PathBuf],
        said: &[Warning],
    ) -> Result<ExitCode, Failure> {
        self.show(context, self.report(files)?, said)
    }

    pub(crate) fn show(
        &self,
        context: &Context,
        mut report: Report,
        said: &[Warning],
    ) -> Result<ExitCode, Failure> {
        let format = self.chosen_format().unwrap_or_default();
        let mut errors = self.objections(&report);
        if let (Shown::Named(names), Format::Json | Format::Csv) = (self.shown(), format) {
            report.keep_events(&names);
        }
        // Text on standard output is read along with standard error, so the two share the warnings.
        let is_printed = format == Format::Text && !self.raw && self.destination.file.is_none();
        if !self.raw {
            let seen = if is_printed { said } else { &[] };
            self.destination
                .write(&self.render(&report, format, seen)?)?;
        }
        if !is_printed {
            warn_of(context, &report, said);
        }
        errors.extend(report.failures.iter().map(|failure| {
            let cause = failure.message.lines().next().unwrap_or_default();
            format!("{}: {cause}", failure.place())
        }));
        Ok(context.fail_for(&errors))
    }

    fn shown(&self) -> Shown {
        match &self.events[..] {
            [] => Shown::Usual,
            names if names.iter().any(|name| name == "all") => Shown::All,
            names => Shown::Named(names.to_vec()),
        }
    }

    fn render(&self, report: &Report, format: Format, seen: &[Warning]) -> Result<String, Failure> {
        let is_on_screen = self.destination.file.is_none() && io::stdout().is_terminal();
        let view = View {
            shown: self.shown(),
            summaries: self.summary,
            hide_instantiation: self.hide_instantiation,
            changes_only: self.changes_only,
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
            Format::Text => Ok(report.text(&view, seen)),
            Format::Markdown => Ok(report.markdown(&view)),
            Format::Json => Ok(json(report).map_err(Failure::input)? + "\n"),
            Format::Csv => report.csv(),
            Format::Html => report.html(&view),
        }
    }

    fn objections(&self, report: &Report) -> Vec<String> {
        let Some(fail_on) = self.fail_on else {
            return Vec::new();
        };
        let rows = Vec::from_iter(report.comparisons.iter().filter(|row| row.is_deciding));
        if rows.is_empty() && report.unjudged.is_empty() {
            return vec![
                "--fail-on has no comparison to judge; measure two engines on one benchmark".into(),
            ];
        }
        // Sampling waits for instantiation only when that is the last phase.
        let executes = rows.iter().any(|row| row.phase == Phase::Execution);
        let objection = |row: &&Comparison| {
            let is_awaited = row.phase != Phase::Instantiation || !executes;
            let word = match row.verdict() {
                Verdict::Slower => "slower",
                Verdict::Unsure if fail_on == FailOn::Unsure && is_awaited => "unsure",
                _ => return None,
            };
            Some(format!(
                "{} on {}: {} is {word}",
                row.benchmark, row.candidate, row.phase
            ))
        };
        let verdicts = rows.iter().filter_map(objection);
        verdicts.chain(report.unjudged.iter().cloned()).collect()
    }
}

/// Refuses an `--event` that is not among those measured.
pub(crate) fn check_events<'a>(
    wanted: &[String],
    measured: impl IntoIterator<Item = &'a Event>,
) -> Result<(), Failure> {
    let names = Vec::from_iter(measured.into_iter().map(Event::name).chain(["all"]));
    match wanted.iter().find(|event| !names.contains(&event.as_str())) {
        Some(event) => Err(Failure::input(format!(
            "--event {event}: it is not measured; choose among {}",
            names.join(", ")
        ))),
        None => Ok(()),
    }
}

/// On standard error.
pub(crate) fn warn_of(context: &Context, report: &Report, said: &[Warning]) {
    let said: HashSet<_> = said.iter().collect();
    let mut news = report
        .folded_warnings()
        .into_iter()
        .filter(|warning| !said.contains(warning));
    news.by_ref()
        .take(MOST_WARNINGS)
        .for_each(|warning| context.warn(&warning.message));
    if let more @ 1.. = news.count() {
        context.warn(format_args!("and {more} more, which are in the report"));
    }
}
