//! What a guest can import: WASI and the two `bench` markers.

use etalon_engine_abi::{Context, Guest, Result, Timer};
use wasmtime::{Engine, Linker, component};
use wasmtime_wasi::cli::{InputFile, OutputFile};
use wasmtime_wasi::p1::{self, WasiP1Ctx};
use wasmtime_wasi::{FsPerms, WasiCtxBuilder, p2};

/// A store's data. The WASI 0.1 context wraps a 0.2 one, so it serves both.
pub(crate) type Host = WasiP1Ctx;

pub(crate) fn new(guest: Guest<'_>) -> Result<Host> {
    let mut builder = WasiCtxBuilder::new();
    builder
        // Otherwise each file operation would wait for another thread.
        .allow_blocking_current_thread(true)
        .envs(&guest.environment)
        .stdout(OutputFile::new(guest.stdout))
        .stderr(OutputFile::new(guest.stderr))
        .preopened_dir(guest.working_dir, ".", FsPerms::ReadWrite)
        .context(format_args!(
            "cannot open the working directory {}",
            guest.working_dir.display()
        ))?;
    if let Some(stdin) = guest.stdin {
        builder.stdin(InputFile::new(stdin));
    }
    Ok(builder.build_p1())
}

pub(crate) fn module_linker(engine: &Engine, execution: Timer) -> wasmtime::Result<Linker<Host>> {
    let mut linker = Linker::new(engine);
    p1::add_to_linker_sync(&mut linker, |host| host)?;
    linker.func_wrap("bench", "start", move || execution.start())?;
    linker.func_wrap("bench", "end", move || execution.end())?;
    Ok(linker)
}

pub(crate) fn component_linker(
    engine: &Engine,
    execution: Timer,
) -> wasmtime::Result<component::Linker<Host>> {
    let mut linker = component::Linker::new(engine);
    p2::add_to_linker_sync(&mut linker)?;
    let mut bench = linker.instance("bench")?;
    bench.func_wrap("start", move |_, (): ()| {
        execution.start();
        Ok(())
    })?;
    bench.func_wrap("end", move |_, (): ()| {
        execution.end();
        Ok(())
    })?;
    Ok(linker)
}
