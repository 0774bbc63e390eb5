//! `build` and `image`.

mod caching;
mod failures;
mod hermeticity;
mod image;
mod layers;
mod sources;
