//! The history, its triage and its server.

mod api;
mod conditions;
mod database;
mod detecting;
mod importing;
mod logins;
mod options;
mod ordering;
mod triaging;
