//! For those who write benchmarks or adapters: skeletons, checks, and the recording of expected output.

mod engine_check;
mod expected;
mod probes;
mod scaffold;
mod validate;

pub use engine_check::{EngineCheck, check_engines};
pub use expected::record_expected_output;
pub use scaffold::{NewRecipe, write_benchmark, write_engine};
pub use validate::{Validation, validate};
