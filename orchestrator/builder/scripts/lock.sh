#!/bin/sh
# Completes the Cargo.lock of the package in project/, keeping every version that still fits.
# Resolving compiles and runs nothing.
need cargo cargo
manifest=$PWD/project/src/Cargo.toml
(cd "${USER_FOLDER:-.}" && cargo update --quiet --workspace --manifest-path "$manifest")
cp project/src/Cargo.lock "$OUT"
