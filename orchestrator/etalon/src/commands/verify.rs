use std::process::ExitCode;

use etalon_builder::{BuildPolicy, Shard};
use etalon_model::{RunSettings, versioned};
use etalon_runner::{EngineRequest, Executor, RunRequest};
use etalon_support::{Failure, Result};
use etalon_verify::{TargetResult, VerifyRequest, formats, verify};
use etalon_workspace::Context;
use serde_json::json;

use crate::args::{
    BudgetArgs, BuildArgs, ClusterArgs, HostArgs, SelectionArgs, command_line, group_of,
};
use crate::output::{Destination, exit_code};

#[derive(clap::Args)]
#[command(groups = [
    group_of::<BudgetArgs>("budget").requires("measure"),
    group_of::<HostArgs>("host").requires("measure"),
])]
pub(crate) struct Args {
    /// Assemble the base image again too; --all includes it
    #[arg(long)]
    image: bool,

    /// Build again with another clock, hostname, user, umask, locale, time zone, file order, CPU count, build path and environment
    #[arg(long)]
    vary: bool,

    /// Measure each drifted target against its pinned bytes: a benchmark on Wasmtime, and an engine on the benchmarks that are named, or else the default suite
    #[arg(long)]
    measure: bool,

    /// Measure drifted benchmarks on this engine instead; repeat it for several
    #[arg(long, value_name = "ENGINE", requires = "measure")]
    measure_on: Vec<String>,

    /// Only what an edit since this git revision could have changed
    #[arg(long, value_name = "REV")]
    changed_since: Option<String>,

    /// Only part K of N, counting from 1
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,

    /// Succeed even if that leaves nothing to verify
    #[arg(long)]
    allow_empty: bool,

    /// On a cluster: wait for the jobs of the same command, and run again those that are lost
    #[arg(long)]
    resume: bool,

    /// How to print the results [default: by the output file's extension, else text]
    #[arg(long, value_enum)]
    format: Option<Format>,

    #[command(flatten)]
    destination: Destination,

    #[command(flatten)]
    selection: SelectionArgs,

    #[command(flatten)]
    build: BuildArgs,

    #[command(flatten)]
    budget: BudgetArgs,

    #[command(flatten)]
    host: HostArgs,

    #[command(flatten)]
    cluster: ClusterArgs,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    #[value(alias = "xml")]
    Junit,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode> {
    let request = VerifyRequest {
        selection: args.selection.selection(),
        image: args.image,
        vary: args.vary,
        changed_since: args.changed_since,
        shard: args.shard,
        node_shard: None,
        measure: args.measure.then(|| RunRequest {
            command: Some(command_line()),
            settings: args.budget.limit(RunSettings::default()),
            host: args.host.request(),
            engines: Some(EngineRequest {
                names: args.measure_on,
                ..EngineRequest::default()
            }),
            ..RunRequest::default()
        }),
        build: args.build.options(BuildPolicy::Build),
        executor: args.cluster.executor()?,
        resume: args.resume,
    };
    let destination = args.destination;
    let format = destination.format(args.format)?;
    destination.check(&[])?;
    if request.resume && request.executor == Executor::Local {
        return Err(Failure::input(
            "--resume takes up jobs on a cluster; add --executor slurm",
        ));
    }
    if let Some(run) = &request.measure {
        if request.executor != Executor::Local || matches!(format, Format::Junit) {
            return Err(Failure::input(
                "--measure runs on this machine, and is shown in text, Markdown or JSON; drop it, or --executor slurm and JUnit",
            ));
        }
        run.checked_settings()?;
    }
    let Some(verification) = verify(context, &request)? else {
        return Ok(ExitCode::SUCCESS);
    };
    let results = &verification.targets;
    match format {
        Format::Text => destination.write(&formats::text(&verification))?,
        Format::Markdown => destination.write(&formats::markdown(&verification))?,
        Format::Junit => destination.write(&formats::junit(results)?)?,
        Format::Json => {
            let platform = &context.workspace.settings.platform;
            let targets: Vec<_> = results.iter().map(|result| &result.document).collect();
            let document = json!({"platform": platform, "varied": args.vary, "targets": targets, "costs": verification.costs});
            destination.write_json(&versioned(document))?;
        }
    }
    if results.is_empty() && !args.allow_empty {
        return Err(Failure::check(
            "nothing was verified; name a target, or pass --allow-empty if that is expected",
        ));
    }
    // A target that is at fault outweighs one that the machine kept from being tried.
    Ok(exit_code(
        results.iter().filter_map(TargetResult::fault).min(),
    ))
}
