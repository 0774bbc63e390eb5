use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use etalon_model::{Event, check_events};
use etalon_runner::{Executor, Plan, RunEvent, RunRequest, execute, locate_run_file};
use etalon_support::{Failure, Result};
use etalon_workspace::Context;

use crate::args::{
    ClusterArgs, EngineArgs, GuestArgs, HostArgs, SamplingArgs, VariantArgs, command_line,
};
use crate::presenting::{RawStream, ReportArgs};

#[derive(clap::Args)]
#[command(next_help_heading = "Benchmarks")]
pub(crate) struct Args {
    /// Benchmarks, by name, suite, glob, or path of a .wasm, .wat or .suite file [default: the default suite]
    #[arg(value_name = "TARGET", help_heading = "Benchmarks")]
    targets: Vec<String>,

    /// A suite file, whatever its name ends in; repeat for more
    #[arg(long = "suite", value_name = "FILE")]
    suites: Vec<String>,

    /// The folder that modules given by path run in a copy of [default: each one's folder]
    #[arg(long, value_name = "DIR")]
    working_dir: Option<PathBuf>,

    #[command(flatten)]
    variants: VariantArgs,

    /// Write the run file here [default: a new file in the data folder]
    #[arg(long, value_name = "RUN_FILE", help_heading = "Saving")]
    save: Option<PathBuf>,

    /// Add rounds to the run in --save, or else to the latest run; on a cluster, wait for its shards and run those that are lost
    #[arg(long, help_heading = "Saving")]
    resume: bool,

    /// Keep what each guest last printed, in the current folder
    #[arg(long, help_heading = "Saving")]
    keep_logs: bool,

    /// Afterwards, profile the last phase in workers of its own, and show the hottest functions and how they differ
    #[arg(long, help_heading = "Saving")]
    profile: bool,

    #[command(flatten)]
    guest: GuestArgs,

    #[command(flatten)]
    engines: EngineArgs,

    /// Also measure this pinned engine, as the baseline; `import` then tracks the others as ratios to it, which new hardware leaves alone
    #[arg(long, value_name = "ENGINE", conflicts_with_all = ["baseline", "variants"], help_heading = "Engines")]
    reference: Option<String>,

    #[command(flatten)]
    sampling: SamplingArgs,

    #[command(flatten)]
    host: HostArgs,

    #[command(flatten)]
    cluster: ClusterArgs,

    #[command(flatten)]
    report: ReportArgs,
}

impl Args {
    fn request(&self) -> Result<RunRequest> {
        let mut request = RunRequest {
            settings: self.sampling.settings(),
            host: self.host.request(),
            executor: self.cluster.executor()?,
            seed: self.sampling.seed,
            resume: self.resume,
            keep_logs: self.keep_logs,
            profile: self.profile,
            is_check: self.report.has_checks(),
            ..self.engines.request(&self.targets)
        };
        request.benchmarks.suites.clone_from(&self.suites);
        request.benchmarks.working_dir.clone_from(&self.working_dir);
        request.benchmarks.invocation = self.guest.invocation();
        self.variants.add_to(&mut request)?;
        request.settings.threshold_percent = self.report.threshold.unwrap_or_default();
        let engines = request.engines.get_or_insert_default();
        engines.baseline.clone_from(&self.report.baseline);
        engines.reference.clone_from(&self.reference);
        Ok(request)
    }
}

pub(crate) fn run(context: &Context, mut args: Args) -> Result<ExitCode> {
    let request = args.request()?;
    // The run puts the baseline first, under a label that may differ from the user's word for it.
    args.report.baseline = None;
    if let Executor::Slurm { detach } = request.executor {
        if args.report.raw || request.keep_logs {
            return Err(Failure::input(
                "--raw and --keep-logs are for this machine; drop them, or --executor slurm",
            ));
        }
        if detach && request.is_check {
            return Err(Failure::input(
                "--fail-on has nothing to judge with --detach; give it with --resume, which collects the results",
            ));
        }
        check_events(&args.report.events, &Event::KNOWN)?;
    }
    let run_file = locate_run_file(context, "runs", args.save.as_deref(), request.resume)?;
    measure_and_report(context, request, &run_file, &args.report)
}

pub(super) fn measure_and_report(
    context: &Context,
    mut request: RunRequest,
    run_file: &Path,
    report: &ReportArgs,
) -> Result<ExitCode> {
    let inputs = [run_file.to_owned()];
    report.check(&inputs)?;
    request.command = Some(command_line());
    let plan = Plan::resolve(context, request)?;
    let mut raw: Option<RawStream> = None;
    let executed = execute(context, &plan, run_file, &mut |event| match event {
        RunEvent::Checked(header) => check_events(&report.events, &header.events),
        RunEvent::Started(run_file) => {
            raw = report.raw_stream()?;
            raw.as_mut()
                .map_or(Ok(()), |raw| raw.rows.file(run_file).map(drop))
        }
        RunEvent::Recorded(header, record) => raw
            .as_mut()
            .map_or(Ok(()), |raw| raw.rows.record(header, record)),
    });
    // An interrupted stream is closed too, so that it can be read.
    let closed = raw.map_or(Ok(()), RawStream::finish);
    let announced = executed?;
    closed?;
    if plan.request.executor == (Executor::Slurm { detach: true }) {
        return Ok(ExitCode::SUCCESS);
    }
    report.present(context, &inputs, &announced)
}

/// Parses the options of `etalon run` that a user has written in the server's settings.
pub(super) fn parse_arguments(arguments: &[String]) -> Result<RunRequest> {
    #[derive(Parser)]
    #[command(no_binary_name = true)]
    struct Line {
        #[command(flatten)]
        args: Args,
    }
    let line = Line::try_parse_from(arguments).map_err(Failure::input)?;
    let request = line.args.request()?;
    if !request.benchmarks.variants.is_empty() || line.args.reference.is_some() {
        return Err(Failure::input(
            "a job compares a pull request with its base, and with nothing else; remove --variant and --reference",
        ));
    }
    Ok(request)
}
