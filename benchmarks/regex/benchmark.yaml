schema: 1
description: Rust's regex crate compiles patterns and searches a server log with them
license: MIT OR Apache-2.0
language: rust
features: []
shared: [../common]
sources: [] # Cargo.lock pins the crates
build:
  - sh ../common/workloads.sh 13000 200 ../common/log.c # lines
  - sh ../common/cargo.sh
