schema: 1
description: Sorts pseudo-random numbers
license: MIT OR Apache-2.0 # as an SPDX expression
language: rust
features: [] # what it needs of an engine, such as simd
sources: [] # Cargo.lock pins the crates; `cargo add` updates it
build: # shell lines; what they leave in $OUT is the benchmark's working directory
  - cargo build --release --locked --jobs "$JOBS"
  - cp "target/$CARGO_BUILD_TARGET/release/benchmark$EXE" "$OUT/benchmark.wasm"
  - cp default.input small.input "$OUT"
