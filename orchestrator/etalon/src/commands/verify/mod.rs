use std::process::ExitCode;

use etalon_build::{Reach, Scope, Shard, Status};
use etalon_model::{Fault, SCHEMA};
use serde_json::json;

use super::selection::{Selection, add_engines};
use crate::farming::{self, FarmOptions};
use crate::options::BuildOptions;
use crate::output::Destination;
use crate::{Context, Failure};

mod farm;
mod formats;

use formats::Line;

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

    /// Be this shard of a command on a cluster
    #[arg(long, hide = true, env = "ETALON_PART")]
    part: Option<Shard>,

    /// How to print the results [default: by the output file's extension, else text]
    #[arg(long, value_enum)]
    format: Option<Format>,

    #[command(flatten)]
    destination: Destination,

    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    options: BuildOptions,

    #[command(flatten)]
    farm: FarmOptions,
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

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    let is_farmed = args.part.is_none() && args.farm.is_wanted()?;
    let format = args.destination.format(args.format)?;
    if args.part.is_none() {
        args.destination.check()?;
        if args.resume && !is_farmed {
            return Err(Failure::input(
                "--resume takes up jobs on a cluster; add --executor slurm",
            ));
        }
    }
    let selection = &args.selection;
    let is_image_alone = args.image && selection.is_default() && !selection.all;
    if is_image_alone && args.vary {
        return Err(Failure::input(
            "--vary changes the containers that targets build in, and the image is assembled in none; name a target, or add --all",
        ));
    }
    let verified = args
        .options
        .with_session(context, Reach::Build, |session| {
            let mut targets = Vec::new();
            if is_image_alone {
                // With no engine to take them, this refuses --repo and the like.
                add_engines(&mut targets, session, &[], &selection.source)?;
            } else {
                targets = selection.resolve(&context.workspace, session)?;
            }
            let mut scope = Scope {
                targets,
                image: args.image || selection.all,
            };
            if let Some(rev) = &args.changed_since {
                scope.keep_changed_since(session, rev)?;
            }
            for shard in args.shard.into_iter().chain(args.part) {
                scope.keep_shard(session, shard);
            }
            if scope.is_empty() {
                return Ok(Some(Vec::new()));
            } else if is_farmed {
                return farm::verify(context, session, &scope, &args);
            }
            let all = etalon_build::verify(session, &scope, args.vary)?;
            Ok(Some(
                all.iter()
                    .map(|own| Line::of(own, args.part.and(farming::node())))
                    .collect(),
            ))
        })?;
    let Some(verified) = verified else {
        return Ok(ExitCode::SUCCESS);
    };
    if args.part.is_some() {
        return Destination::default()
            .write_json(&verified)
            .map(|()| ExitCode::SUCCESS);
    }
    match format {
        Format::Text => args.destination.write(&formats::text(&verified))?,
        Format::Markdown => args.destination.write(&formats::markdown(&verified))?,
        Format::Junit => args.destination.write(&formats::junit(&verified)?)?,
        Format::Json => {
            let platform = &context.workspace.settings.platform;
            let targets = Vec::from_iter(verified.iter().map(|own| &own.document));
            args.destination.write_json(&json!({"schema": SCHEMA, "platform": platform, "varied": args.vary, "targets": targets}))?;
        }
    }
    if verified.is_empty() && !args.allow_empty {
        return Err(Failure::check(
            "nothing was verified; name a target, or pass --allow-empty if that is expected",
        ));
    }
    // A target that is at fault outweighs one that the machine kept from being tried.
    let faults = verified
        .iter()
        .filter(|line| line.status != Status::Reproduced)
        .map(|line| {
            if line.is_untried {
                Fault::Environment
            } else {
                Fault::Check
            }
        });
    Ok(faults
        .min()
        .map_or(ExitCode::SUCCESS, |fault| fault.exit_code().into()))
}
