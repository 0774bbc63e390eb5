use std::num::NonZeroUsize;
use std::process::ExitCode;

use etalon_gate::{GateRequest, Status};
use etalon_model::versioned;
use etalon_runner::RunRequest;
use etalon_stats::Threshold;
use etalon_support::Result;
use etalon_workspace::Context;

use super::notes::NotesArgs;
use crate::args::{CommitArgs, HostArgs, SamplingArgs, command_line, group_of};
use crate::output::{Destination, exit_code, fail_for};

#[derive(clap::Args)]
#[command(group = group_of::<MeasuringArgs>("measuring").requires("measure_baseline"))]
pub(crate) struct Args {
    /// Judge all commits since this one as one change
    #[arg(long, value_name = "REV")]
    base: Option<String>,

    /// The commit to judge
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    revision: String,

    /// The change to allow where etalon.yaml has no rule [default: `gate.tolerance` there, else 5, or 2 with --measure-baseline]
    #[arg(long, value_name = "PERCENT")]
    tolerance: Option<Threshold>,

    /// How many commits to look back for a baseline [default: `gate.depth` in etalon.yaml, else 1000]
    #[arg(long, value_name = "N")]
    depth: Option<NonZeroUsize>,

    /// Judge only this environment [default: each one in the commit's note]
    #[arg(long, value_name = "NAME", env = "ETALON_ENV", value_parser = super::record::parse_env)]
    env: Option<String>,

    /// Exit with 1 for this too; repeat for both
    #[arg(long, value_enum, value_name = "VERDICT", value_delimiter = ',')]
    fail_on: Vec<FailOn>,

    /// First merge this remote's notes
    #[arg(long, value_name = "REMOTE", num_args = 0..=1, default_missing_value = "origin")]
    fetch: Option<String>,

    #[command(flatten)]
    notes: NotesArgs,

    /// Build the baseline and the commit, and measure both in the same rounds; the options below are for this
    #[arg(long, help_heading = "Measuring the baseline")]
    measure_baseline: bool,

    #[command(flatten)]
    measuring: MeasuringArgs,

    /// How to print the results [default: by the output file's extension, else text]
    #[arg(long, value_enum, help_heading = "Results")]
    format: Option<Format>,

    #[command(flatten, next_help_heading = "Results")]
    destination: Destination,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    #[value(alias = "md")]
    Markdown,
    Json,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FailOn {
    /// An undeclared increase, which always fails
    Slower,
    /// An undeclared decrease
    Faster,
    /// Noise that is wider than the tolerance
    Unsure,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Measuring the baseline")]
struct MeasuringArgs {
    /// Benchmarks, by name, suite, glob or path [default: the default suite]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,

    #[command(flatten)]
    commits: CommitArgs,

    #[command(flatten)]
    sampling: SamplingArgs,

    #[command(flatten)]
    host: HostArgs,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode> {
    let format = args.destination.format(args.format)?;
    args.destination.check(&[])?;
    let measuring = &args.measuring;
    let statuses = args.fail_on.iter().map(|verdict| match verdict {
        FailOn::Slower => Status::Regressed,
        FailOn::Faster => Status::Improved,
        FailOn::Unsure => Status::Unsure,
    });
    let request = GateRequest {
        revision: args.revision,
        base: args.base,
        tolerance: args.tolerance,
        depth: args.depth,
        env: args.env,
        fail_on: statuses.collect(),
        fetch: args.fetch,
        measure: args.measure_baseline.then(|| RunRequest {
            command: Some(command_line()),
            settings: measuring.sampling.settings(),
            host: measuring.host.request(),
            seed: measuring.sampling.seed,
            ..measuring.commits.request(&measuring.targets, None)
        }),
    };
    let report = etalon_gate::check(&args.notes.open(context)?, request)?;
    match format {
        Format::Text => args.destination.write(&report.text())?,
        Format::Markdown => args.destination.write(&report.markdown())?,
        Format::Json => args.destination.write_json(&versioned(&report))?,
    }
    fail_for(context, report.errors());
    Ok(exit_code(report.fault()))
}
