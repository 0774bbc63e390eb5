use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::value_parser;
use etalon_model::{Event, Phase, RunSettings, Warning};
use etalon_runner::{
    DEFAULT_FREQUENCY, Plan, ProfileRequest, RunRequest, locate_run_file, profile,
    profile_with_tool,
};
use etalon_support::{Failure, Result};
use etalon_workspace::Context;

use crate::args::{
    EngineArgs, GuestArgs, HostArgs, VariantArgs, command_line, group_of, parse_seconds, workload,
};
use crate::output::fail_for;
use crate::presenting::ProfileArgs;

#[derive(clap::Args)]
#[command(groups = [
    group_of::<EngineArgs>("engine_options").conflicts_with("from"),
    group_of::<VariantArgs>("variant_options").conflicts_with("from"),
    group_of::<GuestArgs>("guest").conflicts_with("from"),
    group_of::<SamplingArgs>("sampling").conflicts_with("from"),
    group_of::<HostArgs>("host").conflicts_with("from"),
    group_of::<ProfileArgs>("results").conflicts_with("profiler"),
])]
pub(crate) struct Args {
    /// Benchmarks, by name, suite, glob, or path of a .wasm, .wat or .suite file [default: the default suite]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,

    /// The phase to profile: compilation, instantiation or execution
    #[arg(long, value_name = "PHASE", default_value = "execution")]
    phase: Phase,

    /// Store the profiles in this run file [default: a new file in the data folder]
    #[arg(long, value_name = "RUN_FILE")]
    save: Option<PathBuf>,

    /// Show the profiles that this run file holds, and take none
    #[arg(long, value_name = "RUN_FILE", conflicts_with_all = ["targets", "phase", "save", "profiler"])]
    from: Option<PathBuf>,

    /// Run the worker under this command instead; {benchmark} and {engine} stand for their names
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["save", "measure", "frequency"])]
    profiler: Option<String>,

    #[command(flatten)]
    variants: VariantArgs,

    #[command(flatten)]
    guest: GuestArgs,

    #[command(flatten)]
    engines: EngineArgs,

    #[command(flatten)]
    sampling: SamplingArgs,

    #[command(flatten)]
    host: HostArgs,

    #[command(flatten)]
    results: ProfileArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sampling")]
struct SamplingArgs {
    /// What to attribute [default: time, or callgrind where sampling is forbidden]
    #[arg(short, long, value_enum, value_name = "WHAT")]
    measure: Option<Measure>,

    /// Samples in each second of CPU time [default: 1999]
    #[arg(long, value_name = "HERTZ", value_parser = value_parser!(u32).range(10..=20_000))]
    frequency: Option<u32>,

    /// How many rounds to take [default: 8; 2 with Callgrind; 1 with --profiler]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    processes: Option<u32>,

    /// Repeat the phase this often in each process [default: for 0.3 s]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    iterations_per_process: Option<u32>,

    /// Give up on a phase that takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, default_value = "120")]
    timeout: f64,

    /// Run each benchmark's small workload, to try things out
    #[arg(long)]
    small_workload: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Measure {
    /// CPU time, by sampling
    #[value(alias = "cpu-time")]
    Time,
    /// Instructions, counted exactly but with no stacks
    Callgrind,
}

impl Args {
    fn request(&self) -> Result<RunRequest> {
        let sampling = &self.sampling;
        let uses_callgrind = sampling.measure == Some(Measure::Callgrind);
        if uses_callgrind && sampling.frequency.is_some() {
            return Err(Failure::input(
                "--frequency is for sampling, and Callgrind counts every instruction; drop it",
            ));
        }
        let mut request = RunRequest {
            command: Some(command_line()),
            settings: RunSettings {
                processes: sampling.processes,
                iterations_per_process: sampling.iterations_per_process,
                timeout_seconds: sampling.timeout,
                measures: uses_callgrind
                    .then_some(Event::CALLGRIND_INSTRUCTIONS)
                    .into_iter()
                    .collect(),
                workload: workload(sampling.small_workload),
                ..RunSettings::default().only(self.phase)
            },
            host: self.host.request(),
            ..self.engines.request(&self.targets)
        };
        request.benchmarks.invocation = self.guest.invocation();
        self.variants.add_to(&mut request)?;
        Ok(request)
    }
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode> {
    let path = match &args.from {
        Some(path) => path.clone(),
        None => locate_run_file(context, "profiles", args.save.as_deref(), false)?,
    };
    args.results
        .destination
        .check(std::slice::from_ref(&path))?;
    if args.from.is_none() {
        let request = args.request()?;
        let engines = request.engines.clone().unwrap_or_default();
        args.results
            .check(match request.benchmarks.variants.len() {
                0 | 1 => engines.expanded_names()?.len(),
                variants => variants,
            })?;
        let tool = args.profiler.as_deref().map(split).transpose()?;
        let plan = Plan::resolve(context, request)?;
        if let Some(words) = tool {
            let errors = profile_with_tool(context, &plan, &words)?;
            return Ok(fail_for(context, errors));
        }
        let wanted = ProfileRequest {
            frequency: args.sampling.frequency.unwrap_or(DEFAULT_FREQUENCY),
            function: args.results.function.clone(),
        };
        profile(context, &plan, &wanted, &path)?;
    }
    show(context, &args.results, &path)
}

fn show(context: &Context, results: &ProfileArgs, path: &Path) -> Result<ExitCode> {
    let report = results.report(path)?;
    // What is said of the host and its counters concerns a run's timings.
    let kinds = [
        "profile",
        "same-bytes",
        "skipped",
        "unchecked-output",
        Warning::UNFINISHED,
        "unmarked",
    ];
    for warning in &report.warnings {
        if kinds.contains(&&*warning.kind) {
            context.warn(&warning.message);
        }
    }
    if report.whole_profiles().next().is_some() {
        results.print(&report)?;
    } else if report.failures.is_empty() && !report.has_identical_variant() {
        return Err(Failure::input(format!(
            "{} holds no profile; take one with `etalon profile`, or `etalon run --profile`",
            path.display()
        )));
    }
    Ok(fail_for(context, &report.failures))
}

/// Splits a command into words as a shell would, though none runs.
fn split(command: &str) -> Result<Vec<String>> {
    let words = shlex::split(command).filter(|words| !words.is_empty());
    words.ok_or_else(|| {
        Failure::input(format!("--profiler {command:?} is no command; give one such as 'perf record', with its quotes closed"))
    })
}
