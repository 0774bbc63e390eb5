schema: 1
description: Snappy compresses JSON records in blocks of several sizes and restores them
license: BSD-3-Clause
language: cpp
features: []
shared: [../common]
sources:
  - crate: snappy_src
    version: 0.2.7+snappy.1.3.1
    sha256: 10b04989c0e9be7ceeb4a8db3a288fd37346596ffe09fc83ee327e91ae029c65
    into: upstream
build:
  - sh ../common/workloads.sh 14000 200 ../common/records.c # records
  - make -j"$JOBS"
