schema: 1
description: BLAKE3 hashes prose whole and in pieces, and extends the hash
license: CC0-1.0 OR Apache-2.0
language: rust
features: []
shared: [../common]
sources: [] # Cargo.lock pins the crates
build:
  - sh ../common/workloads.sh 6000 60 ../common/prose.c # paragraphs
  - sh ../common/cargo.sh --features scalar
