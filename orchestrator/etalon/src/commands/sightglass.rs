//! Sightglass's commands and flags, mapped onto `run` and `report`. `-f` and `-o` mean something
//! else in each of them, and nowhere but here.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ColorChoice, value_parser};
use etalon_model::{Event, Phase, RunSettings, Schedule};
use etalon_report::sightglass;
use etalon_runner::{BenchmarkRequest, EngineRequest, HostRequest, RunRequest};
use etalon_support::{Failure, Result};
use etalon_workspace::Context;
use itertools::Itertools;

use super::run;
use crate::args::{distinct_events, parse_measure, workload};
use crate::output::Destination;
use crate::presenting::{Format, ReportArgs, warn_of};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum DataFormat {
    Json,
    Csv,
}

fn parse_measure_or_noop(text: &str) -> Result<Vec<Event>, String> {
    if text == "noop" {
        Ok(Vec::new())
    } else {
        parse_measure(text)
    }
}

fn parse_level(text: &str) -> Result<f64, &'static str> {
    let level = text
        .parse()
        .ok()
        .filter(|level| (1e-12..1.0).contains(level));
    level.ok_or("give a number between 0 and 1, such as 0.01")
}

#[derive(clap::Args)]
pub(crate) struct BenchmarkArgs {
    /// .wasm or .suite files, or any target of `etalon run` [default: the default suite]
    #[arg(value_name = "FILE")]
    files: Vec<String>,
    /// The path of a library, or any engine of `etalon run`; repeat to compare
    #[arg(short, long = "engine", value_name = "ENGINE")]
    engines: Vec<String>,
    /// Flags for the engine in the same position
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    engine_flags: Vec<String>,
    /// Flags for every engine
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    engine_flags_common: Vec<String>,
    /// What results call the engine in the same position
    #[arg(short, long = "name", value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    names: Vec<String>,
    /// Processes for each benchmark and engine
    #[arg(long, value_name = "N", default_value = "10", value_parser = value_parser!(u32).range(1..))]
    processes: u32,
    /// Iterations of every phase in each process
    #[arg(long, value_name = "N", default_value = "10", value_parser = value_parser!(u32).range(1..=100_000))]
    iterations_per_process: u32,
    /// Print every sample instead of a report
    #[arg(long, conflicts_with_all = ["significance_level", "summary", "show_instantiation", "show_insignificant", "color"])]
    raw: bool,
    /// The format of --raw
    #[arg(
        short = 'f',
        long,
        value_name = "FORMAT",
        default_value = "json",
        requires = "raw"
    )]
    output_format: DataFormat,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output_file: Option<PathBuf>,
    /// cycles, time, perf-counters, insts-retired, callgrind or noop; repeat for more
    #[arg(short, long = "measure", value_name = "WHAT", default_value = "cycles", value_parser = parse_measure_or_noop)]
    measures: Vec<std::vec::Vec<Event>>,
    /// Run each benchmark's small workload
    #[arg(long, alias = "small-workload")]
    small_workloads: bool,
    /// The guests' working directory [default: each module's folder]
    #[arg(short = 'd', long, value_name = "DIR")]
    working_dir: Option<PathBuf>,
    /// Measure only this phase
    #[arg(long, value_name = "PHASE")]
    benchmark_phase: Option<Phase>,
    /// The chance that any interval of the report misses
    #[arg(short, long, value_name = "LEVEL", default_value = "0.01", value_parser = parse_level)]
    significance_level: f64,
    /// Pin workers to one core
    #[arg(long)]
    pin: bool,
    /// Keep what each guest last printed, in the current folder
    #[arg(short, long)]
    keep_logs: bool,
    /// Summarise each engine too
    #[arg(short = 'z', long)]
    summary: bool,
    /// List instantiation too
    #[arg(long)]
    show_instantiation: bool,
    /// List the rows that show no change too
    #[arg(long)]
    show_insignificant: bool,
    /// When to colour changes
    #[arg(long, value_name = "WHEN", default_value_t)]
    color: ColorChoice,
}

