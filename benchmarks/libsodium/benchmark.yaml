schema: 1
description: libsodium signs, seals and opens messages, and derives a key with Argon2id
license: ISC
language: c
features: []
shared: [../common]
sources:
  - crate: libsodium-sys-stable
    version: 1.24.3
    sha256: 1f55c1c508d31e2cf0a649c9c889e4bcf554cbfb2a6803f049f219784b044283
    into: upstream
build:
  - sh ../common/workloads.sh 40 2 ../common/prose.c # messages
  - make libsodium-stable
  - make -j"$JOBS"
