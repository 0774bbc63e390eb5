use etalon_builder::{Scope, Session, add_engines};
use etalon_runner::{Executor, slurm};
use etalon_support::{Failure, Result};
use etalon_workspace::Context;

use crate::{TargetResult, VerifyRequest, cluster};

/// Gives `None` if it left the work to jobs on a cluster.
pub fn verify(context: &Context, request: &VerifyRequest) -> Result<Option<Vec<TargetResult>>> {
    let selection = &request.selection;
    let session = Session::new(context, &request.build);
    let mut scope = Scope {
        targets: Vec::new(),
        image: request.image || selection.all,
    };
    let is_image_alone = request.image && selection.is_default() && !selection.all;
    if !is_image_alone {
        scope.targets = selection.resolve(&session)?;
    } else if request.vary {
        return Err(Failure::input(
            "--vary changes the containers that targets build in, and the image is assembled in none; name a target, or add --all",
        ));
    } else {
        // With no engine to take them, this refuses --repo and the like.
        add_engines(&mut scope.targets, &session, &[], &selection.source)?;
    }
    if let Some(rev) = &request.changed_since {
        scope.keep_changed_since(&session, rev)?;
    }
    for shard in request.shard.into_iter().chain(request.node_shard) {
        scope.keep_shard(&session, shard);
    }
    if scope.is_empty() {
        return Ok(Some(Vec::new()));
    }
    if let Executor::Slurm { detach } = request.executor {
        return cluster::verify(context, &session, &scope, request, detach);
    }
    let node = request.node_shard.and(slurm::node_name());
    let verified = etalon_builder::verify(&session, &scope, request.vary)?;
    let result = |target| TargetResult::of(target, node.clone());
    Ok(Some(verified.iter().map(result).collect()))
}
