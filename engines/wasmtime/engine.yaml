schema: 1
description: Wasmtime, with the Cranelift and Winch compilers and the Pulley interpreter
license: Apache-2.0 WITH LLVM-exception
crate: wasmtime
release: 48.0.11
shared: [../abi]
sources: []
build:
  # The extra mapping keeps the vendored crates' folder out of panic messages.
  # Cranelift's generated code quotes the target folder's path, which no mapping
  # reaches and which ends up in symbol names, so that folder has a fixed place.
  - >-
    RUSTFLAGS="--remap-path-prefix=/build=.. $RUSTFLAGS"
    cargo build --release --locked --jobs "$JOBS" --target-dir /build/target
  - cp /build/target/release/libengine.so "$OUT/libengine.so"
