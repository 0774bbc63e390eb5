#!/bin/sh
# Usage: cargo.sh [CARGO_BUILD_ARGUMENT]...
# Builds the binary called `benchmark`, and leaves it as $OUT/benchmark.wasm.
set -eu

cargo build --release --locked --jobs "$JOBS" --target-dir target "$@"
cp "target/$CARGO_BUILD_TARGET/release/benchmark$EXE" "$OUT/benchmark.wasm"
