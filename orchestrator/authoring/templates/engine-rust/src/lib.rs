//! Your runtime as an Etalon engine. Add its crate with `cargo add`, and replace each TODO.

use etalon_engine_abi::{Binary, Engine, Error, Guest, Result, Timer};

etalon_engine_abi::export_engine!(Adapter);

struct Adapter {
    /// Have the imports `bench.start` and `bench.end` call its `start` and `end`.
    _execution: Timer,
}

impl Engine for Adapter {
    const NAME: &'static str = "adapter";
    type Module = (); // TODO: the runtime's types.
    type Instance = ();

    fn new(flags: &[&str], execution: Timer) -> Result<Self> {
        if !flags.is_empty() {
            return Err(Error::new("this engine takes no flags; remove them"));
        }
        Ok(Self {
            _execution: execution,
        })
    }

    fn compile(&self, _binary: Binary<'_>, timer: Timer) -> Result<Self::Module> {
        // TODO: compile every function.
        timer.time(|| Err(Error::new("write `compile` in src/lib.rs")))
    }

    fn instantiate(
        &self,
        _module: &Self::Module,
        _guest: Guest<'_>,
        timer: Timer,
    ) -> Result<Self::Instance> {
        // TODO: give WASI the guest's files before the timer starts, and then make an instance.
        timer.time(|| Err(Error::new("write `instantiate` in src/lib.rs")))
    }

    fn execute(&self, _instance: Self::Instance) -> Result<i32> {
        // TODO: call `_start`, and return the status that it gives to `proc_exit`, or else 0.
        Err(Error::new("write `execute` in src/lib.rs"))
    }

    fn code_size(&self, _module: &Self::Module) -> Option<usize> {
        None
    }
}
