//! `etalon serve`, and its client.
//!
//! Requests only read and write the database. Four threads do the rest from what they find there,
//! so a restart loses nothing: detection, mail, jobs, and the comments on pull requests.

pub mod accounts;
mod answer;
mod api;
mod app;
mod background;
mod client;
mod graph;
mod guard;
mod http;
mod jobs;
mod mail;
mod pages;
mod problem;
mod serving;
mod task;
mod templates;
mod throttle;

pub use app::Secrets;
pub use client::Remote;
pub use serving::{ServeRequest, serve};
pub use task::perform_task;
