//! Verifying on a cluster: a shard for each target. Its nodes need Docker and the workspace.

use std::fs;

use etalon_build::{Scope, Session};
use etalon_farm::Batch;
use etalon_workspace::IoContext;
use serde_json::json;

use super::Args;
use super::formats::Line;
use crate::{Context, Failure, farming};

/// `None` if it detached.
pub(super) fn verify(
    context: &Context,
    session: &Session,
    scope: &Scope,
    args: &Args,
) -> Result<Option<Vec<Line>>, Failure> {
    let part = |index: usize| format!("{}/{}", index + 1, scope.len());
    let here = std::env::current_dir().unwrap_or_default();
    let question = json!([here.to_string_lossy(), scope.failed(""), args.vary]);
    let folder = farming::folder(context, question.to_string().as_bytes());
    let scripts = || {
        let command = farming::own_command(&folder)?;
        let script = |index| {
            [
                b"cd ",
                &*farming::quoted(&here),
                format!("\nETALON_PART={} ", part(index)).as_bytes(),
                &command,
            ]
            .concat()
        };
        Ok((0..scope.len()).map(script).collect())
    };
    let batch = match args.resume {
        true => farming::resumable(context, &folder, &question)?.ok_or_else(|| {
            Failure::input("--resume: no unfinished jobs are for these targets; leave it out")
        })?,
        false => Batch::create(
            &folder,
            &context.workspace.settings.slurm,
            question,
            scripts,
        )?,
    };
    farming::attend(context, &batch, args.farm.detach)?;
    if args.farm.detach {
        return Ok(None);
    }
    context.interrupt.check()?;
    let mut lines = Vec::new();
    for (index, result) in batch.results().into_iter().enumerate() {
        match result {
            Ok(path) => {
                let own: Result<Vec<Line>, _> =
                    serde_json::from_slice(&fs::read(&path).reading(&path)?);
                lines.extend(own.map_err(|error| {
                    Failure::input(format!(
                        "{}: {error}; remove it, and add --resume",
                        path.display()
                    ))
                })?);
            }
            Err(why) => {
                let mut lost = scope.clone();
                lost.keep_shard(session, part(index).parse().map_err(Failure::input)?);
                lines.extend(
                    lost.failed(&why.to_string())
                        .iter()
                        .map(|own| Line::of(own, None)),
                );
            }
        }
    }
    batch.close();
    Ok(Some(lines))
}
