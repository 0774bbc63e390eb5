schema: 1
description: memchr, with its SIMD code
license: Unlicense OR MIT
language: rust
features: [simd]
shared: [../common, ../memchr]
sources: [] # Cargo.lock pins the crates
build:
  - sh ../common/workloads.sh 25000 300 ../common/log.c # lines
  - RUSTFLAGS="$RUSTFLAGS $SIMD_RUSTFLAGS" sh ../common/cargo.sh --manifest-path ../memchr/Cargo.toml
