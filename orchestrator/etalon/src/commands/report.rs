use std::path::PathBuf;
use std::process::ExitCode;

use etalon_model::{Event, Fault, Phase, Warning};
use etalon_report::{Comparison, Report, Shown};
use etalon_stats::{Threshold, Verdict};

use crate::output::Printing;
use crate::{Context, Failure};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run files; the first engine of the first is the baseline
    #[arg(required = true, value_name = "RUN_FILE")]
    files: Vec<PathBuf>,

    #[command(flatten)]
    options: ReportOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Results")]
pub(super) struct ReportOptions {
    /// The smallest change that matters [default: the run's, else 2]
    #[arg(long, value_name = "PERCENT", value_parser = parse_threshold)]
    pub(super) threshold: Option<Threshold>,

    /// Show tables for this event, or `all`; repeat for more [default: nanoseconds]
    #[arg(long = "event", value_name = "EVENT")]
    events: Vec<String>,

    /// Exit with 1 if a wall time has this verdict; `unsure` includes `slower`
    #[arg(long, value_enum, value_name = "VERDICT")]
    fail_on: Option<FailOn>,

    #[command(flatten)]
    pub(super) printing: Printing,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FailOn {
    Slower,
    Unsure,
}

fn parse_threshold(text: &str) -> Result<Threshold, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .unwrap_or(f64::NAN)
        .try_into()
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    args.options.printing.check()?;
    args.options.present(context, &args.files, &[])
}

impl ReportOptions {
    /// Refuses an event that is not among those measured.
    pub(super) fn check_events<'a>(
        &self,
        measured: impl IntoIterator<Item = &'a Event>,
    ) -> Result<(), Failure> {
        let names = Vec::from_iter(measured.into_iter().map(Event::name).chain(["all"]));
        match self
            .events
            .iter()
            .find(|event| !names.contains(&event.as_str()))
        {
            Some(event) => Err(Failure::input(format!(
                "--event {event}: it is not measured; choose among {}",
                names.join(", ")
            ))),
            None => Ok(()),
        }
    }

    /// Prints the report of these runs, and its warnings unless they were `said` already.
    pub(super) fn present(
        &self,
        context: &Context,
        files: &[PathBuf],
        said: &[Warning],
    ) -> Result<ExitCode, Failure> {
        let report = Report::of_runs(files, self.threshold)?;
        let shown = match &self.events[..] {
            [] => Shown::WallTime,
            names if names.iter().any(|name| name == "all") => Shown::All,
            names => Shown::Named(names.to_vec()),
        };
        if !report.events().is_empty() {
            self.check_events(report.events())?;
        }
        self.printing.print(&report.text(&shown), &report)?;
        for warning in report
            .warnings
            .iter()
            .filter(|warning| !said.contains(warning))
        {
            context.warn(&warning.message);
        }
        let mut errors = self.objections(&report);
        errors.extend(report.failures.iter().map(|failure| {
            let engine = failure
                .engine
                .as_ref()
                .map(|engine| format!(" on {engine}"))
                .unwrap_or_default();
            format!(
                "{}{engine}: {}",
                failure.benchmark,
                failure.message.lines().next().unwrap_or_default()
            )
        }));
        for error in &errors {
            context.progress.say(format_args!("error: {error}"));
        }
        Ok(if errors.is_empty() {
            ExitCode::SUCCESS
        } else {
            Fault::Check.exit_code().into()
        })
    }

    fn objections(&self, report: &Report) -> Vec<String> {
        let Some(fail_on) = self.fail_on else {
            return Vec::new();
        };
        let rows = Vec::from_iter(
            report
                .comparisons
                .iter()
                .filter(|row| row.event == Event::NANOSECONDS),
        );
        if rows.is_empty() {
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
        rows.iter().filter_map(objection).collect()
    }
}
