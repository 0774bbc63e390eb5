schema: 1
description: meshoptimizer indexes, reorders, simplifies and encodes a terrain mesh
license: MIT
language: cpp
features: []
shared: [../common]
sources:
  - crate: meshopt
    version: 0.7.0
    sha256: a403c16e3ca5752600e1d4c5ba3ba2a6496f407ded66e767f05279514363f461
    into: upstream
build:
  - sh ../common/workloads.sh 150 36 # squares a side
  - make -j"$JOBS"
