//! Sorts the OCI client's errors. Their texts quote URLs and bodies, so none is shown.

use etalon_support::{AttemptError, Failure};
use oci_client::errors::{OciDistributionError as Error, OciErrorCode as Code};
use reqwest::StatusCode;

use crate::network;

pub(super) fn status(error: &Error) -> Option<StatusCode> {
    match error {
        Error::ServerError { code, .. } => StatusCode::from_u16(*code).ok(),
        Error::RequestError(error) => error.status(),
        Error::UnauthorizedError { .. } | Error::AuthenticationFailure(_) => {
            Some(StatusCode::UNAUTHORIZED)
        }
        // The client drops the status of a 4xx answer that has an error code.
        Error::RegistryError { envelope, .. } => {
            Some(match envelope.errors.first().map(|error| &error.code) {
                Some(
                    Code::BlobUnknown | Code::ManifestUnknown | Code::NameUnknown | Code::NotFound,
                ) => StatusCode::NOT_FOUND,
                Some(Code::Denied | Code::Unauthorized) => StatusCode::FORBIDDEN,
                Some(Code::Toomanyrequests) => StatusCode::TOO_MANY_REQUESTS,
                _ => StatusCode::BAD_REQUEST,
            })
        }
        _ => None,
    }
}

pub(super) fn classify(error: &Error, how_to_log_in: &str) -> AttemptError {
    if let Some(status) = status(error) {
        return network::refused(status, how_to_log_in);
    }
    match error {
        Error::RequestError(error) => network::unreachable(error),
        Error::DigestError(_) => {
            Failure::check("the answer does not match its digest; replace it with a new push")
                .into()
        }
        Error::JsonError(_) | Error::ManifestEncodingError(_) => {
            Failure::check("the tag list is malformed; check that this is an OCI registry").into()
        }
        _ => Failure::environment(
            "the answer breaks the OCI distribution protocol; check that this is an OCI registry",
        )
        .into(),
    }
}
