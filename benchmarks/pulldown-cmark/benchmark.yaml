schema: 1
description: pulldown-cmark renders a long Markdown document as HTML
license: MIT
language: rust
shared: [../common]
sources: [] # Cargo.lock pins the crates
build:
  - sh ../common/workloads.sh 2000 120 # sections
  - cargo build --release --locked --jobs "$JOBS"
  - cp "target/$CARGO_BUILD_TARGET/release/benchmark.wasm" "$OUT"
