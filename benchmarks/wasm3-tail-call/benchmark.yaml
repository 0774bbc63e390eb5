schema: 1
description: Wasm3, whose operations end in tail calls, interprets a program that ranks the words of some prose
license: MIT
language: c
features: [tail-call]
native: false
shared: [../common]
sources:
  - crate: wasm3x-sys
    version: 0.2.1
    sha256: 348492b8c2fb4902087770a26c3500e12b375e687a6d7f4155b7953a26ff8f7c
    into: upstream
build:
  - sh ../common/workloads.sh 500 10 ../common/prose.c # paragraphs
  - $CC -O2 -mcpu=mvp -nostdlib -Wl,--no-entry,--strip-all,--export=text,--export=rank program.c -o "$OUT/program.bin"
  - CFLAGS="$CFLAGS -mtail-call" make -j"$JOBS"
