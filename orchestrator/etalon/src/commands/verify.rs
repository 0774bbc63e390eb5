use std::process::ExitCode;

use etalon_builder::{BuildPolicy, Shard};
use etalon_model::versioned;
use etalon_runner::Executor;
use etalon_support::{Failure, Result};
use etalon_verify::{TargetResult, VerifyRequest, formats, verify};
use etalon_workspace::Context;
use serde_json::json;

use crate::args::{BuildArgs, ClusterArgs, SelectionArgs};
use crate::output::{Destination, exit_code};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Assemble the base image again too; --all includes it
    #[arg(long)]
    image: bool,

    /// Build again with another clock, hostname, user, umask, locale, time zone, file order, CPU count, build path and environment
    #[arg(long)]
    vary: bool,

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
    let Some(results) = verify(context, &request)? else {
        return Ok(ExitCode::SUCCESS);
    };
    match format {
        Format::Text => destination.write(&formats::text(&results))?,
        Format::Markdown => destination.write(&formats::markdown(&results))?,
        Format::Junit => destination.write(&formats::junit(&results)?)?,
        Format::Json => {
            let platform = &context.workspace.settings.platform;
            let targets: Vec<_> = results.iter().map(|result| &result.document).collect();
            let document = json!({"platform": platform, "varied": args.vary, "targets": targets});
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
