//! What an adapter implements.

use crate::{Error, Guest, Result, Timer};

/// A WebAssembly runtime, seen as the three measured phases.
///
/// Earlier modules and instances are dropped before a phase is entered, so an
/// adapter only has to keep its own preparation outside [`Timer::time`].
pub trait Engine: Sized {
    /// Starts every message that the library prints.
    const NAME: &'static str;

    type Module;
    type Instance;

    /// Rejects bad flags here, so that they fail before anything is measured.
    /// Every call of `bench.start` or `bench.end` must reach `execution`, even
    /// a misplaced one: judging them is the host's job.
    fn new(flags: &[&str], execution: Timer) -> Result<Self>;

    fn compile(&self, binary: Binary<'_>, timer: Timer) -> Result<Self::Module>;

    fn instantiate(
        &self,
        module: &Self::Module,
        guest: Guest<'_>,
        timer: Timer,
    ) -> Result<Self::Instance>;

    /// Runs the guest's entry point and returns its exit status.
    fn execute(&self, instance: Self::Instance) -> Result<i32>;

    /// Bytes of executable code, or `None` if the runtime cannot tell.
    fn code_size(&self, module: &Self::Module) -> Option<usize>;
}

/// Bytes that start like a WebAssembly binary.
#[derive(Clone, Copy, Debug)]
pub struct Binary<'a> {
    pub kind: Kind,
    pub bytes: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Module,
    Component,
}

impl<'a> Binary<'a> {
    /// Reads the preamble: the magic number, a 16-bit version, a 16-bit layer.
    pub(crate) fn recognise(bytes: &'a [u8]) -> Result<Self> {
        let kind = match bytes {
            [0, b'a', b's', b'm', _, _, 0, 0, ..] => Kind::Module,
            [0, b'a', b's', b'm', _, _, 1, 0, ..] => Kind::Component,
            _ => {
                return Err(Error::new(
                    "the benchmark is not a WebAssembly binary; pass a compiled `.wasm` file",
                ));
            }
        };
        Ok(Self { kind, bytes })
    }
}
