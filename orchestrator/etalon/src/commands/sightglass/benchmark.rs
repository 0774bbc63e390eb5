//! `benchmark`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use clap::{ColorChoice, value_parser};
use etalon_model::{Event, Phase, RunSettings, Schedule};
use etalon_report::sightglass::{self, RawWriter};
use etalon_runner::{BenchmarkRequest, EngineRequest, HostRequest, RunRequest, locate_run_file};
use etalon_support::{Failure, IoContext, Result, check_writable, write_atomically};
use etalon_workspace::Context;
use itertools::Itertools;

use super::{DataFormat, parse_level};
use crate::args::{distinct_events, parse_measure, workload};
use crate::commands::run;
use crate::output::Destination;
use crate::presenting::{Format, ReportArgs};

/// What a checkout of Sightglass measures by default.
const DEFAULT_SUITE: &str = "benchmarks/default.suite";
const DATA_FILE: &str = "sightglass-data.csv";

fn parse_measure_or_noop(text: &str) -> Result<Vec<Event>, String> {
    if text == "noop" {
        Ok(Vec::new())
    } else {
        parse_measure(text)
    }
}

fn parse_color(text: &str) -> Result<ColorChoice, &'static str> {
    match text.to_ascii_lowercase().as_str() {
        "auto" => Ok(ColorChoice::Auto),
        "always" | "ansi" | "y" | "yes" => Ok(ColorChoice::Always),
        "never" | "n" | "no" => Ok(ColorChoice::Never),
        _ => Err("give auto, always or never"),
    }
}

#[derive(clap::Args)]
pub(crate) struct BenchmarkArgs {
    /// .wasm or .suite files, or any target of `etalon run` [default: benchmarks/default.suite, else the default suite]
    #[arg(value_name = "FILE")]
    files: Vec<String>,
    /// The path of a library, or any engine of `etalon run`; repeat to compare
    #[arg(short, long = "engine", value_name = "ENGINE")]
    engines: Vec<String>,
    /// Flags for the engine in the same position; give it for each engine, or for none
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    engine_flags: Vec<String>,
    /// Flags for every engine
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    engine_flags_common: Vec<String>,
    /// What results call the engine in the same position
    #[arg(short, long = "name", value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    names: Vec<String>,
    /// Processes for each benchmark and engine [default: 10, or 3 with callgrind]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    processes: Option<u32>,
    /// Iterations of every phase in each process [default: 10, or 1 with callgrind]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    iterations_per_process: Option<u32>,
    /// Print every sample instead of a report, and leave no sightglass-data.csv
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
    /// When to colour changes: auto, always or never
    #[arg(long, value_name = "WHEN", default_value_t, value_parser = parse_color)]
    color: ColorChoice,
}

impl BenchmarkArgs {
    fn request(&self) -> Result<RunRequest> {
        let engines = self.engines.len();
        if engines > 1 && ![0, engines].contains(&self.engine_flags.len()) {
            return Err(Failure::input(format!(
                "there are {engines} engines and {} --engine-flags; give one for each, with '' for \
                 none, or use --engine-flags-common",
                self.engine_flags.len()
            )));
        }
        let mut files = self.files.clone();
        if files.is_empty() && Path::new(DEFAULT_SUITE).exists() {
            files.push(DEFAULT_SUITE.into());
        }
        let measures = distinct_events(&self.measures);
        let (processes, iterations) = if measures.contains(&Event::CALLGRIND_INSTRUCTIONS) {
            (3, 1)
        } else {
            (10, 10)
        };
        let common = self.engine_flags_common.join(" ");
        let count = engines.max(self.engine_flags.len()).max(1);
        let each = self
            .engine_flags
            .iter()
            .map(String::as_str)
            .pad_using(count, |_| "");
        let flags = each.map(|flags| format!("{common} {flags}"));
        Ok(RunRequest {
            benchmarks: BenchmarkRequest {
                working_dir: self.working_dir.clone(),
                ..BenchmarkRequest::of(files)
            },
            engines: Some(EngineRequest {
                names: self.engines.clone(),
                flags: flags.collect(),
                labels: self.names.clone(),
                ..EngineRequest::default()
            }),
            settings: RunSettings {
                processes: self.processes.or(Some(processes)),
                iterations_per_process: self.iterations_per_process.or(Some(iterations)),
                start_at: self.benchmark_phase.unwrap_or(Phase::Compilation),
                stop_after: self.benchmark_phase.unwrap_or(Phase::Execution),
                schedule: Schedule::LockStep,
                recompile: self.benchmark_phase.is_none(),
                measures,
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
        })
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
            uses_sightglass_names: true,
            ..ReportArgs::default()
        };
        let request = self.request()?;
        let run_file = locate_run_file(context, "runs", None, false)?;
        if self.raw {
            return run::measure_and_report(context, request, &run_file, &report);
        }
        let folder = env::var_os("SIGHTGLASS_DATA_DIR").unwrap_or_default();
        let data_file = Path::new(&folder).join(DATA_FILE);
        // The run file has the samples too, so a folder that is read-only need not stop the run.
        let is_writable = check_writable(&data_file)
            .inspect_err(|failure| context.warn(failure))
            .is_ok();
        let code = run::measure_and_report(context, request, &run_file, &report)?;
        if is_writable {
            save_samples(&run_file, &data_file)?;
        }
        Ok(code)
    }
}

/// Writes a run's samples, after setting the last run's aside. A run with none replaces nothing.
fn save_samples(run_file: &Path, path: &Path) -> Result<()> {
    let mut csv = Vec::new();
    let mut writer = RawWriter::new(&mut csv, path, sightglass::Format::Csv)?;
    writer.uses_sightglass_names = true;
    writer.file(run_file)?;
    if writer.is_empty() {
        return Ok(());
    }
    writer.finish()?;
    if path.exists() {
        let old = path.with_extension("old.csv");
        fs::rename(path, &old).writing(&old)?;
    }
    write_atomically(path, csv)
}
