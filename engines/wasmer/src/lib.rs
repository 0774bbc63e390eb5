//! Wasmer as an Etalon engine, for WASI 0.1 modules.

mod host;

use etalon_engine_abi::{Binary, Context, Engine, Error, Guest, Result, Timer};
use tokio::runtime::Runtime;
use wasmer::sys::{CompilerConfig, Cranelift, EngineBuilder, Target};
use wasmer::{Instance, Module, Store};
use wasmer_wasix::{WasiError, WasiFunctionEnv};

etalon_engine_abi::export_engine!(Wasmer);

struct Wasmer {
    execution: Timer,
    /// Wasmer's WASI does its file operations there.
    tasks: Runtime,
}

struct Compiled {
    module: Module,
    engine: wasmer::Engine,
}

impl Engine for Wasmer {
    const NAME: &'static str = "wasmer";
    type Module = Compiled;
    type Instance = (Store, Instance, WasiFunctionEnv);

    fn new(flags: &[&str], execution: Timer) -> Result<Self> {
        if !flags.is_empty() {
            return Err(Error::new(
                "invalid flags: this engine takes none; remove them",
            ));
        }
        let tasks = Runtime::new().context("cannot start WASI's threads")?;
        Ok(Self { execution, tasks })
    }

    fn compile(&self, binary: Binary<'_>, timer: Timer) -> Result<Compiled> {
        // A Wasmer engine frees machine code only when it is itself dropped, so each module gets its own.
        let compiler = Cranelift::default();
        let features = compiler.supported_features_for_target(&Target::default());
        let engine = EngineBuilder::new(compiler).set_features(Some(features));
        let engine = engine.engine().into();
        let module = timer
            .time(|| Module::from_binary(&engine, binary.bytes))
            .context("cannot compile the benchmark")?;
        Ok(Compiled { module, engine })
    }

    fn instantiate(
        &self,
        Compiled { module, engine }: &Compiled,
        guest: Guest<'_>,
        timer: Timer,
    ) -> Result<Self::Instance> {
        let _tasks = self.tasks.enter();
        let mut store = Store::new(engine.clone());
        let mut wasi = host::wasi(&mut store, guest)?;
        let imports = host::imports(&mut store, &wasi, self.execution);
        let instance = timer
            .time(|| Instance::new(&mut store, module, &imports).map_err(Box::new))
            .context("cannot instantiate the benchmark")?;
        wasi.initialize(&mut store, instance.clone())
            .context("the benchmark must export its memory")?;
        Ok((store, instance, wasi))
    }

    fn execute(&self, (mut store, instance, wasi): Self::Instance) -> Result<i32> {
        let _tasks = self.tasks.enter();
        let outcome = instance
            .exports
            .get_typed_function::<(), ()>(&store, "_start")
            .context("the benchmark must export a `_start` function")?
            .call(&mut store);
        // This flushes the guest's output.
        wasi.on_exit(&mut store, None);
        match outcome {
            Ok(()) => Ok(0),
            Err(error) => match error.downcast_ref() {
                Some(WasiError::Exit(status)) => Ok(status.raw()),
                _ => Err(error).context("the guest trapped"),
            },
        }
    }

    /// Wasmer does not expose the size of its machine code.
    fn code_size(&self, _: &Compiled) -> Option<usize> {
        None
    }
}
