use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use etalon_support::{Failure, Result};
use etalon_workspace::Context;

use crate::args::{EngineArgs, parse_seconds, workload};
use crate::output::{Destination, OutputArgs};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Characterise benchmarks, cluster them, and write a suite with one from each cluster
    Pick(PickArgs),
}

#[derive(clap::Args)]
pub(crate) struct PickArgs {
    /// The benchmarks to choose from, by name, suite, glob or path
    #[arg(value_name = "TARGET", default_value = "all")]
    targets: Vec<String>,

    /// How many to choose
    #[arg(short = 'k', long, value_name = "K", default_value = "6")]
    count: NonZeroUsize,

    /// Write the plot here, as SVG [default: beside the file of -o]
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,

    /// Prefer benchmarks that the first engine compiles and executes within this time
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = parse_seconds)]
    prefer_under: f64,

    /// Measure each benchmark in this many rounds
    #[arg(long, value_name = "N", default_value = "3")]
    processes: NonZeroU32,

    /// Characterise each benchmark's small workload, to try things out
    #[arg(long)]
    small_workload: bool,

    #[command(flatten)]
    engines: EngineArgs,

    #[command(flatten)]
    output: OutputArgs,
}

pub(crate) fn run(context: &Context, Command::Pick(args): Command) -> Result<()> {
    let suite_file = args.output.destination.file.as_ref();
    let beside = suite_file
        .filter(|file| !file.starts_with("/dev"))
        .map(|file| file.with_extension("svg"));
    let plot = Destination {
        file: args.plot.clone().or(beside),
    };
    args.output.check(&[]).and(plot.check(&[]))?;
    if plot.file.is_some() && plot.file.as_ref() == suite_file {
        return Err(Failure::input(
            "the suite and the plot would be one file; name another with --plot",
        ));
    }
    let mut request = args.engines.request(&args.targets);
    request.settings.processes = Some(args.processes.get());
    request.settings.workload = workload(args.small_workload);
    let picked = etalon_suite::pick(context, request, args.count.get(), args.prefer_under)?;
    if let Some(file) = &plot.file {
        plot.write(&picked.plot()?)?;
        context.note(format_args!("the plot is in {}", file.display()));
    }
    let suite = picked.suite_file();
    if suite_file.is_some() {
        context.note(suite.trim_end());
    }
    args.output.print(&suite, &picked)
}
