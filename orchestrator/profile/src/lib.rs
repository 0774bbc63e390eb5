//! Where a phase spends its time.
//!
//! ```text
//! perf events -> unwound stacks -> named functions -> Profile -> a difference, a disassembly, or another tool's file
//! Callgrind's dumps ------------/
//! ```

mod align;
mod callgrind;
mod code;
mod difference;
mod disassembly;
mod export;
mod objects;
mod perf_map;
#[cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
mod sampler;
#[cfg(not(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
#[path = "sampler/unsupported.rs"]
mod sampler;
mod space;
mod stack_counts;

pub use align::align;
pub use callgrind::read_dumps;
pub use code::{CodeSource, add_code, generated_code};
pub use difference::{Change, Difference, SizeChange};
pub use disassembly::{Instruction, disassemble};
pub use export::{firefox, flame_graph, folded, speedscope};
pub use objects::Objects;
pub use perf_map::perf_map_path;
pub use sampler::{Sampler, sampling_access};
pub use space::ProfiledProcess;
pub use stack_counts::{StackCounts, assemble};

/// What this process may sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Whole,
    /// Time in the kernel goes unseen.
    UserSpace,
}
