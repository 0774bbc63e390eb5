//! The history, its triage and its server.

mod api;
mod blaming;
mod comparing;
mod conditions;
mod database;
mod detecting;
mod failing;
mod importing;
mod logins;
mod options;
mod ordering;
mod references;
mod trends;
mod triaging;
