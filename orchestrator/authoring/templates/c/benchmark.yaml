schema: 1
description: Sorts pseudo-random numbers
license: MIT OR Apache-2.0 # as an SPDX expression
language: c
features: [] # what it needs of an engine, such as simd
sources: [] # pinned downloads, such as {crate: NAME, version: 1.2.3, sha256: HASH, into: upstream}
build: # shell lines; what they leave in $OUT is the benchmark's working directory
  - $CC $CFLAGS main.c -o "$OUT/benchmark.wasm"
  - cp default.input small.input "$OUT"
