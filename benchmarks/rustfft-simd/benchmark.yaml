schema: 1
description: RustFFT, with its SIMD code
license: MIT OR Apache-2.0
language: rust
features: [simd]
shared: [../common, ../rustfft]
sources: [] # Cargo.lock pins the crates
build:
  - sh ../common/workloads.sh 110 2 ../common/audio.c # tenths of a second
  - RUSTFLAGS="$RUSTFLAGS $SIMD_RUSTFLAGS" sh ../common/cargo.sh --manifest-path ../rustfft/Cargo.toml --features simd
