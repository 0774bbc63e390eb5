//! The binary as its users meet it, with the real Docker Engine and real engines.

mod building;
mod catalogue;
mod cleaning;
mod diffing;
mod engines;
mod farming;
mod formats;
mod investigating;
mod measuring;
mod packaging;
mod parsers;
mod reporting;
mod support;
mod tracking;
mod verifying;
