schema: 1
description: memchr searches a server log for words and bytes, forwards and backwards
license: Unlicense OR MIT
language: rust
features: []
shared: [../common]
sources: [] # Cargo.lock pins the crates
build:
  - sh ../common/workloads.sh 25000 300 ../common/log.c # lines
  - sh ../common/cargo.sh
