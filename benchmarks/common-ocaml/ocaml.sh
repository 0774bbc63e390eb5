#!/bin/sh
# Usage: ocaml.sh LIBRARY
# Builds main.ml with driver.ml and a findlib library, and leaves it as $OUT/benchmark.wasm.
set -eu

cp ../common-ocaml/driver.ml ../common-ocaml/markers.wat .
ocamlfind ocamlc -g -w +a-4-70 -warn-error +a -package "$1" -linkpkg -no-check-prims driver.ml main.ml -o main.byte
wasm_of_ocaml --enable wasi --opt 2 --Werror markers.wat main.byte -o main.js
cp main.assets/*.wasm "$OUT/benchmark.wasm"
