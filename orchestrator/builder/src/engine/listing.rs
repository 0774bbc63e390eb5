//! The engines that can be had without building: catalogued, cached or in a store.

use std::num::NonZeroUsize;

use etalon_model::{Digest, Lineage};
use etalon_support::{Failure, Result};
use etalon_workspace::{FileDigest, Kind, Target};
use serde::Serialize;

use super::BuiltEngine;
use super::cached::{self, Acquired};
use super::identity::lineage_of;
use crate::artifact::only_library;
use crate::inputs::Inputs;
use crate::provenance::Statement;
use crate::{Artifact, Session, pool, stores};

const REQUESTS_AT_ONCE: NonZeroUsize = NonZeroUsize::new(8).unwrap();

#[derive(Debug, PartialEq, Serialize)]
pub struct Listed {
    pub name: String,
    pub rev: Option<String>,
    #[serde(flatten)]
    pub lineage: Lineage,
    pub sha256: Option<Digest>,
    /// `catalogue`, `cache`, or a store's address.
    pub place: String,
    /// The ids of the keys whose signatures it carries, checked or not.
    pub signers: Vec<String>,
    /// Whether it would be accepted, for its checksums or a signature.
    pub trusted: bool,
}

impl Listed {
    fn new(name: &str, lineage: Lineage, files: &[FileDigest], place: impl ToString) -> Self {
        Self {
            name: name.to_owned(),
            rev: lineage.rev().map(String::from),
            lineage,
            sha256: only_library(files).ok().map(|library| library.sha256),
            place: place.to_string(),
            signers: Vec::new(),
            trusted: true,
        }
    }

    fn signed(mut self, session: &Session, statement: &str, signatures: &[String]) -> Result<Self> {
        self.signers = signatures
            .iter()
            .filter_map(|text| etalon_store::signer_id(text))
            .collect();
        let parsed = Statement::parse(statement)?;
        let ids = parsed.engine.iter().flat_map(BuiltEngine::store_ids);
        let mut records = ids.filter_map(|id| {
            let pinned = etalon_workspace::ChecksumKey {
                kind: Kind::Engine,
                name: format!("{}@{id}", self.name),
                embedded: true,
            };
            session.workspace.record(&pinned).ok().flatten()
        });
        self.trusted = records.any(|record| crate::drift::same_files(&record.files, &parsed.files))
            || session.is_trusted(statement, signatures)?;
        Ok(self)
    }
}

/// Lists this platform's engines. `filter` is a name, perhaps with `@` and the start of a revision.
pub fn list_engines(
    session: &Session,
    filter: Option<&str>,
    stores_only: bool,
) -> Result<Vec<Listed>> {
    let (name, rev) = filter.map_or((None, ""), |word| {
        let (name, rev) = word.split_once('@').unwrap_or((word, ""));
        (Some(name), rev.strip_prefix('v').unwrap_or(rev))
    });
    let mut all = if stores_only {
        Vec::new()
    } else {
        local(session, name)?
    };
    for store in session.stores()? {
        let keys = match stores::engine_keys(session, store, name) {
            Err(failure) if !stores_only => {
                session.workspace.interrupt.check()?;
                session.warn(&failure.message);
                continue;
            }
            keys => keys?,
        };
        let read = |key| {
            let entry = store.entry(key)?.ok_or_else(|| {
                Failure::check(format!("store {store} lists {key}, but lacks it"))
            })?;
            let Statement { engine, files, .. } = Statement::parse(&entry.statement)?;
            let engine = engine
                .ok_or_else(|| Failure::check(format!("store {store}: {key} is no engine")))?;
            let listed = Listed::new(&engine.name, engine.lineage, &files, store);
            listed.signed(session, &entry.statement, &entry.signatures)
        };
        for listed in pool::map(REQUESTS_AT_ONCE, keys.iter().collect(), |_| 0, read) {
            match listed {
                // One engine is under several keys.
                Ok(listed) if all.contains(&listed) => {}
                Ok(listed) => all.push(listed),
                Err(failure) if failure.fault == etalon_support::Fault::Check => {
                    session.warn(&failure.message)
                }
                Err(failure) => return Err(failure),
            }
        }
    }
    let is_at =
        |listed_rev: &Option<String>| listed_rev.as_deref().unwrap_or_default().starts_with(rev);
    all.retain(|listed| {
        name.is_none_or(|name| listed.name == name)
            && (is_at(&listed.rev) || is_at(&listed.lineage.commit))
    });
    all.sort_by(|a, b| (&a.name, &a.rev).cmp(&(&b.name, &b.rev)));
    Ok(all)
}

fn local(session: &Session, name: Option<&str>) -> Result<Vec<Listed>> {
    let mut all = Vec::new();
    let mut engines = session.workspace.reachable(Kind::Engine)?;
    engines.retain(|engine| name.is_none_or(|name| engine.name == name));
    for target in engines.iter().flat_map(Target::every_release) {
        let cached = Inputs::gather(session, &target)
            .ok()
            .map(|inputs| Artifact::find(session, &inputs));
        let (files, place) = match cached.transpose()?.flatten() {
            Some(artifact) => (artifact.files, "cache"),
            None => {
                let record = session.workspace.record(&(&target).into())?;
                let files = record.map(|record| record.files);
                (files.unwrap_or_default(), "catalogue")
            }
        };
        if let Some(lineage) = lineage_of(&target) {
            all.push(Listed::new(&target.name, lineage, &files, place));
        }
    }
    for cached in cached::all(session, name)? {
        let Some(artifact) = cached.open(session)? else {
            continue;
        };
        let BuiltEngine { name, lineage, .. } = cached.identity;
        let listed = Listed::new(&name, lineage, &artifact.files, "cache");
        all.push(match &cached.acquired {
            Acquired::Built { .. } => listed,
            Acquired::Fetched { signatures } => {
                listed.signed(session, &artifact.statement()?, signatures)?
            }
        });
    }
    Ok(all)
}
