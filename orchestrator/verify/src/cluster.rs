//! Verifying on a cluster: a shard for each target. Its nodes need Docker and the workspace.

use std::fs;
use std::path::Path;

use etalon_builder::{Scope, Session, Shard};
use etalon_runner::Executor;
use etalon_runner::slurm::{self, Batch, shell_quote};
use etalon_support::{Failure, IoContext, Result};
use etalon_workspace::Context;
use serde_json::{Value, json};

use crate::{TargetResult, VerifyRequest};

pub(crate) fn verify(
    context: &Context,
    session: &Session,
    scope: &Scope,
    request: &VerifyRequest,
    detach: bool,
) -> Result<Option<Vec<TargetResult>>> {
    let count = scope.len();
    let here = std::env::current_dir().unwrap_or_default();
    let root = context.workspace.root();
    let key = json!([
        here.to_string_lossy(),
        root.map(Path::to_string_lossy),
        scope.failed(""),
        request.vary
    ]);
    let folder = slurm::batch_folder(context, key.to_string().as_bytes());
    let question = json!(scope.fingerprint(session)?);
    let batch = if request.resume {
        let name_parts = |inputs: &Value| json!({"inputs": inputs});
        slurm::find_resumable(context, &folder, &question, name_parts)?.ok_or_else(|| {
            Failure::input("--resume: no unfinished jobs are for these targets; leave it out")
        })?
    } else {
        let mut prefix = [b"cd ", &*shell_quote(&here), b"\n"].concat();
        if let Some(root) = root {
            prefix.extend([b"ETALON_WORKSPACE=", &*shell_quote(root)].concat());
        }
        let requests = (0..count).map(|index| VerifyRequest {
            node_shard: Some(Shard { index, count }),
            executor: Executor::Local,
            ..request.clone()
        });
        let scripts = || slurm::write_requests(&folder, &prefix, "verify-request", requests);
        let settings = &context.workspace.settings.slurm;
        Batch::create(&folder, settings, question, scripts)?
    };
    slurm::submit_and_wait(context, &batch, detach)?;
    if detach {
        return Ok(None);
    }
    context.interrupt.check()?;
    let mut results = Vec::new();
    for (index, outcome) in batch.results().into_iter().enumerate() {
        let mut part = scope.clone();
        part.keep_shard(session, Shard { index, count });
        results.extend(match outcome {
            Ok(path) => read_answer(&path, &part)?,
            Err(lost) => failed(&part, &lost.to_string()),
        });
    }
    batch.close();
    Ok(Some(results))
}

/// A node works out its part from the workspace as it finds it, so its answer may be for another.
fn read_answer(path: &Path, part: &Scope) -> Result<Vec<TargetResult>> {
    let mismatched = failed(
        part,
        "its node answered for another target; leave the workspace alone while the jobs run, and add --resume",
    );
    let wanted = mismatched.iter().map(|result| &result.label);
    match serde_json::from_slice::<Vec<TargetResult>>(&fs::read(path).reading(path)?) {
        Ok(found) if found.iter().map(|result| &result.label).eq(wanted) => Ok(found),
        _ => fs::remove_file(path).writing(path).map(|()| mismatched),
    }
}

fn failed(part: &Scope, why: &str) -> Vec<TargetResult> {
    part.failed(why)
        .iter()
        .map(|target| TargetResult::of(target, None))
        .collect()
}
