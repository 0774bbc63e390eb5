#!/bin/sh
# Downloads each "SHA256 DATE PATH" of the request, and stops at the first that is nowhere.
mirrors=$(debian_mirrors)
[ -n "$SNAPSHOT" ] || eval "$(apt-config shell SNAPSHOT Acquire::Snapshots::URI::Origin::Debian)"
case $SNAPSHOT in
"" | *@SNAPSHOTID@*) ;;
*) SNAPSHOT="${SNAPSHOT%/}/@SNAPSHOTID@" ;;
esac

# fetch BASE PATH SHA256
fetch() {
    /usr/lib/apt/apt-helper -qq download-file "${1%/}/$2" "$OUT/partial" "SHA256:$3" \
        </dev/null >attempt.log 2>&1 && mv "$OUT/partial" "$OUT/$3" && return
    rm -f "$OUT"/partial*
    grep -m 1 '^E:' attempt.log >>failures.log
    return 1
}

while read -r sha256 date path; do
    : >failures.log
    for mirror in $mirrors; do
        fetch "$mirror" "$path" "$sha256" && continue 2
    done
    if [ -n "$SNAPSHOT" ]; then
        fetch "${SNAPSHOT%%@SNAPSHOTID@*}$date${SNAPSHOT#*@SNAPSHOTID@}" "$path" "$sha256" && continue
    fi
    cat failures.log >&2
    [ -n "$SNAPSHOT" ] ||
        lacking "this apt does not know Debian's snapshot archive, and debian_snapshot is not set"
    exit 1
done <request
