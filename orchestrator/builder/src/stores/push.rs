//! Puts artifacts in stores, under every key that they may be asked for by.

use std::path::{Path, PathBuf};
use std::{env, fs};

use etalon_store::{Blob, Entry, Key, PushError, SigningKey, Store};
use etalon_support::{Failure, Fault, IoContext, Result};
use etalon_workspace::{FileDigest, Kind};
use serde::Serialize;

use super::keys::{input_id, key};
use crate::engine::{BuiltEngine, cached, check_files};
use crate::image::{self};
use crate::provenance::Statement;
use crate::session::Pushing;
use crate::{Artifact, BuildTarget, LoadedImage, Session, drift};

#[derive(Debug, Serialize)]
pub struct Pushed {
    pub store: String,
    pub key: String,
    /// False if the store had it already.
    pub new: bool,
    pub signed: bool,
}

pub struct Publisher<'a> {
    session: &'a Session<'a>,
    stores: &'a [Store],
    signer: Option<SigningKey>,
    replace: bool,
}

/// The password of a signing key. One that cannot be read must not pass for none at all.
pub fn key_password() -> Result<Option<String>> {
    env::var_os("ETALON_KEY_PASSWORD")
        .map(|password| password.into_string())
        .transpose()
        .map_err(|_| Failure::input("ETALON_KEY_PASSWORD is not UTF-8; choose a password that is"))
}

impl<'a> Publisher<'a> {
    /// Pushes to the stores of the command line, or else to the first in the settings. Make it
    /// before anything is built, so that a bad key or a missing store costs no time.
    pub fn new(session: &'a Session, key: Option<&Path>, replace: bool) -> Result<Self> {
        let all = session.stores()?;
        if all.is_empty() {
            return Err(Failure::input(
                "there is no store to push to; give one with --store, and drop --offline",
            ));
        }
        let stores = if session.named_stores.is_empty() {
            &all[..1]
        } else {
            all
        };
        let signer = key
            .map(|path| SigningKey::load(path, key_password()?.as_deref()))
            .transpose()?;
        session.pushing.get_or_init(|| Pushing {
            key: signer.as_ref().map(SigningKey::public),
            replaced_stores: if replace { stores.len() } else { 0 },
        });
        Ok(Self {
            session,
            stores,
            signer,
            replace,
        })
    }

    /// Refuses what could never be pushed.
    pub fn accept(&self, target: &BuildTarget) -> Result<()> {
        match target {
            BuildTarget::Checkout(_) => Err(Failure::input(format!(
                "{target} is a working tree, whose build is not hermetic and cannot be pushed; commit \
                 it, and push `NAME@COMMIT --repo PATH`"
            ))),
            _ => Ok(()),
        }
    }

    pub fn push(&self, target: &BuildTarget, artifact: &Artifact) -> Result<Vec<Pushed>> {
        self.accept(target)?;
        let text = artifact.statement()?;
        let statement = Statement::parse(&text)?;
        if target.kind() == Kind::Engine {
            check_files(self.session, &artifact.folder(), &artifact.files)?;
        }
        let fetched = cached::signatures(artifact);
        if self.signer.is_some()
            && let Some(signatures) = &fetched
            && !self.session.is_trusted(&text, signatures)?
        {
            return Err(Failure::check(
                "it was fetched on its checksums, so nobody vouches for its provenance; to sign it, \
                 build it here with `etalon build --update-checksums`",
            ));
        }
        let by_inputs =
            matches!(target, BuildTarget::Recipe(_)).then(|| input_id(statement.input_key));
        let ids = by_inputs
            .into_iter()
            .chain(statement.engine.iter().flat_map(BuiltEngine::store_ids));
        let keys: Vec<_> = ids
            .map(|id| key(self.session, target.kind(), target.name(), &id))
            .collect();
        self.send(
            &target.to_string(),
            &keys,
            text,
            fetched.unwrap_or_default(),
            &artifact.folder(),
            &artifact.files,
        )
    }

    pub fn push_image(&self, loaded: &LoadedImage) -> Result<Vec<Pushed>> {
        let session = self.session;
        let base = session.base()?;
        let exported = base.export(session, &loaded.layers)?;
        let statement = fs::read_to_string(&loaded.provenance).reading(&loaded.provenance)?;
        let keys = [key(session, Kind::Image, image::NAME, &input_id(base.key))];
        self.send(
            image::LABEL,
            &keys,
            statement,
            Vec::new(),
            exported.path(),
            &loaded.layers,
        )
    }

    /// The first key must be free or hold this artifact. The rest are aliases, and a conflict under
    /// one of those is only a warning.
    fn send(
        &self,
        label: &str,
        keys: &[Key],
        statement: String,
        mut signatures: Vec<String>,
        folder: &Path,
        files: &[FileDigest],
    ) -> Result<Vec<Pushed>> {
        if let Some(signer) = &self.signer {
            signatures.push(signer.sign(&statement)?);
        }
        let mut paths = Vec::new();
        let mut blobs = Vec::new();
        for file in files {
            let sha256 = file.sha256;
            let path = folder.join(file.path.as_path());
            let bytes = path.metadata().reading(&path)?.len();
            blobs.push(Blob { sha256, bytes });
            paths.push(path);
        }
        let entry = Entry {
            statement,
            signatures,
            blobs,
        };
        let send = |store: &Store| {
            self.session.step(label, &format!("pushing to {store}"));
            let new = self.put(store, &keys[0], &entry, &paths)?;
            for key in &keys[1..] {
                match self.put(store, key, &entry, &paths) {
                    Err(failure) if failure.fault == Fault::Check => {
                        self.session.warn(&failure.message)
                    }
                    other => drop(other?),
                }
            }
            Ok(Pushed {
                store: store.to_string(),
                key: keys[0].to_string(),
                new,
                signed: self.signer.is_some(),
            })
        };
        let pushed = self.stores.iter().map(send).collect();
        self.session.finish(label, &pushed, "pushed");
        pushed
    }

    /// Gives whether the entry is new. The same bytes from another's build are no conflict, though
    /// our signature cannot go on their statement.
    fn put(&self, store: &Store, key: &Key, entry: &Entry, paths: &[PathBuf]) -> Result<bool> {
        let pushing = Statement::parse(&entry.statement)?;
        let is_alike = |stored: &Entry| {
            Statement::parse(&stored.statement).is_ok_and(|stored| {
                stored.engine == pushing.engine && drift::same_files(&stored.files, &pushing.files)
            })
        };
        match store.push(key, entry, paths, self.replace) {
            Err(PushError::Conflict(failure)) => match store.entry(key)?.filter(is_alike) {
                Some(_) if self.signer.is_none() => Ok(false),
                _ => Err(Failure::check(format!("{failure} (--replace)"))),
            },
            pushed => Ok(pushed? == etalon_store::Pushed::New),
        }
    }
}
