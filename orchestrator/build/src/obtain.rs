//! Gets one artifact: from the cache, else from a store, else by building it.

use etalon_store::Entry;
use etalon_workspace::{Failure, Input, Result, Target};

use crate::conditions::Conditions;
use crate::engine::held::{self, Arrival};
use crate::engine::reuse::Reuse;
use crate::engine::stage::{Staged, stage};
use crate::engine::{Checkout, Revision, check_files};
use crate::image::BaseImage;
use crate::inputs::Inputs;
use crate::provenance::Statement;
use crate::stores::fetch::{Fetched, Wanted, fetch};
use crate::{Artifact, Goal, Session, Via, goal, sandbox};

/// Kept with a recipe's build that only a signature vouches for, so that this can be checked again.
const SIGNED_ENTRY: &str = "signed.json";

pub(crate) struct Obtained {
    pub(crate) via: Via,
    pub(crate) artifact: Artifact,
    pub(crate) inputs: Vec<Input>,
}

/// All that can be done for a goal without Docker, so that bad input shows before the image is built.
pub(crate) enum Plan<'a> {
    Done(Box<Obtained>),
    Recipe(&'a Target),
    Revision(&'a Revision, Box<Staged>),
    Checkout(&'a Checkout),
}

impl<'a> Plan<'a> {
    pub(crate) fn of(
        session: &Session,
        base: Result<&BaseImage>,
        goal: &'a Goal,
        may_fetch: bool,
    ) -> Result<Self> {
        let plan = || match goal {
            Goal::Recipe(target) => match find_recipe(session, base?, target, may_fetch)? {
                Some(found) => Ok(Self::Done(Box::new(found))),
                None => session.check_may_build().map(|()| Self::Recipe(target)),
            },
            Goal::Revision(revision) => {
                let base = base?;
                if let Some(found) = find_revision(session, base, revision, may_fetch)? {
                    return Ok(Self::Done(Box::new(found)));
                }
                revision.check_name(session)?;
                session.check_may_build()?;
                Ok(Self::Revision(
                    revision,
                    Box::new(stage(session, base, revision, None)?),
                ))
            }
            Goal::Checkout(checkout) => Ok(Self::Checkout(checkout)),
        };
        let plan = plan();
        if plan.is_err() {
            session.finish(&goal.to_string(), &plan, "");
        }
        plan
    }

    pub(crate) fn needs_image(&self) -> bool {
        matches!(self, Self::Recipe(_) | Self::Revision(..))
    }

    pub(crate) fn carry_out(
        self,
        session: &Session,
        base: Result<&BaseImage>,
        goal: &Goal,
    ) -> Result<Obtained> {
        session.workspace.interrupt.check()?;
        let built = match self {
            Self::Done(found) => return Ok(*found),
            Self::Recipe(target) => build_recipe(session, base?, target),
            Self::Revision(revision, staged) => build_revision(session, base?, revision, &staged),
            Self::Checkout(checkout) => checkout.build(session).map(|artifact| Obtained {
                via: Via::Build,
                artifact,
                inputs: Vec::new(),
            }),
        };
        session.finish(&goal.to_string(), &built, "built");
        built
    }
}

impl Obtained {
    fn of_recipe(via: Via, base: &BaseImage, mut artifact: Artifact, inputs: Inputs) -> Self {
        // A release's commit is no input, so the catalogue may know more than the cached statement.
        artifact.lineage = goal::identity_of(base, inputs.target).map(|identity| identity.lineage);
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

fn find_recipe(
    session: &Session,
    base: &BaseImage,
    target: &Target,
    may_fetch: bool,
) -> Result<Option<Obtained>> {
    let inputs = Inputs::gather(session, base, target)?;
    if let Some(artifact) = Artifact::find(session, &inputs)? {
        let is_vouched_for = |text: String| {
            let (entry, stores) = (serde_json::from_str::<Entry>(&text), session.stores()?);
            Ok::<_, Failure>(
                may_fetch
                    && entry
                        .is_ok_and(|entry| stores.is_trusted(&entry.statement, &entry.signatures)),
            )
        };
        if artifact
            .attached(SIGNED_ENTRY)
            .map_or(Ok(true), is_vouched_for)?
        {
            return Ok(Some(Obtained::of_recipe(
                Via::Cache,
                base,
                artifact,
                inputs,
            )));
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
    let _alone = session.cache()?.lock(&inputs.key.to_string(), || {})?;
    let artifact = fetched.output.store(session, base, &inputs)?;
    Ok(Some(Obtained::of_recipe(
        Via::Store,
        base,
        artifact,
        inputs,
    )))
}

pub(crate) fn find_revision(
    session: &Session,
    base: &BaseImage,
    revision: &Revision,
    may_fetch: bool,
) -> Result<Option<Obtained>> {
    match held::find_built(session, base, revision)? {
        Some(artifact) => Obtained::of_revision(Via::Cache, artifact).map(Some),
        None if may_fetch => fetch_revision(session, revision),
        None => Ok(None),
    }
}

/// Someone else's build, from the cache if it was fetched before.
pub(crate) fn fetch_revision(session: &Session, revision: &Revision) -> Result<Option<Obtained>> {
    if let Some(artifact) = held::find_fetched(session, revision)? {
        return Obtained::of_revision(Via::Cache, artifact).map(Some);
    }
    let record = session.workspace.record(&revision.pinned())?;
    let fetched = fetch(
        session,
        &revision.to_string(),
        &Wanted::Revision(revision),
        record.as_ref(),
    )?;
    let Some(Fetched {
        output,
        entry,
        statement:
            Statement {
                engine: Some(identity),
                inputs,
                ..
            },
    }) = fetched
    else {
        return Ok(None);
    };
    let arrival = Arrival::Fetched {
        signatures: entry.signatures,
    };
    let artifact = held::keep(session, &identity, output, &entry.statement, arrival)?;
    Ok(Some(Obtained {
        via: Via::Store,
        artifact,
        inputs,
    }))
}

fn build_recipe(session: &Session, base: &BaseImage, target: &Target) -> Result<Obtained> {
    // Files may have been edited while the image and earlier targets were built.
    let inputs = Inputs::gather(session, base, target)?;
    let on_wait = || session.step(&target.to_string(), "waiting for another build of it");
    let _alone = session.cache()?.lock(&inputs.key.to_string(), on_wait)?;
    if let Some(artifact) = Artifact::find(session, &inputs)? {
        return Ok(Obtained::of_recipe(Via::Cache, base, artifact, inputs));
    }
    let output = sandbox::run(
        session,
        base,
        &inputs,
        (&Conditions::fixed(), None),
        "building",
    )?;
    let artifact = output.store(session, base, &inputs)?;
    Ok(Obtained::of_recipe(Via::Build, base, artifact, inputs))
}

fn build_revision(
    session: &Session,
    base: &BaseImage,
    revision: &Revision,
    staged: &Staged,
) -> Result<Obtained> {
    let inputs = Inputs::gather(session, base, &staged.target)?;
    let on_wait = || session.step(&revision.to_string(), "waiting for another build of it");
    let _alone = session.cache()?.lock(&inputs.key.to_string(), on_wait)?;
    if let Some(artifact) = held::find_built(session, base, revision)? {
        return Obtained::of_revision(Via::Cache, artifact);
    }
    let reuse = Reuse::of(session, staged, &inputs)?;
    let attempt = match reuse.as_ref().and_then(|reuse| reuse.earlier.as_ref()) {
        Some(_) => "building on an earlier commit",
        None => "building",
    };
    let conditions = (&Conditions::fixed(), reuse.as_ref());
    let output = sandbox::run(session, base, &inputs, conditions, attempt)?;
    check_files(
        &output.folder(),
        &output.files,
        &session.workspace.settings.platform,
    )?;
    let artifact = held::keep_built(session, base, (revision, &staged.identity), &inputs, output)?;
    Ok(Obtained {
        via: Via::Build,
        artifact,
        inputs: inputs.list,
    })
}
