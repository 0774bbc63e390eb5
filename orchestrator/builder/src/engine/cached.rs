//! The cache's engines that no recipe describes. They are found by what they are, with no repository
//! and no network.

use std::path::PathBuf;

use etalon_model::{Builder, Digest, SCHEMA};
use etalon_support::{Result, read_json};
use etalon_workspace::{CacheKind, Kind};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{BuiltEngine, Revision, check_files};
use crate::artifact::Output;
use crate::inputs::Inputs;
use crate::{Artifact, Session, drift, provenance};

const DESCRIPTION: &str = "engine.json";
/// Raise this when the same revision would get a recipe that builds other bytes.
const GENERATOR_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct CachedEngine {
    schema: u32,
    pub(crate) identity: BuiltEngine,
    #[serde(rename = "arrival")]
    pub(crate) acquired: Acquired,
    #[serde(skip)]
    name: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Acquired {
    /// The engine was built here. `basis` stands for the image and the adapter or recipe.
    Built {
        basis: Digest,
    },
    Fetched {
        signatures: Vec<String>,
    },
}

/// Digests all that goes into a revision's build except its source.
fn basis(session: &Session, revision: &Revision, identity: &BuiltEngine) -> Result<Digest> {
    let base = session.base()?;
    let recipes = match (identity.lineage.builder, &revision.source.recipe) {
        (_, Some(recipe)) if recipe.recipe.crate_name.is_none() => vec![recipe.clone()],
        (Builder::Repository, _) => Vec::new(),
        (_, Some(recipe)) => vec![recipe.clone()],
        (_, None) => {
            let mut adapters = session.workspace.reachable(Kind::Engine)?;
            adapters.retain(|engine| engine.recipe.crate_name.is_some());
            adapters
        }
    };
    let keys = recipes
        .iter()
        .map(|recipe| Ok(Inputs::gather(session, recipe)?.key));
    let keys: Vec<_> = keys.collect::<Result<_>>()?;
    let environment = base.environment(Kind::Engine, "{src}");
    Ok(Digest::of(
        json!([GENERATOR_VERSION, base.key, environment, keys]).to_string(),
    ))
}

/// Lists the cached engines of one name, or of all names, in a fixed order.
pub(crate) fn all(session: &Session, name: Option<&str>) -> Result<Vec<CachedEngine>> {
    let read = |path: PathBuf| {
        let entry = path.file_name()?.to_str()?;
        if name.is_some_and(|name| !entry.starts_with(name)) {
            return None;
        }
        let mut cached: CachedEngine = read_json(&path.join(DESCRIPTION)).ok()?;
        cached.name = entry.to_owned();
        (cached.schema == SCHEMA && name.is_none_or(|name| cached.identity.name == name))
            .then_some(cached)
    };
    let entries = session.cache()?.entries(CacheKind::Engines)?.into_iter();
    let mut all: Vec<_> = entries.filter_map(|entry| read(entry.path)).collect();
    all.sort_by_key(|cached| {
        (
            cached.identity.lineage.release.is_none(),
            cached.name.clone(),
        )
    });
    Ok(all)
}

impl CachedEngine {
    /// Returns `None` if the entry is damaged.
    pub(crate) fn open(&self, session: &Session) -> Result<Option<Artifact>> {
        Artifact::open(session, CacheKind::Engines, &self.name, &self.identity)
    }
}

/// Lists the cached builds of a revision. Opening one hashes its files, so callers open few.
fn matching(session: &Session, revision: &Revision) -> Result<Vec<CachedEngine>> {
    let mut builds = all(session, Some(&revision.source.name))?;
    builds.retain(|cached| revision.is_met_by(&cached.identity));
    Ok(builds)
}

/// Finds an engine that was built here, from today's image and adapter.
pub(crate) fn find_built(session: &Session, revision: &Revision) -> Result<Option<Artifact>> {
    for cached in matching(session, revision)? {
        if let Acquired::Built { basis: recorded } = &cached.acquired
            && *recorded == basis(session, revision, &cached.identity)?
            && let Some(artifact) = cached.open(session)?
        {
            return Ok(Some(artifact));
        }
    }
    Ok(None)
}

/// Finds an engine that was fetched, and that the checksums or a trusted key still vouch for.
pub(crate) fn find_fetched(session: &Session, revision: &Revision) -> Result<Option<Artifact>> {
    let record = session.workspace.record(&revision.pinned())?;
    for cached in matching(session, revision)? {
        if let Acquired::Fetched { signatures } = &cached.acquired
            && let Some(artifact) = cached.open(session)?
        {
            let is_vouched_for = match &record {
                Some(record) => drift::same_files(&record.files, &artifact.files),
                None => session.is_trusted(&artifact.statement()?, signatures)?,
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
    let cached: CachedEngine = serde_json::from_str(&artifact.attached(DESCRIPTION)?).ok()?;
    match cached.acquired {
        Acquired::Built { .. } => None,
        Acquired::Fetched { signatures } => Some(signatures),
    }
}

/// Checks that a new build is an engine, and caches it.
pub(crate) fn keep_built(
    session: &Session,
    revision: &Revision,
    identity: &BuiltEngine,
    inputs: &Inputs,
    output: Output,
) -> Result<Artifact> {
    check_files(session, &output.folder(), &output.files)?;
    let statement = provenance::of_target(
        session,
        session.base()?,
        inputs,
        Some(identity),
        &output.files,
    );
    let basis = basis(session, revision, identity)?;
    let acquired = Acquired::Built { basis };
    keep(session, identity, output, &statement, acquired)
}

pub(crate) fn keep(
    session: &Session,
    identity: &BuiltEngine,
    output: Output,
    statement: &str,
    acquired: Acquired,
) -> Result<Artifact> {
    let name = format!(
        "{}-{}",
        identity.name,
        Digest::of(json!([statement, acquired]).to_string()).short()
    );
    let cached = CachedEngine {
        schema: SCHEMA,
        identity: identity.clone(),
        acquired,
        name,
    };
    let _lock = session
        .cache()?
        .lock(&format!("engine-{}", cached.name), || {})?;
    // A run may be reading the entry that is there.
    if let Some(same) = cached.open(session)? {
        return Ok(same);
    }
    output.attach(DESCRIPTION, &json!(cached).to_string())?;
    output.store_as(session, CacheKind::Engines, &cached.name, statement)
}
