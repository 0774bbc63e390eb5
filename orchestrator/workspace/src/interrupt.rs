use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use etalon_model::Fault;

use crate::{Failure, IoContext, Result};

/// Set when the user asks to stop. Whatever waits or loops looks at it.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// How long a wait may go without looking.
    pub const POLL: Duration = Duration::from_millis(25);

    pub fn flag(&self) -> &Arc<AtomicBool> {
        &self.0
    }

    pub fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) {
            return Err(Failure::new(Fault::Interrupted, "interrupted"));
        }
        Ok(())
    }

    /// Takes a file lock, calling `on_wait` once if another process holds it.
    pub(crate) fn wait_for_lock(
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
            self.check()?;
            std::thread::sleep(4 * Self::POLL);
        }
    }
}
