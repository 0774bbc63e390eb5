use std::fmt::Display;
use std::io;
use std::path::Path;

use etalon_model::Fault;

use crate::disk;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// An error on its way to the user: the thing, the cause and the next step, and whose move it is.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub fault: Fault,
    pub message: String,
}

impl Failure {
    pub fn new(fault: Fault, message: impl Display) -> Self {
        let message = message.to_string();
        Self { fault, message }
    }

    pub fn check(message: impl Display) -> Self {
        Self::new(Fault::Check, message)
    }

    pub fn input(message: impl Display) -> Self {
        Self::new(Fault::Input, message)
    }

    pub fn environment(message: impl Display) -> Self {
        Self::new(Fault::Environment, message)
    }

    /// Puts the thing concerned in front of the message.
    pub fn about(self, thing: impl Display) -> Self {
        Self::new(self.fault, format!("{thing}: {}", self.message))
    }
}

/// Names the file in an I/O error.
pub trait IoContext<T> {
    /// For a file that the user gave us.
    fn reading(self, path: &Path) -> Result<T>;
    /// For a file or folder that we keep.
    fn writing(self, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn reading(self, path: &Path) -> Result<T> {
        self.map_err(|error| Failure::input(format!("cannot read {}: {error}", path.display())))
    }

    fn writing(self, path: &Path) -> Result<T> {
        self.map_err(|error| {
            let next = if disk::is_full(&error) {
                "free some space, with `etalon clean` for one"
            } else {
                "check that the folder exists and that you may write to it"
            };
            Failure::environment(format!("cannot write {}: {error}; {next}", path.display()))
        })
    }
}
