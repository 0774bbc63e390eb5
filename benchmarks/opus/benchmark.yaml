schema: 1
description: Opus encodes audio as music and as speech in fixed point, and decodes both
license: BSD-3-Clause
language: c
features: []
shared: [../common]
sources:
  - crate: opusic-sys
    version: 0.7.7
    sha256: 986d749e9dc12035f11bf3ecc83a2a696ff7534d4143be9469a4a0faa25b9fd1
    into: upstream
build:
  - sh ../common/workloads.sh 14 1 ../common/audio.c # tenths of a second
  # Opus rounds differently without 64-bit products, which it does not know that Wasm has.
  - sed -i 's/define OPUS_FAST_INT64 0/define OPUS_FAST_INT64 1/' upstream/opus/celt/arch.h
  - make -j"$JOBS"
