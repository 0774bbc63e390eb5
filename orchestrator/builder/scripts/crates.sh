#!/bin/sh
# Copies each "SHA256 FILE" of the request from cargo's cache, fetching first if need be.
need cargo cargo

# The last pass also hands over a file with another digest, for Etalon to report.
collect() {
    missing=
    while read -r sha256 file; do
        other=
        for found in "${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/"$file"; do
            if [ -e "$OUT/$sha256" ] || [ ! -e "$found" ]; then
                continue
            elif echo "$sha256  $found" | sha256sum --check --status; then
                cp "$found" "$OUT/$sha256" || exit
            else
                other=$found
            fi
        done
        [ ! -e "$OUT/$sha256" ] || continue
        missing=yes
        [ "$1" != last ] || [ -z "$other" ] || cp "$other" "$OUT/$sha256"
    done <request
    [ -z "$missing" ]
}

collect first && exit
# Cargo looks for its settings upward from where it runs. Its status does not matter:
# it also fetches dependencies that nobody asked for.
manifest=$PWD/Cargo.toml
export CARGO_TERM_COLOR=never CARGO_TERM_PROGRESS_WHEN=always CARGO_TERM_PROGRESS_WIDTH=100
(cd "${USER_FOLDER:-.}" && cargo fetch --manifest-path "$manifest") || true
collect last
