use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::path::Path;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// What is to blame for an error. The binary turns this into its exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// A check failed: drift, wrong output, a failed build or benchmark.
    Check,
    /// The arguments or an input file are wrong.
    Input,
    /// The machine lacks something.
    Environment,
    /// The user asked to stop.
    Interrupted,
}

impl Fault {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Check => 1,
            Self::Input => 2,
            Self::Environment => 3,
            Self::Interrupted => 130,
        }
    }
}

/// An error for the user. Its message names the thing, the cause and the next step.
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
    /// Blames the input, since the user gave us the file.
    fn reading(self, path: &Path) -> Result<T>;
    /// Blames the machine, since we keep the file or folder.
    fn writing(self, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn reading(self, path: &Path) -> Result<T> {
        self.map_err(|error| Failure::input(format!("cannot read {}: {error}", path.display())))
    }

    fn writing(self, path: &Path) -> Result<T> {
        self.map_err(|error| {
            let next = if is_disk_full(&error) {
                "free some space, with `etalon clean` for one"
            } else {
                "check that the folder exists and that you may write to it"
            };
            Failure::environment(format!("cannot write {}: {error}; {next}", path.display()))
        })
    }
}

pub fn is_disk_full(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded
    )
}
