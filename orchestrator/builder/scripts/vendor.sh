#!/bin/sh
# Writes the requested packages of one git dependency to $OUT/tree.tar. Only cargo can make them
# stand alone, without the workspace that they inherit from.
need cargo cargo
here=$PWD
(cd "${USER_FOLDER:-.}" &&
    cargo vendor --quiet --respect-source-config --versioned-dirs \
        --manifest-path "$here/Cargo.toml" "$here/vendor" >/dev/null)
grep -q "#$COMMIT" Cargo.lock || {
    sed -n 's/^source = "git+.*#\(.*\)"$/cargo found commit \1/p' Cargo.lock | sort -u >&2
    exit 65
}
tar -cf "$OUT/tree.tar" -T request
