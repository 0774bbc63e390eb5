//! Needs Debian's `docker-registry`, `apache2-utils`, `minisign` and `openssl`.

mod concurrency;
mod every_store;
mod logins;
mod registry;
mod signatures;
#[allow(dead_code, reason = "the other tier uses the rest")]
#[path = "../support/mod.rs"]
mod support;
