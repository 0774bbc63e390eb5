schema: 1
description: libwebp, vectorised by the compiler
license: BSD-3-Clause
language: c
features: [simd]
shared: [../common, ../libwebp]
sources:
  - crate: libwebp-sys
    version: 0.14.5
    sha256: e9f5fb44f18054c7f3ceaab5c75ee33077edc79a25de3420eb8d7efda7b3de0e
    into: upstream
build:
  - cp ../libwebp/Makefile ../libwebp/*.c .
  - sh ../common/workloads.sh 288 48 # pixels a side
  - CFLAGS="$CFLAGS $SIMD_CFLAGS" make -j"$JOBS"
