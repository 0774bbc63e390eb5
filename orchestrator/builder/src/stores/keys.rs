//! The keys under which a store holds artifacts.

use etalon_model::Digest;
use etalon_store::{Key, Store};
use etalon_support::Result;
use etalon_workspace::Kind;

use crate::Session;

pub(super) fn key(session: &Session, kind: Kind, name: &str, id: &str) -> Key {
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
pub(super) fn input_id(input_key: Digest) -> String {
    format!("inputs-{input_key}")
}

pub(crate) fn engine_keys(
    session: &Session,
    store: &Store,
    name: Option<&str>,
) -> Result<Vec<Key>> {
    let is_wanted = |listed: &Key| {
        let name = name.unwrap_or(&listed.name);
        *listed == key(session, Kind::Engine, name, &listed.id)
    };
    Ok(store.list()?.into_iter().filter(is_wanted).collect())
}

/// The ids of this engine's builds in every store that answers.
pub(crate) fn engine_ids(session: &Session, name: &str) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    for store in session.stores()? {
        match engine_keys(session, store, Some(name)) {
            Ok(keys) => ids.extend(keys.into_iter().map(|key| key.id)),
            Err(failure) => {
                session.workspace.interrupt.check()?;
                session.warn_once(&failure.message);
            }
        }
    }
    Ok(ids)
}
