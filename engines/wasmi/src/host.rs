//! What a guest can import: WASI and the two `bench` markers.

use etalon_engine_abi::{Context, Guest, Result, Timer};
use wasmi::{Engine, Linker};
use wasmi_wasi::wasi_common::pipe::{ReadPipe, WritePipe};
use wasmi_wasi::{Dir, WasiCtx, WasiCtxBuilder, ambient_authority};

/// A store's data.
pub(crate) type Host = WasiCtx;

pub(crate) fn new(guest: Guest<'_>) -> Result<Host> {
    let folder =
        Dir::open_ambient_dir(guest.working_dir, ambient_authority()).context(format_args!(
            "cannot open the working directory {}",
            guest.working_dir.display()
        ))?;
    let mut builder = WasiCtxBuilder::new();
    builder
        .stdout(Box::new(WritePipe::new(guest.stdout)))
        .stderr(Box::new(WritePipe::new(guest.stderr)))
        .preopened_dir(folder, ".")
        .context("cannot give the guest its working directory")?;
    if let Some(stdin) = guest.stdin {
        builder.stdin(Box::new(ReadPipe::new(stdin)));
    }
    for (name, value) in &guest.environment {
        builder
            .env(name, value)
            .context(format_args!("cannot pass {name} to the guest"))?;
    }
    Ok(builder.build())
}

pub(crate) fn linker(engine: &Engine, execution: Timer) -> Result<Linker<Host>> {
    let mut linker = Linker::new(engine);
    wasmi_wasi::add_to_linker(&mut linker, |host| host).context("cannot define WASI")?;
    linker
        .func_wrap("bench", "start", move || execution.start())
        .and_then(|linker| linker.func_wrap("bench", "end", move || execution.end()))
        .context("cannot define the `bench` imports")?;
    Ok(linker)
}
