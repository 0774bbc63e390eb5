schema: 1
description: pulldown-cmark renders a long Markdown document as HTML
license: MIT
language: rust
features: []
shared: [../common]
sources: [] # Cargo.lock pins the crates
build:
  - sh ../common/workloads.sh 2000 120 # sections
  - sh ../common/cargo.sh
