//! The binary as its users meet it, with the real Docker Engine and real engines.

mod diffing;
mod measuring;
mod support;
