use etalon_support::Failure;
use rusqlite::ErrorCode;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// What was asked for by its number or name is not there.
    #[error("{0}")]
    Missing(String),
    #[error("the history's database failed: {0}; {next}", next = advice(.0))]
    Storage(#[from] rusqlite::Error),
    #[error(transparent)]
    Other(#[from] Failure),
}

impl Error {
    pub fn input(message: impl std::fmt::Display) -> Self {
        Failure::input(message).into()
    }
}

/// Some columns hold JSON.
impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        let kind = rusqlite::types::Type::Text;
        rusqlite::Error::FromSqlConversionFailure(0, kind, error.into()).into()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Missing(message) => Self::input(message),
            Error::Storage(_) => Self::environment(error),
            Error::Other(failure) => failure,
        }
    }
}

fn advice(error: &rusqlite::Error) -> &'static str {
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => "free some space, and try again",
        Some(ErrorCode::DatabaseBusy) => "another Etalon is writing, so try again later",
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => {
            "check that you may write to it and to its folder"
        }
        _ => "if it is damaged, put a backup in its place",
    }
}
