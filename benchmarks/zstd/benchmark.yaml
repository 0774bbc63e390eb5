schema: 1
description: Zstandard compresses JSON records at three levels and restores them
license: BSD-3-Clause
language: c
features: []
shared: [../common]
sources:
  - crate: zstd-sys
    version: 2.2.1+zstd.1.6.0
    sha256: f2942abde77c8e89708627091e1001f664c8f50e4979ca99d0d30a4ee5f40127
    into: upstream
build:
  - sh ../common/workloads.sh 3000 200 ../common/records.c # records
  - make -j"$JOBS"
