//! Engines by `name@rev`, and stores.

mod checkouts;
mod fetching;
mod libraries;
mod names;
mod releases;
