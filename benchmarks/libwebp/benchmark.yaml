schema: 1
description: libwebp encodes a picture with and without loss, and decodes both
license: BSD-3-Clause
language: c
features: []
shared: [../common]
sources:
  - crate: libwebp-sys
    version: 0.14.5
    sha256: e9f5fb44f18054c7f3ceaab5c75ee33077edc79a25de3420eb8d7efda7b3de0e
    into: upstream
build:
  - sh ../common/workloads.sh 288 48 # pixels a side
  - make -j"$JOBS"
