//! From "it got slower" to the commit: a gate that catches a change, and a search that finds its cause.

pub mod bisect;
pub mod gate;
