//! Engines by `name@rev`, and stores.

mod checkouts;
mod libraries;
mod names;
mod releases;
