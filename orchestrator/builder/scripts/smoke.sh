#!/bin/sh
# Builds a small program with each of the image's compilers, for each of its targets.
# shellcheck disable=SC2086,SC2154 # Flags are lists of words, set from the image's recipe.
set -eu
cd /tmp

# starts_with FILE MAGIC
starts_with() {
    [ "$(head -c 4 "$1" | tail -c 3)" = "$2" ] || {
        echo "the compiler wrote $1, but not in the expected format" >&2
        exit 1
    }
}

printf '#include <stdio.h>\nint main(void) { return puts("ok") < 0; }\n' >main.c
printf '#include <string>\nint main(int n, char **) { return std::to_string(n).empty(); }\n' >main.cpp
echo 'fn main() { println!("ok"); }' >main.rs

$benchmarks_CC ${benchmarks_CFLAGS:-} main.c -o c.wasm
$benchmarks_CXX ${benchmarks_CXXFLAGS:-} main.cpp -o cpp.wasm
rustc --target "$benchmarks_CARGO_BUILD_TARGET" ${benchmarks_RUSTFLAGS:-} main.rs -o rust.wasm
for module in c.wasm cpp.wasm rust.wasm; do
    starts_with $module asm
done

$engines_CC ${engines_CFLAGS:-} ${engines_LDFLAGS:-} main.c -o c
rustc ${engines_RUSTFLAGS:-} main.rs -o rust
./c
./rust
