//! `verify`, and provenance.

mod scope;
mod statuses;
mod vary;
