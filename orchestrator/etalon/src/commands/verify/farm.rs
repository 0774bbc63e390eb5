//! Verifying on a cluster: a shard for each target. Its nodes need Docker and the workspace.

use std::fs;
use std::path::Path;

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
    let key = json!([
        here.to_string_lossy(),
        context.workspace.root().map(Path::to_string_lossy),
        scope.failed(""),
        args.vary
    ]);
    let (folder, question) = (
        farming::folder(context, key.to_string().as_bytes()),
        json!(scope.fingerprint(session)?),
    );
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
        true => farming::resumable(
            context,
            &folder,
            &question,
            |inputs| json!({"inputs": inputs}),
        )?
        .ok_or_else(|| {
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
        let mut own = scope.clone();
        own.keep_shard(session, part(index).parse().map_err(Failure::input)?);
        let failed =
            |why: &str| Vec::from_iter(own.failed(why).iter().map(|own| Line::of(own, None)));
        let path = match result {
            Ok(path) => path,
            Err(lost) => {
                lines.extend(failed(&lost.to_string()));
                continue;
            }
        };
        // A node works out its part by itself, from the workspace as it finds it.
        let wanted = failed(
            "its node answered for another target; leave the workspace alone while the jobs run, and add --resume",
        );
        let labels = |all: &[Line]| Vec::from_iter(all.iter().map(|own| own.label.clone()));
        match serde_json::from_slice::<Vec<Line>>(&fs::read(&path).reading(&path)?) {
            Ok(found) if labels(&found) == labels(&wanted) => lines.extend(found),
            _ => {
                fs::remove_file(&path).writing(&path)?;
                lines.extend(wanted);
            }
        }
    }
    batch.close();
    Ok(Some(lines))
}
