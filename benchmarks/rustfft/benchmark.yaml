schema: 1
description: RustFFT convolves the two channels of audio, in blocks of several lengths
license: MIT OR Apache-2.0
language: rust
features: []
shared: [../common]
sources: [] # Cargo.lock pins the crates
build:
  - sh ../common/workloads.sh 110 2 ../common/audio.c # tenths of a second
  - sh ../common/cargo.sh
