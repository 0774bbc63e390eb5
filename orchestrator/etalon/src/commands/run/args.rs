//! What `etalon run` is asked to do.

use std::path::PathBuf;

use clap::value_parser;
use etalon_measure::Engine;
use etalon_model::{Phase, RunSettings, Workload};

use crate::commands::doctor::HostOptions;
use crate::commands::report::ReportOptions;
use crate::options::{BuildOptions, ReachOptions, SourceOptions};
use crate::prepare::DEFAULT_ENGINE;
use crate::{Failure, labels};

const DEFAULT_TIME_LIMIT: f64 = 12.0;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Benchmarks, by name, suite, glob, or path of a .wasm or .suite file [default: the default suite]
    #[arg(value_name = "TARGET")]
    pub(super) targets: Vec<String>,

    /// An engine: NAME, NAME@REV, or the path of a working tree or a library; repeat to compare with the first [default: wasmtime]
    #[arg(short, long = "engine", value_name = "ENGINE")]
    engines: Vec<String>,

    /// Flags for the engine in the same position; several for one engine compare them
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    engine_flags: Vec<String>,

    /// What results call the engine in the same position
    #[arg(short, long = "name", value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    names: Vec<String>,

    /// Write the run file here [default: a new file in the data folder]
    #[arg(long, value_name = "RUN_FILE")]
    pub(super) save: Option<PathBuf>,

    /// Add rounds to the run in --save, or else to the latest run
    #[arg(long)]
    pub(super) resume: bool,

    #[command(flatten)]
    pub(super) build: BuildOptions,

    #[command(flatten)]
    pub(super) reach: ReachOptions,

    #[command(flatten)]
    pub(super) source: SourceOptions,

    #[command(flatten)]
    sampling: Sampling,

    #[command(flatten)]
    pub(super) host: HostOptions,

    #[command(flatten)]
    pub(super) report: ReportOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sampling")]
struct Sampling {
    /// Take exactly this many rounds, instead of sampling until the verdicts are known
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    processes: Option<u32>,

    /// Repeat the last phase this often in each process [default: 1 to 5, by its length]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    iterations_per_process: Option<u32>,

    /// The budget for each benchmark [default: 12, or none with --processes]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    time_limit: Option<f64>,

    /// Give up on a phase that takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, default_value = "120")]
    timeout: f64,

    /// The last phase to measure: compilation, instantiation or execution
    #[arg(long, value_name = "PHASE", default_value = "execution")]
    stop_after: Phase,

    /// Run each benchmark's small workload, to try things out
    #[arg(long)]
    small_workload: bool,

    /// Repeat an earlier run's order of engines
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

fn parse_seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text
        .parse()
        .ok()
        .filter(|seconds: &f64| seconds.is_finite() && *seconds > 0.0);
    seconds.ok_or("give a number of seconds above zero")
}

impl Args {
    /// One word for each engine of the run.
    pub(super) fn engine_words(&self) -> Result<Vec<String>, Failure> {
        let variants = self.engine_flags.len().max(1);
        let words = match &self.engines[..] {
            [] => vec![DEFAULT_ENGINE.to_owned(); variants],
            [only] => vec![only.clone(); variants],
            several => several.to_vec(),
        };
        for (option, count) in [
            ("--engine-flags", self.engine_flags.len()),
            ("--name", self.names.len()),
        ] {
            if count > words.len() {
                return Err(Failure::input(format!(
                    "{option} is given {count} times for {} engines; give it at most once for each -e",
                    words.len()
                )));
            }
        }
        Ok(words)
    }

    pub(super) fn dress(&self, engines: &mut [Engine]) {
        for (engine, flags) in engines.iter_mut().zip(&self.engine_flags) {
            // Engines split at single spaces.
            let flags = Vec::from_iter(flags.split_whitespace()).join(" ");
            engine.identity.flags = Some(flags).filter(|flags| !flags.is_empty());
        }
        labels::tell_engines_apart(engines, &self.names);
    }

    pub(super) fn settings(&self, cpus: Option<Vec<usize>>) -> RunSettings {
        let sampling = &self.sampling;
        RunSettings {
            processes: sampling.processes,
            iterations_per_process: sampling.iterations_per_process,
            time_limit_seconds: sampling
                .time_limit
                .or(sampling.processes.is_none().then_some(DEFAULT_TIME_LIMIT)),
            timeout_seconds: sampling.timeout,
            threshold_percent: self.report.threshold.unwrap_or_default(),
            stop_after: sampling.stop_after,
            workload: if sampling.small_workload {
                Workload::Small
            } else {
                Workload::Default
            },
            cpus,
        }
    }

    /// A chosen one fits in 53 bits, which every JSON reader keeps whole.
    pub(super) fn seed(&self) -> u64 {
        self.sampling
            .seed
            .unwrap_or_else(|| fastrand::u64(..1 << 53))
    }
}
