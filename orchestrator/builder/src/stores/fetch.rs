//! Takes an artifact from a store, if it is the one asked for and someone trusted vouches for it.

use std::path::Path;

use etalon_model::Digest;
use etalon_store::{Entry, Store};
use etalon_support::{Failure, Fault, Result, disk};
use etalon_workspace::{ChecksumRecord, FileDigest, Kind};
use itertools::Itertools;

use super::keys::{input_id, key};
use crate::artifact::Output;
use crate::engine::{Revision, check_files};
use crate::provenance::Statement;
use crate::{Session, drift};

/// The artifact to look for in the stores.
pub(crate) enum Wanted<'a> {
    /// What a recipe builds from the inputs with this key.
    Recipe {
        kind: Kind,
        name: &'a str,
        input_key: Digest,
    },
    Revision(&'a Revision),
}

pub(crate) struct Fetched {
    pub(crate) output: Output,
    pub(crate) entry: Entry,
    pub(crate) statement: Statement,
}

/// Tries each store in turn. One that cannot answer is passed over, and so is one whose copy is
/// rejected; but if no other has a good copy, a rejection is an error.
pub(crate) fn fetch(
    session: &Session,
    label: &str,
    wanted: &Wanted,
    record: Option<&ChecksumRecord>,
) -> Result<Option<Fetched>> {
    let mut failures = Vec::new();
    let mut found = None;
    // A store may hold the last copy of an image whose packages have left the mirrors.
    let is_image = matches!(
        wanted,
        Wanted::Recipe {
            kind: Kind::Image,
            ..
        }
    );
    let pushing = session.pushing.get().filter(|_| !is_image);
    let replaced = pushing.map_or(0, |pushing| pushing.replaced_stores);
    for store in &session.stores()?[replaced..] {
        match wanted.fetch_from(session, label, store, record) {
            Ok(None) => {}
            Ok(fetched) => {
                found = fetched;
                break;
            }
            // Neither another store nor a build would find any more room.
            Err(failure) if disk::is_reported_full(&failure.message) => return Err(failure),
            Err(failure) => {
                session.workspace.interrupt.check()?;
                failures.push(failure);
            }
        }
    }
    let is_fatal = |failure: &Failure| failure.fault == Fault::Check || !session.may_build();
    let worst = failures.iter().position_min_by_key(|failure| failure.fault);
    let worst = worst.filter(|&index| found.is_none() && is_fatal(&failures[index]));
    let fatal = worst.map(|index| failures.remove(index));
    for failure in failures {
        session.warn_once(&format!("{label}: {failure}"));
    }
    let result = fatal.map_or(Ok(found), Err);
    let is_missing = matches!(result, Ok(None));
    let outcome = if is_missing { "not fetched" } else { "fetched" };
    session.finish(label, &result, outcome);
    result
}

