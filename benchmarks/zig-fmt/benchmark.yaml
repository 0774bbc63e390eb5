schema: 1
description: Zig's formatter parses and prints the source of Zig's own front end
license: MIT
language: zig
features: []
native: false
layers:
  - name: zig
    into: opt
    pypi: ziglang==0.17.1
    exclude: [ziglang/lib/include, ziglang/lib/libc, ziglang/lib/libcxx]
build:
  # Each file becomes a struct of its own.
  - >-
    for file in /opt/ziglang/lib/std/zig/*.zig; do
    echo "const $(basename "$file" .zig) = struct {"; sed 's/^ *//' "$file"; echo '};';
    done >"$OUT/default.input"
  - sed -e 's/^ *//' /opt/ziglang/lib/std/zig/string_literal.zig >"$OUT/small.input"
  - /opt/ziglang/zig fmt --check --ast-check main.zig
  - /opt/ziglang/zig build-exe main.zig -target wasm32-wasi -O ReleaseFast -fstrip -j"$JOBS" --name benchmark
  - cp benchmark.wasm "$OUT"
