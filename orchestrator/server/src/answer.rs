//! A JSON response, with the version of its schema.

use axum::Json;
use etalon_model::{Versioned, versioned};

use crate::problem::Problem;

pub(crate) type Answer<T> = Result<Json<Versioned<T>>, Problem>;

pub(crate) fn answer<T>(body: T) -> Answer<T> {
    Ok(Json(versioned(body)))
}
