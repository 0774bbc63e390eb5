//! The history, its triage and its server.

pub(crate) mod browser;
mod github;
mod mailing;
mod pages;
pub(crate) mod pull_requests;
