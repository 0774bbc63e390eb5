use std::time::{Duration, Instant};

use etalon_workspace::{Failure, Interrupt, Result};

const BACKOFF: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(600)];

/// The outcome of one try.
pub(crate) type Attempt<T> = Result<T, Setback>;

pub(crate) enum Setback {
    /// Another try may succeed.
    Passing {
        cause: String,
        next: &'static str,
    },
    Final(Failure),
}

impl From<Failure> for Setback {
    fn from(failure: Failure) -> Self {
        Self::Final(failure)
    }
}

pub(crate) fn retry<T>(
    interrupt: &Interrupt,
    mut attempt: impl FnMut() -> Attempt<T>,
) -> Result<T> {
    let mut backoff = BACKOFF.into_iter();
    loop {
        interrupt.check()?;
        match (attempt(), backoff.next()) {
            (Ok(value), _) => return Ok(value),
            (Err(Setback::Final(failure)), _) => return Err(failure),
            (Err(Setback::Passing { .. }), Some(length)) => pause(interrupt, length)?,
            (Err(Setback::Passing { cause, next }), None) => {
                let tries = BACKOFF.len() + 1;
                let message = format!("{cause} (tried {tries} times); {next}");
                return Err(Failure::environment(message));
            }
        }
    }
}

pub(crate) fn pause(interrupt: &Interrupt, length: Duration) -> Result<()> {
    let start = Instant::now();
    while let Some(left) = length.checked_sub(start.elapsed()) {
        interrupt.check()?;
        std::thread::sleep(left.min(Interrupt::POLL));
    }
    Ok(())
}
