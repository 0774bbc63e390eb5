# Names that stand for flags, as in `etalon run --engine-flags '' --engine-flags winch`.
schema: 1
engines:
  wasmtime:
    opt-level-0:
      flags: -O opt-level=0
      description: Cranelift, without optimisation
    opt-level-1:
      flags: -O opt-level=1
      description: Cranelift at level 1, which Wasmtime takes to mean speed
    opt-level-2:
      flags: -O opt-level=2
      description: Cranelift, optimising for speed; the default
    opt-level-s:
      flags: -O opt-level=s
      description: Cranelift, optimising for speed and size
    debug-info:
      flags: -D debug-info=y
      description: Writes DWARF for the generated code
    bounds-checks:
      flags: -O memory-reservation=0 -O memory-guard-size=0
      description: Checks each access to memory explicitly, with no guard pages
    fuel:
      flags: -W fuel=9000000000000000000
      description: Counts fuel, with more than any benchmark needs
    epochs:
      flags: -W epoch-interruption=y
      description: Checks for interruption in each loop and function
    pooling:
      flags: -O pooling-allocator=y
      description: Takes instances from the pooling allocator
      features: [wasmtime-cli-flags/pooling-allocator]
    winch:
      flags: -C compiler=winch
      description: The baseline compiler
    pulley:
      flags: --target pulley64
      description: The interpreter
  wasmi:
    fuel:
      flags: --fuel 9000000000000000000
      description: Counts fuel, with more than any benchmark needs
    lazy:
      flags: --compilation-mode lazy
      description: Validates and translates each function at its first call
  wazero:
    interpreter:
      flags: --tier=interpreter
      description: The interpreter, in place of the compiler
  v8:
    baseline:
      flags: --tier=baseline
      description: Liftoff, in place of TurboFan
  spidermonkey:
    baseline:
      flags: --tier=baseline
      description: The baseline compiler, in place of Ion
