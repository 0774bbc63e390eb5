//! What a guest can import: WASI and the two `bench` markers.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use etalon_engine_abi::{Context, Guest, Result, Timer};
use tokio::runtime::Handle;
use wasmer::{Function, Imports, Store};
use wasmer_wasix::virtual_fs::{FileSystem, NullFile, host_fs};
use wasmer_wasix::{WasiEnv, WasiFunctionEnv, WasiVersion, generate_import_object_from_env};

pub(crate) fn wasi(store: &mut Store, guest: Guest<'_>) -> Result<WasiFunctionEnv> {
    let unusable = format!(
        "cannot open the working directory {}",
        guest.working_dir.display()
    );
    let folder = host_fs::FileSystem::new(Handle::current(), guest.working_dir);
    let folder: Arc<dyn FileSystem + Send + Sync> = Arc::new(folder.context(&unusable)?);
    WasiEnv::builder("benchmark")
        .engine(store.engine().clone())
        .envs(guest.environment)
        .stdin(match guest.stdin {
            Some(file) => stream(file),
            None => Box::<NullFile>::default(),
        })
        .stdout(stream(guest.stdout))
        .stderr(stream(guest.stderr))
        .fs(folder)
        // Descriptor 3 is Wasmer's own root, which some guests take for `.`. It falls back on `/`.
        .preopen_dir("/")
        .context(&unusable)?
        .map_dir(".", "/")
        .context(&unusable)?
        .finalize(store)
        .context("cannot set up WASI")
}

fn stream(file: File) -> Box<host_fs::File> {
    let path = PathBuf::new();
    Box::new(host_fs::File::new(
        Handle::current(),
        file,
        path,
        true,
        true,
        false,
    ))
}

pub(crate) fn imports(store: &mut Store, wasi: &WasiFunctionEnv, execution: Timer) -> Imports {
    let mut imports = generate_import_object_from_env(store, &wasi.env, WasiVersion::Snapshot1);
    let start = Function::new_typed(store, move || execution.start());
    let end = Function::new_typed(store, move || execution.end());
    imports.define("bench", "start", start);
    imports.define("bench", "end", end);
    imports
}
