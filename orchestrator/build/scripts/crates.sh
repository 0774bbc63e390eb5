#!/bin/sh
# Copies each "SHA256 FILE" of the request from cargo's cache, fetching first if need be.
need cargo cargo

collect() {
    missing=
    while read -r sha256 file; do
        for found in "${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/"$file"; do
            if [ -e "$OUT/$sha256" ] || [ ! -e "$found" ]; then
                continue
            elif echo "$sha256  $found" | sha256sum --check --status; then
                cp "$found" "$OUT/$sha256"
            elif [ "$1" = last ]; then
                echo "$found has SHA-256 $(sha256sum <"$found" | cut -d ' ' -f 1), not its pin" >&2
            fi
        done
        [ -e "$OUT/$sha256" ] || missing=yes
    done <request
    [ -z "$missing" ]
}

collect first && exit
# Cargo looks for its settings upward from where it runs. Its status does not matter:
# it also fetches dependencies that nobody asked for.
manifest=$PWD/Cargo.toml
(cd "${USER_FOLDER:-.}" && cargo fetch --quiet --manifest-path "$manifest") || true
collect last
