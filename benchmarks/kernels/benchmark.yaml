schema: 1
description: Six classic kernels, in the manner of the shootout and PolyBench
license: MIT OR Apache-2.0
language: c
features: []
shared: [../common]
sources: []
build:
  - make -j"$JOBS"
  - cp default.input small.input "$OUT"
