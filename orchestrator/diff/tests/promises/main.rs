//! What `compare_files` promises, on Wasm made by `wat` and on ELF made by the host's `cc`.

mod bad_input;
mod components;
mod elf;
mod plain;
mod screen;
mod support;
mod wasm;
mod wasm_suspects;
