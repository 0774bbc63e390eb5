use std::fs::{File, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::{Interrupt, IoContext, Result};

/// Keeps builds and measurements apart, across all users and workspaces of a machine.
pub struct HostLock {
    path: PathBuf,
    interrupt: Interrupt,
}

/// Holds the lock until it is dropped, or the process dies.
#[must_use]
pub struct HostGuard {
    _file: File,
}

impl HostLock {
    pub fn new(path: &Path, interrupt: &Interrupt) -> Self {
        Self {
            path: path.to_owned(),
            interrupt: interrupt.clone(),
        }
    }

    /// Waits until nothing else builds or measures.
    pub fn measuring(&self, on_wait: impl FnOnce()) -> Result<HostGuard> {
        self.acquire(File::try_lock, on_wait)
    }

    /// Waits until nothing measures. Builds run beside each other.
    pub fn building(&self, on_wait: impl FnOnce()) -> Result<HostGuard> {
        self.acquire(File::try_lock_shared, on_wait)
    }

    /// The whole machine, if nothing builds or measures right now.
    pub fn if_idle(&self) -> Result<Option<HostGuard>> {
        let file = open(&self.path)?;
        Ok(file.try_lock().is_ok().then_some(HostGuard { _file: file }))
    }

    fn acquire(
        &self,
        try_lock: fn(&File) -> Result<(), std::fs::TryLockError>,
        on_wait: impl FnOnce(),
    ) -> Result<HostGuard> {
        let on_wait = &mut Some(on_wait);
        // Everyone passes through the queue, so that overlapping builds cannot starve a run.
        let queue_path = self.path.with_added_extension("queue");
        let queue = open(&queue_path)?;
        let interrupt = &self.interrupt;
        interrupt.wait_for_lock(&queue, &queue_path, File::try_lock, on_wait)?;
        let file = open(&self.path)?;
        interrupt.wait_for_lock(&file, &self.path, try_lock, on_wait)?;
        Ok(HostGuard { _file: file })
    }
}

/// Locking needs no write access, so another user's file serves.
fn open(path: &Path) -> Result<File> {
    match File::create_new(path) {
        Ok(file) => file
            .set_permissions(Permissions::from_mode(0o644))
            .map(|()| file),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => File::open(path),
        Err(error) => Err(error),
    }
    .writing(path)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering;

    use crate::Fault;

    use super::*;

    #[test]
    fn builds_share_the_host_and_a_run_has_it_alone() {
        let folder = tempfile::tempdir().unwrap();
        let interrupt = Interrupt::default();
        let lock = HostLock::new(&folder.path().join("lock"), &interrupt);
        let give_up = || interrupt.flag().store(true, Ordering::Relaxed);
        let waited = |result: Result<HostGuard>| result.err().map(|failure| failure.fault);

        let builds = (
            lock.building(give_up).unwrap(),
            lock.building(give_up).unwrap(),
        );
        assert!(lock.if_idle().unwrap().is_none());
        assert_eq!(waited(lock.measuring(give_up)), Some(Fault::Interrupted));
        drop(builds);

        let _run = lock.measuring(give_up).unwrap();
        assert_eq!(waited(lock.building(give_up)), Some(Fault::Interrupted));
        assert_eq!(waited(lock.measuring(give_up)), Some(Fault::Interrupted));
    }
}
