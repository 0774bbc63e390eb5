//! Jobs that compare a pull request with its base.

mod capture;
mod compare;
mod github;
mod jail;
mod queue;
mod reply;
mod runner;
mod webhook;

pub(crate) use github::GitHub;
pub(crate) use jail::Jail;
pub(crate) use queue::{Job, Request, enqueue, job, list, settings};
pub(crate) use reply::Poster;
pub(crate) use runner::{ParseArguments, Runner};
pub(crate) use webhook::webhook;
