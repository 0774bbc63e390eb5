use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::{Failure, Fault, IoContext, Result};

/// Set when the user asks to stop. Whatever waits or loops looks at it.
#[derive(Clone, Default)]
pub struct Interrupt {
    flag: Arc<AtomicBool>,
    is_fatal: Arc<AtomicBool>,
}

impl Interrupt {
    /// How long a wait may go without looking.
    pub const POLL: Duration = Duration::from_millis(25);

    pub fn flag(&self) -> &Arc<AtomicBool> {
        &self.flag
    }

    /// Whether a signal may end the process on the spot, since it has nothing to tidy up.
    pub fn is_fatal(&self) -> &Arc<AtomicBool> {
        &self.is_fatal
    }

    /// Keeps a signal from ending the process during `work`, and fails afterwards if one came.
    pub(crate) fn deferring<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let was_fatal = self.is_fatal.swap(false, Ordering::SeqCst);
        let outcome = work();
        self.is_fatal.fetch_or(was_fatal, Ordering::SeqCst);
        self.check().and(outcome)
    }

    pub fn check(&self) -> Result<()> {
        if self.flag.load(Ordering::Relaxed) {
            return Err(Failure::new(Fault::Interrupted, "interrupted"));
        }
        Ok(())
    }

    /// Sleeps, and fails as soon as the user asks to stop.
    pub fn sleep(&self, length: Duration) -> Result<()> {
        let start = Instant::now();
        while let Some(left) = length.checked_sub(start.elapsed()) {
            self.check()?;
            std::thread::sleep(left.min(Self::POLL));
        }
        Ok(())
    }

    /// Takes a file lock, calling `on_wait` once if another process holds it.
    pub fn wait_for_lock(
        &self,
        file: &File,
        path: &Path,
        try_lock: fn(&File) -> Result<(), TryLockError>,
        on_wait: &mut Option<impl FnOnce()>,
    ) -> Result<()> {
        loop {
            match try_lock(file) {
                Ok(()) => return Ok(()),
                Err(TryLockError::Error(error)) => return Err(error).writing(path),
                Err(TryLockError::WouldBlock) => {}
            }
            if let Some(on_wait) = on_wait.take() {
                on_wait();
            }
            self.sleep(4 * Self::POLL)?;
        }
    }
}
