use std::path::PathBuf;

use etalon_model::Digest;
use etalon_support::{Attempt, Result};

use crate::download::Download;
use crate::{Entry, Key, PushError, Pushed};

/// One kind of store. Keys arrive checked, and errors leave without the store's name.
pub(crate) trait Backend: Send + Sync {
    fn entry(&self, key: &Key) -> Attempt<Option<Entry>>;

    fn blob(&self, sha256: Digest) -> Attempt<Option<Download<'_>>>;

    /// Lists the keys in any order.
    fn list(&self) -> Result<Vec<Key>>;

    /// Fails for a store that is read-only.
    fn writer(&self) -> Result<&dyn Writer>;
}

pub(crate) trait Writer {
    /// `files` are known to hold the entry's blobs.
    fn push(
        &self,
        key: &Key,
        entry: &Entry,
        files: &[PathBuf],
        replace: bool,
    ) -> Result<Pushed, PushError>;
}
