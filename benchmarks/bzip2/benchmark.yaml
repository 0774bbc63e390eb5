schema: 1
description: bzip2 compresses prose and restores it
license: bzip2-1.0.6
language: c
features: []
shared: [../common]
sources:
  - crate: bzip2-sys
    version: 0.1.13+1.0.8
    sha256: 225bff33b2141874fe80d71e07d6eec4f85c5c216453dd96388240f96e1acc14
    into: upstream
build:
  - sh ../common/workloads.sh 1100 50 ../common/prose.c # paragraphs
  - make -j"$JOBS"
