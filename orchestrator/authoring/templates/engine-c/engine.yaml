schema: 1
description: Say here what the runtime is
license: MIT # The runtime's
shared: [../common]
# For `-e .` and `-e NAME@COMMIT`, the runtime's files lie beside this one. For `-e NAME` alone, list
# its source here, and have `etalon source pin` fill in the hash.
sources: []
build:
  # Add the runtime's own files to this line, or build it first with `make`.
  - >-
    $CC $CFLAGS $LDFLAGS -shared -Wl,-z,defs -fvisibility=hidden -D_GNU_SOURCE -I../common
    etalon_adapter.c ../common/session.c ../common/wasi.c -lm -o "$OUT/libengine.so"
