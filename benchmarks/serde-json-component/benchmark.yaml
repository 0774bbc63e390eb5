schema: 1
description: serde_json, as a WASI 0.2 component
license: MIT OR Apache-2.0
language: rust
features: [component-model]
shared: [../common, ../serde-json]
sources: [] # Cargo.lock pins the crates
build:
  - sh ../common/workloads.sh 14000 200 ../common/records.c # records
  - sh ../common/cargo.sh --manifest-path ../serde-json/Cargo.toml
  # A native program is left as it is.
  - test -z "$EXE" || env -u CARGO_BUILD_TARGET -u RUSTFLAGS cargo run --locked --jobs "$JOBS" -- "$OUT/benchmark.wasm"
