use axum::Extension;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use etalon_support::{Failure, Fault};

/// A refusal. It leaves as plain text, as axum's do, and `guard` makes a page or JSON of both.
#[derive(Debug)]
pub(crate) struct Problem(pub(crate) StatusCode, pub(crate) String);

/// Marks a response whose message is from a `Problem`, and not from axum.
#[derive(Clone)]
pub(crate) struct Explained;

impl Problem {
    pub(crate) fn forbidden(message: impl Into<String>) -> Self {
        Self(StatusCode::FORBIDDEN, message.into())
    }

    pub(crate) fn unauthorised(message: impl Into<String>) -> Self {
        Self(StatusCode::UNAUTHORIZED, message.into())
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        let status = match failure.fault {
            Fault::Input | Fault::Check => StatusCode::BAD_REQUEST,
            Fault::Environment | Fault::Interrupted => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self(status, failure.message)
    }
}

impl From<etalon_history::Error> for Problem {
    fn from(error: etalon_history::Error) -> Self {
        match error {
            etalon_history::Error::Missing(message) => Self(StatusCode::NOT_FOUND, message),
            other => Failure::from(other).into(),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.0, Extension(Explained), self.1).into_response()
    }
}