impl Wanted<'_> {
    fn fetch_from(
        &self,
        session: &Session,
        label: &str,
        store: &Store,
        record: Option<&ChecksumRecord>,
    ) -> Result<Option<Fetched>> {
        let (kind, name, ids) = match self {
            Self::Recipe {
                kind,
                name,
                input_key,
            } => (*kind, *name, vec![input_id(*input_key)]),
            Self::Revision(revision) => (
                Kind::Engine,
                revision.source.name.as_str(),
                revision.store_ids(),
            ),
        };
        let mut rejection = None;
        for id in ids {
            let download = |entry| self.download(session, label, store, entry, kind, record);
            let entry = store.entry(&key(session, kind, name, &id));
            match entry.and_then(|entry| entry.map(download).transpose()) {
                Ok(None) => {}
                Err(failure) if failure.fault == Fault::Check => {
                    rejection = rejection.or(Some(failure))
                }
                other => return other,
            }
        }
        rejection.map_or(Ok(None), Err)
    }

    fn download(
        &self,
        session: &Session,
        label: &str,
        store: &Store,
        entry: Entry,
        kind: Kind,
        record: Option<&ChecksumRecord>,
    ) -> Result<Fetched> {
        let rejected = |failure: Failure| {
            Failure::check(format!("the copy in store {store} is rejected: {failure}"))
        };
        let mut statement = Statement::parse(&entry.statement).map_err(rejected)?;
        self.check_claim(session, &statement).map_err(rejected)?;
        check_trust(session, &entry, &statement, record).map_err(rejected)?;
        // Checksums vouch for the bytes, and not for what else the statement says that they are.
        if let (Self::Revision(revision), Some(engine)) = (self, &statement.engine)
            && engine.lineage.rev() != Some(revision.rev.as_str())
            && !session.is_trusted(&entry.statement, &entry.signatures)?
        {
            return Err(rejected(Failure::check(format!(
                "no trusted key says that it is {engine}; push it again, signed"
            ))));
        }

        session.step(label, &format!("fetching from {store}"));
        let scratch = session.cache()?.scratch()?;
        let folder = Output::files_folder(&scratch);
        for file in &mut statement.files {
            let blob = entry.blobs.iter().find(|blob| blob.sha256 == file.sha256);
            let blob = blob.ok_or_else(|| {
                rejected(Failure::check(format!(
                    "it lacks {}; push it again",
                    file.path
                )))
            })?;
            let fetched = store.fetch_blob(blob, &folder.join(file.path.as_path()));
            fetched.map_err(|failure| match failure.fault {
                Fault::Check => failure.about(format!("{} is rejected", file.path)),
                _ => failure,
            })?;
            file.bytes = Some(blob.bytes);
        }
        if kind == Kind::Engine {
            check_files(session, &folder, &statement.files).map_err(rejected)?;
        }
        let output = Output::checked(scratch, statement.files.clone());
        Ok(Fetched {
            output,
            entry,
            statement,
        })
    }

    /// A signature covers the statement and not its key, so the statement itself must name the thing.
    fn check_claim(&self, session: &Session, statement: &Statement) -> Result<()> {
        let platform = session.workspace.settings.platform.to_string();
        let is_meant = match self {
            Self::Recipe { input_key, .. } => statement.input_key == *input_key,
            Self::Revision(revision) => statement
                .engine
                .as_ref()
                .is_some_and(|engine| revision.is_met_by(engine)),
        };
        if is_meant && statement.platform == platform {
            return Ok(());
        }
        let what = statement
            .engine
            .as_ref()
            .map_or_else(|| statement.name.clone(), ToString::to_string);
        Err(Failure::check(format!(
            "its provenance is for another build, {what} on {}; remove it from the store",
            statement.platform
        )))
    }
}

fn check_trust(
    session: &Session,
    entry: &Entry,
    statement: &Statement,
    record: Option<&ChecksumRecord>,
) -> Result<()> {
    if let Some(record) = record {
        if drift::same_files(&record.files, &statement.files) {
            return Ok(());
        }
        return Err(Failure::check(
            "its digests are not those in checksums/; push a good copy with --replace",
        ));
    }
    if session.is_trusted(&entry.statement, &entry.signatures)? {
        return Ok(());
    }
    let signers = entry
        .signatures
        .iter()
        .filter_map(|text| etalon_store::signer_id(text))
        .join(", ");
    Err(Failure::check(if signers.is_empty() {
        "it is not in checksums/, and is not signed; have it pushed again with --sign".to_owned()
    } else {
        format!(
            "it is not in checksums/, and has no good signature by a trusted key, only one that \
             names key {}; if you trust that key, add it to `trusted_keys` in etalon.yaml",
            signers
        )
    }))
}

/// Writes the file with this digest from any store that has it, and gives whether one did.
pub(crate) fn fetch_file(session: &Session, file: &FileDigest, destination: &Path) -> Result<bool> {
    for store in session.stores()? {
        match store.fetch_by_digest(file.sha256, destination) {
            Ok(true) => return Ok(true),
            Ok(false) => {}
            Err(failure) => {
                session.workspace.interrupt.check()?;
                session.warn_once(&failure.message);
            }
        }
    }
    Ok(false)
}
