schema: 1
description: Wasmer, with its Cranelift compiler
license: MIT
crate: wasmer
release: 7.4.2
shared: [../abi]
sources: []
build:
  # The extra mapping keeps the vendored crates' folder out of panic messages.
  # Cranelift's generated code quotes the target folder's path, so that has a fixed place.
  - >-
    RUSTFLAGS="--remap-path-prefix=/build=.. $RUSTFLAGS"
    cargo build --release --locked --jobs "$JOBS" --target-dir /build/target
  - cp /build/target/release/libengine.so "$OUT/libengine.so"
