use std::collections::BinaryHeap;
use std::error::Error;
use std::hint::black_box;
use std::{env, fs, iter};

#[link(wasm_import_module = "bench")]
unsafe extern "C" {
    safe fn start();
    safe fn end();
}

fn main() -> Result<(), Box<dyn Error>> {
    // Input comes through I/O, so that the compiler cannot do the work ahead of time.
    let path = match env::var_os("WASM_BENCH_USE_SMALL_WORKLOAD") {
        Some(_) => "small.input",
        None => "default.input",
    };
    let count: usize = fs::read_to_string(path)?.trim().parse()?;
    let next = |last: &u32| Some(last.wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
    let numbers = Vec::from_iter(iter::successors(Some(0), next).take(count));

    start();
    // `black_box` keeps the optimiser from moving the work across either marker.
    let sorted = black_box(BinaryHeap::from(black_box(numbers)).into_sorted_vec());
    end();

    // The output depends on all the work, so that an engine's mistake shows.
    let add = |sum: u32, number: &u32| sum.wrapping_mul(31).wrapping_add(*number);
    let checksum = sorted.iter().fold(0, add);
    println!("{count} numbers, checksum {checksum:08x}");
    Ok(())
}
