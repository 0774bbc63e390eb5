//! Sightglass's commands and flags, mapped onto `run` and `report`. `-f` and `-o` mean something
//! else in each of them, and nowhere but here.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ColorChoice, Parser, value_parser};
use etalon_model::Phase;
use etalon_report::sightglass;

use super::run;
use crate::output::Destination;
use crate::presenting::{Format, ReportOptions, warn_of};
use crate::{Context, Failure};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum DataFormat {
    Json,
    Csv,
}

fn parse_level(text: &str) -> Result<f64, &'static str> {
    let level = text
        .parse()
        .ok()
        .filter(|level| (1e-12..1.0).contains(level));
    level.ok_or("give a number between 0 and 1, such as 0.01")
}

#[derive(clap::Args)]
pub(crate) struct Benchmark {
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
    #[arg(short, long = "name", value_name = "NAME")]
    names: Vec<String>,
    /// Processes for each benchmark and engine
    #[arg(long, value_name = "N", default_value = "10", value_parser = value_parser!(u32).range(1..))]
    processes: u32,
    /// Iterations of every phase in each process
    #[arg(long, value_name = "N", default_value = "10", value_parser = value_parser!(u32).range(1..))]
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
    #[arg(short, long = "measure", value_name = "WHAT", default_value = "cycles")]
    measures: Vec<String>,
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

#[derive(Parser)]
struct Run {
    #[command(flatten)]
    args: run::Args,
}

impl Benchmark {
    /// The words of the same `etalon run`.
    fn words(&self) -> Vec<OsString> {
        let mut words: Vec<OsString> = vec!["etalon benchmark".into()];
        let mut set = |name: &str, value: &dyn std::fmt::Display| {
            words.push(format!("--{name}={value}").into())
        };
        set("schedule", &"lock-step");
        set("processes", &self.processes);
        set("iterations-per-process", &self.iterations_per_process);
        self.engines.iter().for_each(|engine| set("engine", engine));
        for index in 0..self.engines.len().max(self.engine_flags.len()).max(1) {
            let own = self.engine_flags.get(index).map_or("", String::as_str);
            set(
                "engine-flags",
                &format_args!("{} {own}", self.engine_flags_common.join(" ")),
            );
        }
        self.names.iter().for_each(|name| set("name", name));
        self.measures
            .iter()
            .filter(|measure| *measure != "noop")
            .for_each(|measure| set("measure", measure));
        self.benchmark_phase
            .iter()
            .for_each(|phase| set("phase", phase));
        let switches = [
            (self.benchmark_phase.is_none(), "--recompile"),
            (self.small_workloads, "--small-workload"),
            (!self.pin, "--no-pin"),
            (self.keep_logs, "--keep-logs"),
            (true, "--"),
        ];
        words.extend(
            switches
                .into_iter()
                .filter(|(is_on, _)| *is_on)
                .map(|(_, word)| word.into()),
        );
        words.extend(self.files.iter().map(OsString::from));
        words
    }

    pub(crate) fn run(self, context: &Context) -> Result<ExitCode, Failure> {
        let refuse = |error: clap::Error| {
            let text = error.to_string();
            Failure::input(
                text.lines()
                    .next()
                    .unwrap_or_default()
                    .trim_start_matches("error: "),
            )
        };
        let mut args = Run::try_parse_from(self.words()).map_err(refuse)?.args;
        (args.working_dir, args.names_by_path) = (self.working_dir, true);
        let report = &mut args.report;
        report.format = Some(match (self.raw, self.output_format) {
            (false, _) => Format::Text,
            (true, DataFormat::Json) => Format::Json,
            (true, DataFormat::Csv) => Format::Csv,
        });
        (report.raw, report.summary, report.color) = (self.raw, self.summary, self.color);
        report.destination = Destination {
            file: self.output_file,
        };
        report.risk = Some(self.significance_level);
        report.hide_instantiation =
            !self.show_instantiation && self.benchmark_phase != Some(Phase::Instantiation);
        report.changes_only = !self.show_insignificant;
        run::run(context, args)
    }
}

#[derive(clap::Args)]
pub(crate) struct Summarize {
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
pub(crate) struct EffectSize {
    #[command(flatten)]
    common: Summarize,
    /// The chance that any interval of the report misses
    #[arg(short, long, value_name = "LEVEL", default_value = "0.01", value_parser = parse_level)]
    significance_level: f64,
}

impl Summarize {
    pub(crate) fn run(self, context: &Context) -> Result<ExitCode, Failure> {
        self.print(context, None)
    }

    /// With a significance level, the comparisons; without, the summaries.
    fn print(mut self, context: &Context, level: Option<f64>) -> Result<ExitCode, Failure> {
        if self.files.is_empty() {
            self.files.push("-".into());
        }
        let mut options = ReportOptions::default();
        (options.events, options.summary, options.risk) =
            (vec!["all".into()], level.is_none(), level);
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
        let print = if level.is_some() {
            etalon_report::Report::sightglass_effect_sizes
        } else {
            etalon_report::Report::sightglass_summaries
        };
        options.destination.write(&print(&report, format)?)?;
        warn_of(context, &report, &[]);
        Ok(ExitCode::SUCCESS)
    }
}

impl EffectSize {
    pub(crate) fn run(self, context: &Context) -> Result<ExitCode, Failure> {
        self.common.print(context, Some(self.significance_level))
    }
}
