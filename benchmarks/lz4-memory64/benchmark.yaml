schema: 1
description: LZ4 compresses JSON records quickly and thoroughly and restores them, with 64-bit addresses
license: BSD-2-Clause
language: c
features: [memory64]
native: false
shared: [../common]
sources:
  - crate: lz4-sys
    version: 1.11.1+lz4-1.10.0
    sha256: 6bd8c0d6c6ed0cd30b3652886bb8711dc4bb01d637a68105a3d5158039b418e6
    into: upstream
build:
  - sh ../common/workloads.sh 9000 150 ../common/records.c # records
  - make
