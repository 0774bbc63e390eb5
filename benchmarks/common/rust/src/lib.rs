//! What every Rust driver needs: its input, the markers and a checksum.

use std::hint::black_box;
use std::{env, fs, process};

mod ffi {
    #[link(wasm_import_module = "bench")]
    unsafe extern "C" {
        pub(crate) safe fn start();
        pub(crate) safe fn end();
    }
}

/// Reads the default or the small workload, or exits with the reason.
pub fn read_bytes() -> Vec<u8> {
    let path = match env::var_os("WASM_BENCH_USE_SMALL_WORKLOAD") {
        Some(_) => "small.input",
        None => "default.input",
    };
    match fs::read(path) {
        Ok(bytes) if !bytes.is_empty() => return bytes,
        Ok(_) => eprintln!("{path} is empty; build the benchmark again"),
        Err(cause) => {
            eprintln!("cannot read {path}: {cause}; run in the folder that holds benchmark.wasm");
        }
    }
    process::exit(1)
}

/// Likewise, for a workload that is text.
pub fn read_workload() -> String {
    String::from_utf8(read_bytes()).unwrap_or_else(|cause| {
        eprintln!("the workload is not text: {cause}; build the benchmark again");
        process::exit(1)
    })
}

/// Runs `work` as the measured region. Call it once.
pub fn measure<T>(work: impl FnOnce() -> T) -> T {
    ffi::start();
    // Keeps the optimiser from moving pure work across either marker.
    let result = black_box(black_box(work)());
    ffi::end();
    result
}

/// 64-bit FNV-1a.
pub fn checksum(bytes: impl IntoIterator<Item = u8>) -> u64 {
    bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, |sum, byte| {
        (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}
