//! Puts artifacts in stores, under every key that they may be asked for by.

use std::path::{Path, PathBuf};
use std::{env, fs};

use etalon_model::Fault;
use etalon_store::{Blob, Entry, Key, SigningKey, Store};
use etalon_workspace::{Failure, FileDigest, IoContext, Kind, Result};
use serde::Serialize;

use super::{input_id, key};
use crate::engine::{Identity, check_files, held};
use crate::image::{self, BaseImage};
use crate::provenance::Statement;
use crate::{Artifact, Goal, LoadedImage, Session, drift};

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
    /// For the stores of the command line, or else the first of the settings'. It is made before
    /// anything is built, so that a bad key or a missing store costs no time.
    pub fn new(session: &'a Session, key: Option<&Path>, replace: bool) -> Result<Self> {
        let all = session.stores()?.reachable(session);
        if all.is_empty() {
            return Err(Failure::input(
                "there is no store to push to; give one with --store, and drop --offline",
            ));
        }
        Ok(Self {
            session,
            stores: if session.named_stores.is_empty() {
                &all[..1]
            } else {
                all
            },
            signer: key
                .map(|path| SigningKey::load(path, key_password()?.as_deref()))
                .transpose()?,
            replace,
        })
    }

    /// Refuses what could never be pushed.
    pub fn accept(&self, goal: &Goal) -> Result<()> {
        match goal {
            Goal::Checkout(_) => Err(Failure::input(format!(
                "{goal} is a working tree, whose build is not hermetic and cannot be pushed; commit \
                 it, and push `NAME@COMMIT --repo PATH`"
            ))),
            _ => Ok(()),
        }
    }

    pub fn push(&self, goal: &Goal, artifact: &Artifact) -> Result<Vec<Pushed>> {
        self.accept(goal)?;
        let text = artifact.statement()?;
        let statement = Statement::parse(&text)?;
        if goal.kind() == Kind::Engine {
            check_files(
                &artifact.folder(),
                &artifact.files,
                &self.session.workspace.settings.platform,
            )?;
        }
        let fetched = held::signatures(artifact);
        if self.signer.is_some()
            && fetched.is_some()
            && !self
                .session
                .stores()?
                .is_trusted(&text, fetched.as_deref().unwrap_or_default())
        {
            return Err(Failure::check(
                "it was fetched on its checksums, so nobody vouches for its provenance; to sign it, \
                 build it here with `etalon build --update-checksums`",
            ));
        }
        let own = matches!(goal, Goal::Recipe(_)).then(|| input_id(statement.input_key));
        let ids = own
            .into_iter()
            .chain(statement.engine.iter().flat_map(Identity::store_ids));
        let keys = Vec::from_iter(ids.map(|id| key(self.session, goal.kind(), goal.name(), &id)));
        self.send(
            &goal.to_string(),
            &keys,
            (text, fetched.unwrap_or_default()),
            &artifact.folder(),
            &artifact.files,
        )
    }

    pub fn push_image(&self, loaded: &LoadedImage) -> Result<Vec<Pushed>> {
        let (session, base) = (self.session, BaseImage::of(self.session)?);
        let exported = base.export(session, &loaded.layers)?;
        let statement = fs::read_to_string(&loaded.provenance).reading(&loaded.provenance)?;
        let keys = [key(session, Kind::Image, image::NAME, &input_id(base.key))];
        self.send(
            image::LABEL,
            &keys,
            (statement, Vec::new()),
            exported.path(),
            &loaded.layers,
        )
    }

    /// The first key is the artifact's own. The others are shorter ways to it, and may be taken.
    fn send(
        &self,
        label: &str,
        keys: &[Key],
        (statement, mut signatures): (String, Vec<String>),
        folder: &Path,
        files: &[FileDigest],
    ) -> Result<Vec<Pushed>> {
        let paths = Vec::from_iter(files.iter().map(|file| folder.join(file.path.as_path())));
        let blob = |(file, path): (&FileDigest, &PathBuf)| {
            Ok(Blob {
                sha256: file.sha256,
                bytes: path.metadata().reading(path)?.len(),
            })
        };
        signatures.extend(
            self.signer
                .as_ref()
                .map(|signer| signer.sign(&statement))
                .transpose()?,
        );
        let entry = Entry {
            signatures,
            blobs: files.iter().zip(&paths).map(blob).collect::<Result<_>>()?,
            statement,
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
        let ours = Statement::parse(&entry.statement)?;
        let is_alike = |theirs: &Entry| {
            Statement::parse(&theirs.statement).is_ok_and(|theirs| {
                theirs.engine == ours.engine && drift::same_files(&theirs.files, &ours.files)
            })
        };
        match store.push(key, entry, paths, self.replace) {
            Err(failure) if failure.message.contains("another statement") => {
                match store.entry(key)?.filter(is_alike) {
                    Some(_) if self.signer.is_none() => Ok(false),
                    _ => Err(Failure::new(
                        failure.fault,
                        format!("{failure} (--replace)"),
                    )),
                }
            }
            pushed => Ok(pushed? == etalon_store::Pushed::New),
        }
    }
}
