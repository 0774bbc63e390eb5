//! Engines by `name@rev`, and stores.

mod adapters;
mod git;
mod names;
mod releases;
mod reuse;
mod stores;
mod trust;
