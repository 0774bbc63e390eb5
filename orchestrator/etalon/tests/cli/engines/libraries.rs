//! What is checked of a library before it is loaded.

use std::fs;

use crate::support::measuring::scripted;

#[test]
fn another_architecture_a_newer_glibc_and_a_missing_symbol_each_get_a_plain_message() {
    let sandbox = scripted();
    let good = fs::read(sandbox.path("fake.so")).unwrap();
    let mut foreign = good.clone();
    // ELF's `e_machine`, as RISC-V.
    foreign[18..20].copy_from_slice(&243_u16.to_le_bytes());
    sandbox.write("foreign.so", foreign);
    sandbox.write("cut.so", &good[..good.len() / 2]);
    sandbox.shell(r"sed 's/GLIBC_2\./GLIBC_9./g' fake.so >newer.so; sed s/wasm_bench_free/wasm_bench_fred/g fake.so >lacking.so");
    for (name, code, message) in [
        ("foreign", 2, "built for riscv64"),
        ("cut", 2, "not a whole 64-bit Linux shared library"),
        ("newer", 3, "needs glibc 9."),
        ("lacking", 2, "does not export `wasm_bench_free`"),
    ] {
        sandbox
            .run_without_docker(&format!("run ok.wasm -e {name}.so"))
            .exits(code)
            .says(name)
            .says(message);
    }
}
