schema: 1
description: serde_json parses JSON records, regroups them and prints them again
license: MIT OR Apache-2.0
language: rust
features: []
shared: [../common]
sources: [] # Cargo.lock pins the crates
build:
  - sh ../common/workloads.sh 14000 200 ../common/records.c # records
  - sh ../common/cargo.sh
