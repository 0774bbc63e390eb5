//! Repeats an operation that may fail for a passing reason.

use std::time::Duration;

use crate::{Failure, Interrupt, Result};

const USUAL_PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(600)];

/// The outcome of one try.
pub type Attempt<T> = Result<T, AttemptError>;

#[derive(derive_more::From)]
pub enum AttemptError {
    /// Another try may succeed. `next` tells the user what to do if none does.
    Transient {
        cause: String,
        next: String,
    },
    Fatal(Failure),
}

/// Tries up to three times, within a second.
pub fn retry<T>(interrupt: &Interrupt, attempt: impl FnMut() -> Attempt<T>) -> Result<T> {
    retry_after(USUAL_PAUSES, interrupt, attempt)
}

/// Tries once, and again after each of these pauses.
pub fn retry_after<T>(
    pauses: impl IntoIterator<Item = Duration>,
    interrupt: &Interrupt,
    mut attempt: impl FnMut() -> Attempt<T>,
) -> Result<T> {
    let mut pauses = pauses.into_iter();
    let mut tries = 0;
    loop {
        interrupt.check()?;
        tries += 1;
        match (attempt(), pauses.next()) {
            (Ok(value), _) => return Ok(value),
            (Err(AttemptError::Fatal(failure)), _) => return Err(failure),
            (Err(AttemptError::Transient { .. }), Some(pause)) => interrupt.sleep(pause)?,
            (Err(AttemptError::Transient { cause, next }), None) => {
                return Err(Failure::environment(format!(
                    "{cause} (tried {tries} times); {next}"
                )));
            }
        }
    }
}
