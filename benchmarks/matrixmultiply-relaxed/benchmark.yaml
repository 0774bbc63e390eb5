schema: 1
description: The matrixmultiply crate multiplies matrices of several shapes, with relaxed SIMD's fused multiply-add
license: MIT OR Apache-2.0
language: rust
features: [relaxed-simd, simd]
native: false
shared: [../common]
sources: [] # Cargo.lock pins the crates
build:
  - sh ../common/workloads.sh 160 4 ../common/audio.c # tenths of a second
  - RUSTFLAGS="$RUSTFLAGS -C target-feature=+simd128,+relaxed-simd" sh ../common/cargo.sh
