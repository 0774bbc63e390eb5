schema: 1
description: Lua 5.4 runs a script that indexes prose, checks its spelling and searches it
license: MIT
language: c
features: []
shared: [../common]
sources:
  - crate: lua-src
    version: 551.1.1
    sha256: fc850974ab58b3b4bb65ac2415a077861a1c16b087629ee01cd04ccb9c82be61
    into: upstream
build:
  - sh ../common/workloads.sh 350 12 ../common/prose.c # paragraphs
  - make -j"$JOBS"
  - cp program.lua "$OUT"
