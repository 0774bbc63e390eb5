schema: 1
description: Lua 5.4 checks a log with a script that raises errors, with `longjmp` built on exceptions
license: MIT
language: c
features: [exceptions]
shared: [../common, ../lua]
sources:
  - crate: lua-src
    version: 551.1.1
    sha256: fc850974ab58b3b4bb65ac2415a077861a1c16b087629ee01cd04ccb9c82be61
    into: upstream
build:
  - cp ../lua/Makefile ../lua/driver.c .
  - sh ../common/workloads.sh 3000 60 ../common/log.c # lines
  - if [ "$EXE" = .wasm ]; then CFLAGS="$CFLAGS -mllvm -wasm-enable-sjlj -mllvm -wasm-use-legacy-eh=false -lsetjmp -Qunused-arguments"; fi
  - make -j"$JOBS"
  - cp program.lua "$OUT"
