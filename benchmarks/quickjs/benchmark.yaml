schema: 1
description: QuickJS-ng runs a script that parses, groups, ranks and renders JSON records
license: MIT
language: c
features: []
shared: [../common]
sources:
  - crate: rquickjs-sys
    version: 0.15.0
    sha256: a0204d8d85764c3e52c58764a91cfcd962d4f3eeb7cba6f37f570e86d4c3a940
    into: upstream
build:
  - sh ../common/workloads.sh 1200 40 ../common/records.c # records
  - make -j"$JOBS"
  - cp program.js "$OUT"
