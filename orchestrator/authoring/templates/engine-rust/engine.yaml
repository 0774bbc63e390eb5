schema: 1
description: Say here what the runtime is
license: MIT # The runtime's
# Once Cargo.toml depends on the runtime's crate, name it and its version here. Then `-e NAME@REV`
# and `-e CHECKOUT` build this adapter against other versions of it.
# crate: my-runtime
# release: 1.0.0
shared: [../abi]
sources: [] # Cargo.lock pins the crates
build:
  # The extra mapping keeps the vendored crates' folder out of panic messages.
  - RUSTFLAGS="--remap-path-prefix=/build=.. $RUSTFLAGS" cargo build --release --locked --jobs "$JOBS"
  - cp target/release/libengine.so "$OUT/libengine.so"
