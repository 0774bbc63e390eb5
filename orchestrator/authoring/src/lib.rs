//! For those who write benchmarks: a skeleton, checks, and the recording of expected output.

mod expected;
mod scaffold;
mod validate;

pub use expected::record_expected_output;
pub use scaffold::{NewBenchmark, write_benchmark};
pub use validate::{Validation, validate};
