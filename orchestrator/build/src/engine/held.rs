//! The cache's engines that no recipe describes. They are found by what they are, with no repository
//! and no network.

use std::fs;
use std::path::PathBuf;

use etalon_model::{Builder, Digest, SCHEMA};
use etalon_workspace::{Kind, Result, Shelf};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Identity, Revision};
use crate::artifact::Output;
use crate::image::BaseImage;
use crate::inputs::Inputs;
use crate::{Artifact, Session, drift};

const NOTE: &str = "engine.json";
/// Raise this when the same revision would be staged differently.
const STAGE_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Held {
    schema: u32,
    pub(crate) identity: Identity,
    pub(crate) arrival: Arrival,
    #[serde(skip)]
    name: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Arrival {
    /// Here, on this image and with this adapter or recipe.
    Built {
        basis: Digest,
    },
    Fetched {
        signatures: Vec<String>,
    },
}

/// All that goes into a revision's build but its source.
fn basis(
    session: &Session,
    base: &BaseImage,
    revision: &Revision,
    identity: &Identity,
) -> Result<Digest> {
    let recipes = match (identity.lineage.builder, &revision.recipe) {
        (_, Some(recipe)) if recipe.recipe.crate_name.is_none() => vec![recipe.clone()],
        (Builder::Repository, _) => Vec::new(),
        (_, Some(recipe)) => vec![recipe.clone()],
        (_, None) => session.workspace.reachable(Kind::Engine)?,
    };
    let keys = recipes
        .iter()
        .map(|recipe| Ok(Inputs::gather(session, base, recipe)?.key));
    let keys: Vec<_> = keys.collect::<Result<_>>()?;
    let environment = base.environment(Kind::Engine, "{src}");
    Ok(Digest::of(
        json!([STAGE_VERSION, base.key, environment, keys]).to_string(),
    ))
}

/// Those of one name, or all, in a fixed order.
pub(crate) fn all(session: &Session, name: Option<&str>) -> Result<Vec<Held>> {
    let read = |path: PathBuf| {
        let own = path.file_name()?.to_str()?;
        name.is_none_or(|name| own.starts_with(name))
            .then_some(())?;
        let mut held: Held = serde_json::from_slice(&fs::read(path.join(NOTE)).ok()?).ok()?;
        held.name = own.to_owned();
        (held.schema == SCHEMA && name.is_none_or(|name| held.identity.name == name))
            .then_some(held)
    };
    let entries = session.cache()?.entries(Shelf::Engines)?.into_iter();
    let mut all = Vec::from_iter(entries.filter_map(|entry| read(entry.path)));
    all.sort_by_key(|held| (held.identity.lineage.release.is_none(), held.name.clone()));
    Ok(all)
}

impl Held {
    /// `None` if it was damaged.
    pub(crate) fn open(&self, session: &Session) -> Result<Option<Artifact>> {
        Artifact::open(session, Shelf::Engines, &self.name, &self.identity)
    }
}

/// Those that are what was asked for. Opening one hashes its files, so callers pass over what they can.
fn meeting(session: &Session, revision: &Revision) -> Result<Vec<Held>> {
    let mut own = all(session, Some(&revision.name))?;
    own.retain(|held| revision.is_met_by(&held.identity));
    Ok(own)
}

/// One that was built here, from today's image and adapter.
pub(crate) fn find_built(
    session: &Session,
    base: &BaseImage,
    revision: &Revision,
) -> Result<Option<Artifact>> {
    for held in meeting(session, revision)? {
        if let Arrival::Built { basis: own } = &held.arrival
            && *own == basis(session, base, revision, &held.identity)?
            && let Some(artifact) = held.open(session)?
        {
            return Ok(Some(artifact));
        }
    }
    Ok(None)
}

/// One that was fetched, and that the checksums or a trusted key still vouch for.
pub(crate) fn find_fetched(session: &Session, revision: &Revision) -> Result<Option<Artifact>> {
    let record = session.workspace.record(&revision.pinned())?;
    for held in meeting(session, revision)? {
        if let Arrival::Fetched { signatures } = &held.arrival
            && let Some(artifact) = held.open(session)?
        {
            let is_vouched_for = match &record {
                Some(record) => drift::same_files(&record.files, &artifact.files),
                None => session
                    .stores()?
                    .is_trusted(&artifact.statement()?, signatures),
            };
            if is_vouched_for {
                return Ok(Some(artifact));
            }
        }
    }
    Ok(None)
}

/// The signatures that an engine came with, or `None` if it was not fetched.
pub(crate) fn signatures(artifact: &Artifact) -> Option<Vec<String>> {
    match serde_json::from_str::<Held>(&artifact.attached(NOTE)?)
        .ok()?
        .arrival
    {
        Arrival::Built { .. } => None,
        Arrival::Fetched { signatures } => Some(signatures),
    }
}

pub(crate) fn keep_built(
    session: &Session,
    base: &BaseImage,
    (revision, identity): (&Revision, &Identity),
    inputs: &Inputs,
    output: Output,
) -> Result<Artifact> {
    let statement =
        crate::provenance::of_target(session, base, inputs, Some(identity), &output.files);
    let basis = basis(session, base, revision, identity)?;
    keep(
        session,
        identity,
        output,
        &statement,
        Arrival::Built { basis },
    )
}

pub(crate) fn keep(
    session: &Session,
    identity: &Identity,
    output: Output,
    statement: &str,
    arrival: Arrival,
) -> Result<Artifact> {
    let name = format!(
        "{}-{}",
        identity.name,
        Digest::of(json!([statement, arrival]).to_string()).short()
    );
    let held = Held {
        schema: SCHEMA,
        identity: identity.clone(),
        arrival,
        name,
    };
    let _alone = session
        .cache()?
        .lock(&format!("engine-{}", held.name), || {})?;
    // A run may be reading the entry that is there.
    if let Some(same) = held.open(session)? {
        return Ok(same);
    }
    output.attach(NOTE, &json!(held).to_string())?;
    output.shelve(session, Shelf::Engines, &held.name, statement)
}
