schema: 1
description: XZ Utils compresses a server log with LZMA2 and restores it
license: 0BSD
language: c
features: []
shared: [../common]
sources:
  - crate: liblzma-sys
    version: 0.4.11
    sha256: ea5e526acedfc1ec9b7172b6705bc9d6434e1f1b51e9708e6cd6f3370f344342
    into: upstream
build:
  - sh ../common/workloads.sh 1600 60 ../common/log.c # lines
  - make -j"$JOBS"
