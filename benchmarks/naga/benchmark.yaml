schema: 1
description: Naga, the shader compiler of Firefox's WebGPU, translates WGSL into five languages
license: MIT OR Apache-2.0
language: rust
features: []
shared: [../common]
sources: [] # Cargo.lock pins the crates
build:
  - sh ../common/workloads.sh 150 6 # functions
  - sh ../common/cargo.sh
