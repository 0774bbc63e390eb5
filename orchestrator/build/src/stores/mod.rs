//! The user's stores, and the keys whose word they take.

use std::num::NonZeroUsize;

use etalon_model::Digest;
use etalon_store::{Key, Store, TrustedKey};
use etalon_workspace::{Kind, Result, Workspace};

use crate::{Reach, Session};

pub(crate) mod fetch;
mod push;

pub use push::{Publisher, Pushed, key_password};

pub(crate) const REQUESTS_AT_ONCE: NonZeroUsize = NonZeroUsize::new(8).unwrap();

pub(crate) struct Stores {
    all: Vec<Store>,
    keys: Vec<TrustedKey>,
}

impl Stores {
    /// `named` are the stores of the command line, which take the place of the settings'.
    pub(crate) fn open(workspace: &Workspace, named: &[String]) -> Result<Self> {
        let settings = &workspace.settings;
        let addresses = if named.is_empty() {
            &settings.stores
        } else {
            named
        };
        let all = addresses
            .iter()
            .map(|address| Store::open(address, &workspace.interrupt));
        let keys = settings
            .trusted_keys
            .iter()
            .map(|key| TrustedKey::parse(key, &settings.folder));
        Ok(Self {
            all: all.collect::<Result<_>>()?,
            keys: keys.collect::<Result<_>>()?,
        })
    }

    pub(crate) fn reachable(&self, session: &Session) -> &[Store] {
        if session.reach == Reach::Cache {
            &[]
        } else {
            &self.all
        }
    }

    pub(crate) fn is_trusted(&self, statement: &str, signatures: &[String]) -> bool {
        let has_signed = |key: &TrustedKey| {
            signatures
                .iter()
                .any(|signature| key.has_signed(statement, signature))
        };
        self.keys.iter().any(has_signed)
    }
}

fn key(session: &Session, kind: Kind, name: &str, id: &str) -> Key {
    // A benchmark's name may hold letters that a key may not.
    let name = if name.is_ascii() {
        name.to_owned()
    } else {
        Digest::of(name).short()
    };
    Key {
        platform: session.workspace.settings.platform.to_string(),
        kind: kind.folder().into(),
        name,
        id: id.into(),
    }
}

/// The id of what a recipe builds from exactly these inputs.
fn input_id(input_key: Digest) -> String {
    format!("inputs-{input_key}")
}

pub(crate) fn engine_keys(
    session: &Session,
    store: &Store,
    name: Option<&str>,
) -> Result<Vec<Key>> {
    let is_wanted =
        |own: &Key| *own == key(session, Kind::Engine, name.unwrap_or(&own.name), &own.id);
    Ok(store.list()?.into_iter().filter(is_wanted).collect())
}

/// What the stores that answer have of this engine.
pub(crate) fn engine_ids(session: &Session, name: &str) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    for store in session.stores()?.reachable(session) {
        match engine_keys(session, store, Some(name)) {
            Ok(keys) => ids.extend(keys.into_iter().map(|key| key.id)),
            Err(failure) => {
                session.workspace.interrupt.check()?;
                session.warn(&failure.message);
            }
        }
    }
    Ok(ids)
}
