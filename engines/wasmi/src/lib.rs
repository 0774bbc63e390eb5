//! Wasmi as an Etalon engine, for WASI 0.1 modules.

mod flags;
mod host;

use etalon_engine_abi::{Binary, Context, Engine, Error, Guest, Kind, Result, Timer};
use wasmi::{Instance, Linker, Module, Store};

use crate::flags::Flags;
use crate::host::Host;

etalon_engine_abi::export_engine!(Wasmi);

struct Wasmi {
    flags: Flags,
    execution: Timer,
}

struct Compiled {
    module: Module,
    linker: Linker<Host>,
}

impl Engine for Wasmi {
    const NAME: &'static str = "wasmi";
    type Module = Compiled;
    type Instance = (Store<Host>, Instance);

    fn new(flags: &[&str], execution: Timer) -> Result<Self> {
        let flags = Flags::parse(flags)?;
        Ok(Self { flags, execution })
    }

    fn compile(&self, binary: Binary<'_>, timer: Timer) -> Result<Compiled> {
        if binary.kind == Kind::Component {
            return Err(Error::new(
                "the benchmark is a component, and Wasmi runs only core modules; use Wasmtime",
            ));
        }
        // A Wasmi engine frees translated code only when it is itself dropped,
        // so each module gets its own.
        let engine = wasmi::Engine::new(&self.flags.config());
        let linker = host::linker(&engine, self.execution)?;
        let module = timer
            .time(|| Module::new(&engine, binary.bytes))
            .context("cannot compile the benchmark")?;
        Ok(Compiled { module, linker })
    }

    fn instantiate(
        &self,
        Compiled { module, linker }: &Compiled,
        guest: Guest<'_>,
        timer: Timer,
    ) -> Result<Self::Instance> {
        let host = host::new(guest)?;
        timer
            .time(|| {
                let mut store = Store::new(module.engine(), host);
                if let Some(fuel) = self.flags.fuel {
                    store.set_fuel(fuel)?;
                }
                let instance = linker.instantiate_and_start(&mut store, module)?;
                Ok::<_, wasmi::Error>((store, instance))
            })
            .context("cannot instantiate the benchmark")
    }

    fn execute(&self, (mut store, instance): Self::Instance) -> Result<i32> {
        let start = instance
            .get_typed_func::<(), ()>(&store, "_start")
            .context("the benchmark must export a `_start` function")?;
        match start.call(&mut store, ()) {
            Ok(()) => Ok(0),
            Err(error) => error
                .i32_exit_status()
                .ok_or(error)
                .context("the guest trapped"),
        }
    }

    /// Wasmi does not expose the size of its bytecode.
    fn code_size(&self, _: &Compiled) -> Option<usize> {
        None
    }
}
