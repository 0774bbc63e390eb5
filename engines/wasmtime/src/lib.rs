//! Wasmtime as an Etalon engine, for WASI 0.1 modules and WASI 0.2 components.

mod flags;
mod host;

use etalon_engine_abi::{Binary, Context, Engine, Error, Guest, Kind, Result, Timer};
use wasmtime::component::{self, Component};
use wasmtime::{Linker, Module, Store, WasmBacktrace};
use wasmtime_wasi::I32Exit;
use wasmtime_wasi::p2::bindings::sync::Command;

use crate::flags::Flags;
use crate::host::Host;

etalon_engine_abi::export_engine!(Wasmtime);

const EMPTY_MODULE: &[u8] = b"\0asm\x01\0\0\0";

struct Wasmtime {
    engine: wasmtime::Engine,
    module_linker: Linker<Host>,
    component_linker: component::Linker<Host>,
    fuel: Option<u64>,
}

enum Compiled {
    Module(Module),
    Component(Component),
}

enum Instance {
    Module(wasmtime::Instance),
    Component(Command),
}

impl Engine for Wasmtime {
    const NAME: &'static str = "wasmtime";
    type Module = Compiled;
    type Instance = (Store<Host>, Instance);

    fn new(flags: &[&str], execution: Timer) -> Result<Self> {
        let Flags { config, fuel } = Flags::parse(flags)?;
        let unusable = format!("cannot run with the flags `{}`", flags.join(" "));
        let engine = wasmtime::Engine::new(&config).context(&unusable)?;
        // Wasmtime checks that the target suits this machine only on compiling.
        Module::from_binary(&engine, EMPTY_MODULE).context(&unusable)?;
        Ok(Self {
            module_linker: host::module_linker(&engine, execution)
                .context("cannot define the imports of modules")?,
            component_linker: host::component_linker(&engine, execution)
                .context("cannot define the imports of components")?,
            engine,
            fuel,
        })
    }

    fn compile(&self, Binary { kind, bytes }: Binary<'_>, timer: Timer) -> Result<Compiled> {
        timer
            .time(|| match kind {
                Kind::Module => Module::from_binary(&self.engine, bytes).map(Compiled::Module),
                Kind::Component => {
                    Component::from_binary(&self.engine, bytes).map(Compiled::Component)
                }
            })
            .context("cannot compile the benchmark")
    }

    fn instantiate(
        &self,
        compiled: &Compiled,
        guest: Guest<'_>,
        timer: Timer,
    ) -> Result<Self::Instance> {
        let host = host::new(guest)?;
        timer
            .time(|| self.instantiate_in_new_store(compiled, host))
            .context("cannot instantiate the benchmark")
    }

    fn execute(&self, (mut store, instance): Self::Instance) -> Result<i32> {
        let status = match instance {
            Instance::Module(instance) => instance
                .get_typed_func::<(), ()>(&mut store, "_start")
                .context("the benchmark must export a `_start` function")?
                .call(&mut store, ())
                .map(|()| 0),
            Instance::Component(command) => command
                .wasi_cli_run()
                .call_run(&mut store)
                .map(|outcome| i32::from(outcome.is_err())),
        };
        status.or_else(|error| exit_status(&error))
    }

    /// Sums the guest's functions, because the text section is padded to whole
    /// pages, which would hide small changes and magnify others.
    fn code_size(&self, compiled: &Compiled) -> Option<usize> {
        Some(match compiled {
            Compiled::Module(module) => module.functions().map(|code| code.len).sum(),
            Compiled::Component(component) => component.functions().map(|code| code.len).sum(),
        })
    }
}

impl Wasmtime {
    fn instantiate_in_new_store(
        &self,
        compiled: &Compiled,
        host: Host,
    ) -> wasmtime::Result<(Store<Host>, Instance)> {
        let mut store = Store::new(&self.engine, host);
        // Nothing advances the epoch, so a guest pays for the checks and runs on.
        store.set_epoch_deadline(1);
        if let Some(fuel) = self.fuel {
            store.set_fuel(fuel)?;
        }
        let instance = match compiled {
            Compiled::Module(module) => {
                Instance::Module(self.module_linker.instantiate(&mut store, module)?)
            }
            Compiled::Component(component) => Instance::Component(Command::instantiate(
                &mut store,
                component,
                &self.component_linker,
            )?),
        };
        Ok((store, instance))
    }
}

/// Tells a call of `exit`, which Wasmtime delivers as an error, from a trap.
fn exit_status(error: &wasmtime::Error) -> Result<i32> {
    if let Some(I32Exit(status)) = error.downcast_ref() {
        return Ok(*status);
    }
    let cause = error.root_cause();
    Err(Error::new(match error.downcast_ref::<WasmBacktrace>() {
        Some(backtrace) => format!("the guest trapped: {cause}\n{backtrace}"),
        None => format!("the guest trapped: {error:#}"),
    }))
}
