schema: 1
description: BLAKE3, with its SIMD code
license: CC0-1.0 OR Apache-2.0
language: rust
features: [simd]
shared: [../common, ../blake3]
sources: [] # Cargo.lock pins the crates
build:
  - sh ../common/workloads.sh 6000 60 ../common/prose.c # paragraphs
  - RUSTFLAGS="$RUSTFLAGS $SIMD_RUSTFLAGS" sh ../common/cargo.sh --manifest-path ../blake3/Cargo.toml --features simd
