schema: 1
description: Wasmi, a register-based interpreter
license: MIT OR Apache-2.0
crate: wasmi
release: 2.0.6
shared: [../abi]
sources: []
build:
  # The extra mapping keeps the vendored crates' folder out of panic messages.
  - RUSTFLAGS="--remap-path-prefix=/build=.. $RUSTFLAGS" cargo build --release --locked --jobs "$JOBS"
  - cp target/release/libengine.so "$OUT/libengine.so"
