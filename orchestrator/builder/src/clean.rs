//! Finds and removes what Etalon made and can make again.

use std::path::Path;
use std::time::{Duration, SystemTime};

use etalon_support::{HostLock, Result};
use etalon_workspace::CacheKind;
use serde::Serialize;
use strum::VariantArray;
use walkdir::WalkDir;

use crate::{Session, image};

#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
pub enum Clutter {
    Cached(CacheKind),
    #[display("containers")]
    Containers,
    #[display("images")]
    Images,
}

impl Clutter {
    /// Containers come before the images that they hold on to.
    pub fn all() -> impl Iterator<Item = Self> {
        let cached = CacheKind::VARIANTS.iter().copied().map(Self::Cached);
        cached.chain([Self::Containers, Self::Images])
    }
}

#[derive(Clone, Copy)]
pub struct Cleaning {
    pub older_than: Option<Duration>,
    pub dry_run: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    Removed,
    /// A dry run left it.
    Removable,
    InUse,
    Recent,
}

#[derive(Debug, Serialize)]
pub struct Item {
    pub name: String,
    /// Unknown for a container.
    pub bytes: Option<u64>,
    pub fate: Fate,
}

impl Cleaning {
    /// Gives everything of this kind, with what became of it.
    pub fn clean(self, session: &Session, kind: Clutter) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        match kind {
            Clutter::Cached(kind) => {
                let cache = session.cache()?;
                let mut entries = cache.entries(kind)?;
                entries.sort_by(|a, b| a.path.cmp(&b.path));
                for entry in entries {
                    session.workspace.interrupt.check()?;
                    let bytes = Some(size(&entry.path));
                    let is_in_use = cache.is_in_use(&entry.path)?;
                    let fate = self.decide(entry.last_used, is_in_use, || {
                        cache.remove_if_unused(&entry.path)
                    })?;
                    items.push(Item {
                        name: entry.path.display().to_string(),
                        bytes,
                        fate,
                    });
                }
            }
            Clutter::Containers => {
                let daemon = session.daemon()?;
                for container in daemon.leftover_containers()? {
                    let fate = self.decide(container.created, false, || {
                        daemon.remove_container(&container.id).map(|()| true)
                    })?;
                    items.push(Item {
                        name: container.id,
                        bytes: None,
                        fate,
                    });
                }
            }
            Clutter::Images => {
                let daemon = session.daemon()?;
                let workspace = session.workspace;
                // Between two containers, nothing in Docker shows that a build needs its image.
                let idle =
                    HostLock::new(&workspace.settings.host_lock, &workspace.interrupt).if_idle()?;
                for image in daemon.loaded_images(image::REPOSITORY)? {
                    let fate = self.decide(image.loaded, idle.is_none(), || {
                        daemon.remove_image(&image.tag)
                    })?;
                    items.push(Item {
                        name: image.tag,
                        bytes: Some(image.bytes),
                        fate,
                    });
                }
            }
        }
        Ok(items)
    }

    /// Removes an item if it is due. `remove` returns false if the item turns out to be in use.
    fn decide(
        self,
        last_used: SystemTime,
        is_in_use: bool,
        remove: impl FnOnce() -> Result<bool>,
    ) -> Result<Fate> {
        let age = last_used.elapsed().unwrap_or_default();
        Ok(if self.older_than.is_some_and(|least| age < least) {
            Fate::Recent
        } else if is_in_use {
            Fate::InUse
        } else if self.dry_run {
            Fate::Removable
        } else if remove()? {
            Fate::Removed
        } else {
            Fate::InUse
        })
    }
}

fn size(path: &Path) -> u64 {
    let files = WalkDir::new(path)
        .follow_root_links(false)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    files
        .filter_map(|file| Some(file.metadata().ok()?.len()))
        .sum()
}
