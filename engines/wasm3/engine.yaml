schema: 1
description: Wasm3, an interpreter that chains its operations by tail calls
license: MIT
release: 0.9.0
shared: [../common]
sources:
  - crate: wasm3x-sys
    version: 0.2.1
    sha256: 348492b8c2fb4902087770a26c3500e12b375e687a6d7f4155b7953a26ff8f7c
    into: upstream
build:
  - make -j"$JOBS"
