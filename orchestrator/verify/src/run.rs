use etalon_builder::{Scope, Session, VerifyOptions, add_engines};
use etalon_runner::{Executor, slurm};
use etalon_support::{Failure, Result};
use etalon_workspace::Context;

use crate::{Cost, TargetResult, VerifyRequest, cluster, cost};

#[derive(Default)]
pub struct Verification {
    pub targets: Vec<TargetResult>,
    /// It is empty unless drift was to be measured.
    pub costs: Vec<Cost>,
}

/// Gives `None` if it left the work to jobs on a cluster.
pub fn verify(context: &Context, request: &VerifyRequest) -> Result<Option<Verification>> {
    let session = Session::new(context, &request.build);
    let scope = choose_scope(&session, request)?;
    if scope.is_empty() {
        return Ok(Some(Verification::default()));
    }
    if let Executor::Slurm { detach } = request.executor {
        let found = cluster::verify(context, &session, &scope, request, detach)?;
        return Ok(found.map(|targets| Verification {
            targets,
            costs: Vec::new(),
        }));
    }
    let options = VerifyOptions {
        vary: request.vary,
        needs_pinned_bytes: request.measure.is_some(),
    };
    let verified = etalon_builder::verify(&session, &scope, options)?;
    // A session that has built keeps runs off the host.
    drop(session);
    let costs = match &request.measure {
        Some(template) => cost::measure(context, request, template, &scope.targets, &verified)?,
        None => Vec::new(),
    };
    let node = request.node_shard.and(slurm::node_name());
    let targets = verified
        .iter()
        .map(|target| TargetResult::of(target, node.clone()));
    Ok(Some(Verification {
        targets: targets.collect(),
        costs,
    }))
}

fn choose_scope(session: &Session, request: &VerifyRequest) -> Result<Scope> {
    let selection = &request.selection;
    let mut scope = Scope {
        targets: Vec::new(),
        image: request.image || selection.all,
    };
    let is_image_alone = request.image && selection.is_default() && !selection.all;
    if !is_image_alone {
        scope.targets = selection.resolve(session)?;
    } else if request.vary {
        return Err(Failure::input(
            "--vary changes the containers that targets build in, and the image is assembled in none; name a target, or add --all",
        ));
    } else {
        // With no engine to take them, this refuses --repo and the like.
        add_engines(&mut scope.targets, session, &[], &selection.source)?;
    }
    if let Some(rev) = &request.changed_since {
        scope.keep_changed_since(session, rev)?;
    }
    for shard in request.shard.into_iter().chain(request.node_shard) {
        scope.keep_shard(session, shard);
    }
    Ok(scope)
}
