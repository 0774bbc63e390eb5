//! `verify`, and provenance.

mod cost;
mod scope;
mod statuses;
mod vary;
