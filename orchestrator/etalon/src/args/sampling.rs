//! How much to measure, of what, and on which schedule.

use clap::value_parser;
use etalon_model::{Event, Phase, RunSettings, Schedule, Workload};
use etalon_support::{Failure, Result};
use itertools::Itertools;

const DEFAULT_TIME_LIMIT: f64 = 12.0;

#[derive(clap::Args)]
#[command(next_help_heading = "Sampling")]
pub(crate) struct BudgetArgs {
    /// Take exactly this many rounds, instead of sampling until the verdicts are known
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    processes: Option<u32>,

    /// The budget for each benchmark [default: 12, or none with --processes]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    time_limit: Option<f64>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sampling")]
pub(crate) struct SamplingArgs {
    #[command(flatten)]
    budget: BudgetArgs,

    /// Repeat an earlier run's order of engines
    #[arg(long, value_name = "N")]
    pub(crate) seed: Option<u64>,

    #[command(flatten)]
    round: RoundArgs,
}

/// How each round is taken.
#[derive(clap::Args)]
#[command(next_help_heading = "Sampling")]
pub(crate) struct RoundArgs {
    /// Repeat the last phase this often in each process [default: by its length]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    iterations_per_process: Option<u32>,

    /// Compile in every iteration, not only once in each process
    #[arg(long)]
    recompile: bool,

    /// Give up on a phase that takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, default_value = "120")]
    timeout: f64,

    /// What to show; the first decides when to stop: time, cpu-time, cycles, callgrind, insts-retired, perf-counters or an event
    #[arg(short, long = "measure", value_name = "WHAT", value_parser = parse_measure)]
    measures: Vec<std::vec::Vec<Event>>,

    /// How a round's workers share the core [default: interleaved where that serves, else lock-step]
    #[arg(long, value_enum)]
    schedule: Option<ScheduleName>,

    /// The last phase to measure: compilation, instantiation or execution
    #[arg(long, value_name = "PHASE", default_value = "execution")]
    stop_after: Phase,

    /// Measure only this phase; `process` runs each engine as a whole process
    #[arg(long, value_name = "PHASE", conflicts_with = "stop_after")]
    phase: Option<Phase>,

    /// Run each benchmark's small workload, to try things out
    #[arg(long)]
    small_workload: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ScheduleName {
    /// Single iterations in turn
    #[value(alias = "lockstep")]
    LockStep,
    /// Each iteration at once, counting CPU time
    Duet,
    /// One whole process after another, as Sightglass does
    Sequential,
}

pub(crate) fn parse_seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text
        .parse()
        .ok()
        .filter(|seconds: &f64| seconds.is_finite() && *seconds > 0.0);
    seconds.ok_or("give a number of seconds above zero")
}

pub(crate) fn parse_measure(text: &str) -> Result<Vec<Event>, String> {
    Ok(match text {
        "time" => vec![Event::NANOSECONDS],
        "cpu-time" => vec![Event::CPU_NANOSECONDS],
        "callgrind" => vec![Event::CALLGRIND_INSTRUCTIONS],
        "insts-retired" => vec![Event::INSTRUCTIONS_RETIRED],
        "perf-counters" => vec![
            Event::CPU_CYCLES,
            Event::INSTRUCTIONS_RETIRED,
            Event::CACHE_ACCESSES,
            Event::CACHE_MISSES,
        ],
        "vtune" => return Err("VTune is not supported; use perf-counters or callgrind".into()),
        _ => match Event::KNOWN.into_iter().find(|event| event.name() == text) {
            Some(event) => vec![event],
            None => {
                let names = Event::KNOWN.iter().join(", ");
                return Err(format!(
                    "give time, cpu-time, callgrind, insts-retired, perf-counters, or one of {names}"
                ));
            }
        },
    })
}

pub(crate) fn workload(is_small: bool) -> Workload {
    if is_small {
        Workload::Small
    } else {
        Workload::Default
    }
}

/// The events of all `--measure` options, in order and each once.
pub(crate) fn distinct_events(measures: &[Vec<Event>]) -> Vec<Event> {
    measures.iter().flatten().unique().cloned().collect()
}

impl SamplingArgs {
    pub(crate) fn settings(&self) -> RunSettings {
        self.budget.limit(self.round.settings())
    }
}

impl BudgetArgs {
    pub(crate) fn limit(&self, settings: RunSettings) -> RunSettings {
        let usual_limit = self.processes.is_none().then_some(DEFAULT_TIME_LIMIT);
        RunSettings {
            processes: self.processes,
            time_limit_seconds: self.time_limit.or(usual_limit),
            ..settings
        }
    }
}

impl RoundArgs {
    /// Settings with no limit on the rounds.
    pub(crate) fn settings(&self) -> RunSettings {
        RunSettings {
            iterations_per_process: self.iterations_per_process,
            timeout_seconds: self.timeout,
            start_at: self.phase.unwrap_or(Phase::Compilation),
            stop_after: self.phase.unwrap_or(self.stop_after),
            schedule: match self.schedule {
                None => Schedule::Interleaved,
                Some(ScheduleName::LockStep) => Schedule::LockStep,
                Some(ScheduleName::Duet) => Schedule::Duet,
                Some(ScheduleName::Sequential) => Schedule::Sequential,
            },
            recompile: self.recompile,
            workload: workload(self.small_workload),
            measures: distinct_events(&self.measures),
            ..RunSettings::default()
        }
    }

    /// Refuses what has no effect where one event is followed, in one phase at a time.
    pub(crate) fn check_for_search(&self) -> Result<()> {
        if self.recompile {
            return Err(Failure::input(
                "--recompile has no effect here, since each phase is measured alone; drop it",
            ));
        }
        if self.measures.len() > 1 {
            return Err(Failure::input(
                "a search follows one event; give --measure once",
            ));
        }
        Ok(())
    }
}