impl BenchmarkArgs {
    fn request(&self) -> RunRequest {
        let common = self.engine_flags_common.join(" ");
        let count = self.engines.len().max(self.engine_flags.len()).max(1);
        let each = self
            .engine_flags
            .iter()
            .map(String::as_str)
            .pad_using(count, |_| "");
        let flags = each.map(|flags| format!("{common} {flags}"));
        RunRequest {
            benchmarks: BenchmarkRequest {
                working_dir: self.working_dir.clone(),
                ..BenchmarkRequest::of(self.files.clone())
            },
            engines: Some(EngineRequest {
                names: self.engines.clone(),
                flags: flags.collect(),
                labels: self.names.clone(),
                ..EngineRequest::default()
            }),
            settings: RunSettings {
                processes: Some(self.processes),
                iterations_per_process: Some(self.iterations_per_process),
                start_at: self.benchmark_phase.unwrap_or(Phase::Compilation),
                stop_after: self.benchmark_phase.unwrap_or(Phase::Execution),
                schedule: Schedule::LockStep,
                recompile: self.benchmark_phase.is_none(),
                measures: distinct_events(&self.measures),
                workload: workload(self.small_workloads),
                ..RunSettings::default()
            },
            host: HostRequest {
                no_pin: !self.pin,
                ..HostRequest::default()
            },
            keep_logs: self.keep_logs,
            names_by_path: true,
            ..RunRequest::default()
        }
    }

    pub(crate) fn run(self, context: &Context) -> Result<ExitCode> {
        let report = ReportArgs {
            format: Some(match (self.raw, self.output_format) {
                (false, _) => Format::Text,
                (true, DataFormat::Json) => Format::Json,
                (true, DataFormat::Csv) => Format::Csv,
            }),
            raw: self.raw,
            summary: self.summary,
            color: self.color,
            destination: Destination {
                file: self.output_file.clone(),
            },
            risk: Some(self.significance_level),
            hide_instantiation: !self.show_instantiation
                && self.benchmark_phase != Some(Phase::Instantiation),
            changes_only: !self.show_insignificant,
            ..ReportArgs::default()
        };
        run::measure_and_report(context, self.request(), None, &report)
    }
}

#[derive(clap::Args)]
pub(crate) struct SummarizeArgs {
    /// A file of results; repeat for more [default: standard input]
    #[arg(short = 'f', value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Has no effect, since the format is detected
    #[arg(short, long, value_name = "FORMAT")]
    input_format: Option<DataFormat>,
    /// Print data instead of a table
    #[arg(short, long, value_name = "FORMAT")]
    output_format: Option<DataFormat>,
}

#[derive(clap::Args)]
pub(crate) struct EffectSizeArgs {
    #[command(flatten)]
    common: SummarizeArgs,
    /// The chance that any interval of the report misses
    #[arg(short, long, value_name = "LEVEL", default_value = "0.01", value_parser = parse_level)]
    significance_level: f64,
}

impl SummarizeArgs {
    pub(crate) fn run(self, context: &Context) -> Result<ExitCode> {
        self.print(context, None)
    }

    /// Prints the comparisons if there is a significance level, and else the summaries.
    fn print(mut self, context: &Context, level: Option<f64>) -> Result<ExitCode> {
        if self.files.is_empty() {
            self.files.push("-".into());
        }
        let options = ReportArgs {
            events: vec!["all".into()],
            summary: level.is_none(),
            risk: level,
            ..ReportArgs::default()
        };
        let report = options.report(&self.files)?;
        if level.is_some() && report.comparisons.is_empty() {
            warn_of(context, &report, &[]);
            return Err(Failure::input(
                "there is nothing to compare; give the results of two engines on one benchmark",
            ));
        }
        let format = match self.output_format {
            None => return options.show(context, report, &[]),
            Some(DataFormat::Json) => sightglass::Format::Json,
            Some(DataFormat::Csv) => sightglass::Format::Csv,
        };
        let text = match level {
            Some(_) => report.sightglass_effect_sizes(format)?,
            None => report.sightglass_summaries(format)?,
        };
        options.destination.write(&text)?;
        warn_of(context, &report, &[]);
        Ok(ExitCode::SUCCESS)
    }
}

impl EffectSizeArgs {
    pub(crate) fn run(self, context: &Context) -> Result<ExitCode> {
        self.common.print(context, Some(self.significance_level))
    }
}
