use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::value_parser;
use etalon_build::Checksums;
use etalon_measure::{Machine, Means, Profiler};
use etalon_model::{Event, Phase, RunSettings, Schedule};
use etalon_report::{Judging, Report};

use crate::host::HostOptions;
use crate::lineup::Staging;
use crate::options::group_of;
use crate::output::check_apart;
use crate::prepare::{Prepared, select};
use crate::presenting::profiles::ProfileOptions;
use crate::sampling::{parse_seconds, workload};
use crate::sitting::{self, Sitting};
use crate::{Context, Failure, profiling, saving};

#[derive(clap::Args)]
#[command(groups = [
    group_of::<Staging>("staging").conflicts_with("from"),
    group_of::<Sampling>("sampling").conflicts_with("from"),
    group_of::<HostOptions>("host").conflicts_with("from"),
    group_of::<ProfileOptions>("results").conflicts_with("profiler"),
])]
pub(crate) struct Args {
    /// Benchmarks, by name, suite, glob, or path of a .wasm or .suite file [default: the default suite]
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
    staging: Staging,

    #[command(flatten)]
    sampling: Sampling,

    #[command(flatten)]
    host: HostOptions,

    #[command(flatten)]
    results: ProfileOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sampling")]
struct Sampling {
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

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    if let Some(path) = &args.from {
        check_apart(
            args.results.destination.file.as_deref(),
            std::slice::from_ref(path),
        )?;
        return show(context, &args.results, path);
    }
    let (machine, sampling) = (Machine::this()?, &args.sampling);
    let path = saving::locate(context, "profiles", args.save.as_deref(), false)?;
    check_apart(
        args.results.destination.file.as_deref(),
        std::slice::from_ref(&path),
    )?;
    args.results.check(args.staging.lineup.words()?.len())?;
    let tool = args.profiler.as_deref().map(split).transpose()?;
    let counts = sampling.measure == Some(Measure::Callgrind);
    if counts && sampling.frequency.is_some() {
        return Err(Failure::input(
            "--frequency is for sampling, and Callgrind counts every instruction; drop it",
        ));
    }
    let settings = RunSettings {
        processes: sampling.processes,
        iterations_per_process: sampling.iterations_per_process,
        timeout_seconds: sampling.timeout,
        measures: Vec::from_iter(counts.then_some(Event::CALLGRIND_INSTRUCTIONS)),
        cpus: args.host.cpus(&machine)?,
        schedule: Schedule::Interleaved,
        ..RunSettings::single_round(workload(sampling.small_workload)).only(args.phase)
    };
    let selected = select(&context.workspace, &args.targets, &[])?;
    let prepared = args
        .staging
        .prepare(context, (&selected, Checksums::Check))?;
    let cases = (&prepared.benchmarks[..], &prepared.engines[..]);
    let sitting = Sitting::open((context, &machine), cases, settings.clone(), None)?;
    args.host.accept(&sitting.header.findings)?;
    if let Some(words) = tool {
        return under_tool(
            context,
            &words,
            &settings,
            &prepared,
            sitting.scratch.path(),
        );
    }
    let mut writer = sitting.begin(&path, prepared.unbuilt())?;
    context
        .progress
        .say(format_args!("profiling into {}", path.display()));
    let taken = profiling::take(
        context,
        &settings,
        sampling.frequency.unwrap_or(profiling::DEFAULT_FREQUENCY),
        cases,
        &mut |record| writer.append(&record),
    );
    let next = format!(
        "`etalon profile --from {}` shows the finished profiles",
        path.display()
    );
    sitting::close(writer, taken, &next)?;
    drop(sitting);
    show(context, &args.results, &path)
}

fn show(context: &Context, results: &ProfileOptions, path: &Path) -> Result<ExitCode, Failure> {
    let report = Report::of_files(&[path.to_owned()], &Judging::default())?;
    // What is said of the host and its counters concerns a run's timings.
    let kinds = ["profile", "skipped", "unchecked-output", "unfinished"];
    let own = report
        .warnings
        .iter()
        .filter(|own| kinds.contains(&&*own.kind));
    own.for_each(|warning| context.warn(&warning.message));
    if report.whole_profiles().next().is_some() {
        results.print(&report)?;
    } else if report.failures.is_empty() {
        return Err(Failure::input(format!(
            "{} holds no profile; take one with `etalon profile`, or `etalon run --profile`",
            path.display()
        )));
    }
    Ok(context.fail_for(&Vec::from_iter(
        report.failures.iter().map(ToString::to_string),
    )))
}

/// As a shell would, though none runs.
fn split(command: &str) -> Result<Vec<String>, Failure> {
    let words = shlex::split(command).filter(|words| !words.is_empty());
    words.ok_or_else(|| {
        Failure::input(format!("--profiler {command:?} is no command; give one such as 'perf record', with its quotes closed"))
    })
}

/// One worker at a time, since the tool writes files of its own.
fn under_tool(
    context: &Context,
    words: &[String],
    settings: &RunSettings,
    prepared: &Prepared,
    scratch: &Path,
) -> Result<ExitCode, Failure> {
    let counts = [
        ("{benchmark}", prepared.benchmarks.len()),
        ("{engine}", prepared.engines.len()),
    ];
    for (mark, count) in counts {
        if count > 1 && !words.iter().any(|word| word.contains(mark)) {
            context.warn(format_args!(
                "the command runs {count} times; put {mark} in it to keep its files apart"
            ));
        }
    }
    let unbuilt = prepared.failures.iter().chain(&prepared.native_failures);
    let mut errors = Vec::from_iter(unbuilt.map(|(name, failure)| format!("{name}: {failure}")));
    for benchmark in &prepared.benchmarks {
        for engine in &prepared.engines {
            let (name, label) = (&benchmark.identity.name, &engine.identity.label);
            // The command may be a shell's, and may put them in a file's name.
            let safe = |text: &str| {
                text.replace(|c: char| !c.is_alphanumeric() && !"._@+".contains(c), "-")
            };
            let fill = |word: &String| {
                word.replace("{benchmark}", &safe(name))
                    .replace("{engine}", &safe(label))
            };
            let means = Means::Tool(words.iter().map(fill).collect());
            context
                .progress
                .say(format_args!("running {name} on {label} under {}", words[0]));
            let profiler = Profiler::new(settings, means, scratch, &context.interrupt);
            let profiled = profiler.profile(benchmark, std::slice::from_ref(engine))?;
            profiled
                .said
                .lines()
                .for_each(|line| context.progress.say(line));
            profiled
                .warnings
                .iter()
                .for_each(|warning| context.warn(&warning.message));
            errors.extend(profiled.failures.iter().map(ToString::to_string));
        }
    }
    Ok(context.fail_for(&errors))
}
