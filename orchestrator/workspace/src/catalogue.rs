use std::fs;
use std::path::PathBuf;

use etalon_model::Digest;
use etalon_support::{Result, write_atomically};

use crate::{Cache, CacheKind};

/// The recipes, suites and checksums that a binary carries, by their path in a workspace.
#[derive(Clone, Copy)]
pub struct Catalogue(pub &'static [(&'static str, &'static [u8])]);

impl Catalogue {
    /// Lays the files out in the cache as a workspace, mending any that were altered.
    pub(crate) fn unpack(self, cache: &Cache) -> Result<PathBuf> {
        let listing: String = self
            .0
            .iter()
            .map(|(path, bytes)| format!("{} {path}\n", Digest::of(bytes)))
            .collect();
        let name = Digest::of(listing).short();
        let _alone = cache.lock(&format!("catalogue-{name}"), || {})?;
        let root = cache.claim(CacheKind::Catalogues, &name)?;
        for (path, bytes) in self.0 {
            let path = root.join(path);
            if !fs::read(&path).is_ok_and(|found| found == *bytes) {
                write_atomically(&path, bytes)?;
            }
        }
        Ok(root)
    }
}
