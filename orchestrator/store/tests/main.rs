//! Needs Debian's `docker-registry`, `apache2-utils`, `minisign` and `openssl`.

mod addresses;
mod concurrency;
mod every_store;
mod faults;
mod folder;
mod logins;
mod registry;
mod signatures;
mod support;
