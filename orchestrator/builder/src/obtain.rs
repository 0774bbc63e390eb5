//! Gets one artifact: from the cache, else from a store, else by building it.

use etalon_store::Entry;
use etalon_support::{Failure, Result};
use etalon_workspace::{Input, Target};

use crate::conditions::Conditions;
use crate::engine::cached::{self, Acquired};
use crate::engine::generate::{GeneratedRecipe, generate_recipe};
use crate::engine::reuse::IncrementalBuild;
use crate::engine::{BuiltEngine, Checkout, Revision};
use crate::image::BaseImage;
use crate::inputs::Inputs;
use crate::provenance::Statement;
use crate::stores::fetch::{Wanted, fetch};
use crate::{Artifact, BuildTarget, Session, Via, sandbox};

/// Kept with a recipe's build that only a signature vouches for, so that this can be checked again.
const SIGNED_ENTRY: &str = "signed.json";

pub(crate) struct Obtained {
    pub(crate) via: Via,
    pub(crate) artifact: Artifact,
    pub(crate) inputs: Vec<Input>,
}

/// What is left to do for a target after every step that needs no Docker. Those steps come first,
/// so that bad input shows before the image is built.
pub(crate) enum Plan<'a> {
    Done(Box<Obtained>),
    Recipe(&'a Target),
    Revision(&'a Revision, Box<GeneratedRecipe>),
    Checkout(&'a Checkout),
}

impl<'a> Plan<'a> {
    pub(crate) fn of(session: &Session, target: &'a BuildTarget, may_fetch: bool) -> Result<Self> {
        let plan = || match target {
            BuildTarget::Recipe(target) => match find_recipe(session, target, may_fetch)? {
                Some(found) => Ok(Self::Done(Box::new(found))),
                None => session.check_may_build().map(|()| Self::Recipe(target)),
            },
            BuildTarget::Revision(revision) => {
                if let Some(found) = find_revision(session, revision, may_fetch)? {
                    return Ok(Self::Done(Box::new(found)));
                }
                revision.source.check_name(session)?;
                session.check_may_build()?;
                let generated = generate_recipe(session, revision, None)?;
                Ok(Self::Revision(revision, Box::new(generated)))
            }
            BuildTarget::Checkout(checkout) => Ok(Self::Checkout(checkout)),
        };
        let plan = plan();
        if plan.is_err() {
            session.finish(&target.to_string(), &plan, "");
        }
        plan
    }

    pub(crate) fn needs_image(&self) -> bool {
        match self {
            Self::Done(_) => false,
            Self::Recipe(_) | Self::Revision(..) => true,
            Self::Checkout(checkout) => checkout.needs_image(),
        }
    }

    pub(crate) fn execute(self, session: &Session, target: &BuildTarget) -> Result<Obtained> {
        session.workspace.interrupt.check()?;
        let built = match self {
            Self::Done(found) => return Ok(*found),
            Self::Recipe(target) => build_recipe(session, target),
            Self::Revision(revision, generated) => build_revision(session, revision, &generated),
            Self::Checkout(checkout) => checkout.build(session).map(|artifact| Obtained {
                via: Via::Build,
                artifact,
                inputs: Vec::new(),
            }),
        };
        session.finish(&target.to_string(), &built, "built");
        built
    }
}

impl Obtained {
    fn of_recipe(via: Via, base: &BaseImage, mut artifact: Artifact, inputs: Inputs) -> Self {
        // A release's commit is no input, so the catalogue may know more than the cached statement.
        artifact.lineage =
            BuiltEngine::of_recipe(base, inputs.target).map(|identity| identity.lineage);
        Self {
            via,
            artifact,
            inputs: inputs.list,
        }
    }

    fn of_revision(via: Via, artifact: Artifact) -> Result<Self> {
        let inputs = Statement::parse(&artifact.statement()?)?.inputs;
        Ok(Self {
            via,
            artifact,
            inputs,
        })
    }
}

fn find_recipe(session: &Session, target: &Target, may_fetch: bool) -> Result<Option<Obtained>> {
    let base = session.base()?;
    let inputs = Inputs::gather(session, target)?;
    if let Some(artifact) = Artifact::find(session, &inputs)? {
        let is_vouched_for = match artifact.attached(SIGNED_ENTRY) {
            None => true,
            Some(text) => match serde_json::from_str::<Entry>(&text) {
                Ok(entry) => session.is_trusted(&entry.statement, &entry.signatures)? && may_fetch,
                Err(_) => false,
            },
        };
        if is_vouched_for {
            let found = Obtained::of_recipe(Via::Cache, base, artifact, inputs);
            return Ok(Some(found));
        }
        // It must not go unless something can take its place.
        if !may_fetch && !session.may_build() {
            return Err(Failure::environment(
                "only a store's signature vouches for its cached build, and this needs one made here; let it be built",
            ));
        }
        artifact.discard(session)?;
    }
    if !may_fetch {
        return Ok(None);
    }
    let wanted = Wanted::Recipe {
        kind: target.kind,
        name: &target.name,
        input_key: inputs.key,
    };
    let record = session.workspace.record(&target.into())?;
    let Some(fetched) = fetch(session, &target.to_string(), &wanted, record.as_ref())? else {
        return Ok(None);
    };
    if record.is_none() {
        fetched
            .output
            .attach(SIGNED_ENTRY, &serde_json::json!(fetched.entry).to_string())?;
    }
    let _lock = session.cache()?.lock(&inputs.key.to_string(), || {})?;
    let artifact = fetched.output.store(session, &inputs)?;
    let found = Obtained::of_recipe(Via::Store, base, artifact, inputs);
    Ok(Some(found))
}

pub(crate) fn find_revision(
    session: &Session,
    revision: &Revision,
    may_fetch: bool,
) -> Result<Option<Obtained>> {
    match cached::find_built(session, revision)? {
        Some(artifact) => Obtained::of_revision(Via::Cache, artifact).map(Some),
        None if may_fetch => fetch_revision(session, revision),
        None => Ok(None),
    }
}

/// Gets someone else's build from a store, or from the cache if it was fetched before.
pub(crate) fn fetch_revision(session: &Session, revision: &Revision) -> Result<Option<Obtained>> {
    if let Some(artifact) = cached::find_fetched(session, revision)? {
        return Obtained::of_revision(Via::Cache, artifact).map(Some);
    }
    let record = session.workspace.record(&revision.pinned())?;
    let wanted = Wanted::Revision(revision);
    let Some(fetched) = fetch(session, &revision.to_string(), &wanted, record.as_ref())? else {
        return Ok(None);
    };
    let entry = fetched.entry;
    let Some(identity) = fetched.statement.engine else {
        return Ok(None);
    };
    let acquired = Acquired::Fetched {
        signatures: entry.signatures,
    };
    let artifact = cached::keep(
        session,
        &identity,
        fetched.output,
        &entry.statement,
        acquired,
    )?;
    Ok(Some(Obtained {
        via: Via::Store,
        artifact,
        inputs: fetched.statement.inputs,
    }))
}

fn build_recipe(session: &Session, target: &Target) -> Result<Obtained> {
    let base = session.base()?;
    // Files may have been edited while the image and earlier targets were built.
    let inputs = Inputs::gather(session, target)?;
    let _lock = session.lock_build(target, inputs.key)?;
    if let Some(artifact) = Artifact::find(session, &inputs)? {
        return Ok(Obtained::of_recipe(Via::Cache, base, artifact, inputs));
    }
    let conditions = Conditions::fixed();
    let output = sandbox::run(session, &inputs, &conditions, None, "building")?;
    let artifact = output.store(session, &inputs)?;
    Ok(Obtained::of_recipe(Via::Build, base, artifact, inputs))
}

fn build_revision(
    session: &Session,
    revision: &Revision,
    generated: &GeneratedRecipe,
) -> Result<Obtained> {
    let inputs = Inputs::gather(session, &generated.target)?;
    let _lock = session.lock_build(revision, inputs.key)?;
    if let Some(artifact) = cached::find_built(session, revision)? {
        return Obtained::of_revision(Via::Cache, artifact);
    }
    let reuse = IncrementalBuild::of(session, generated, &inputs)?;
    let attempt = match reuse.as_ref().and_then(|reuse| reuse.earlier.as_ref()) {
        Some(_) => "building on an earlier commit",
        None => "building",
    };
    let conditions = Conditions::fixed();
    let output = sandbox::run(session, &inputs, &conditions, reuse.as_ref(), attempt)?;

    let artifact = cached::keep_built(session, revision, &generated.identity, &inputs, output)?;
    Ok(Obtained {
        via: Via::Build,
        artifact,
        inputs: inputs.list,
    })
}
