#!/bin/sh
# Downloads each "SHA256 DATE PATH" of the request, and stops at the first that is nowhere.
need sha256sum coreutils
mirrors=$(debian_mirrors)
[ -n "$SNAPSHOT" ] || eval "$(apt-config shell SNAPSHOT Acquire::Snapshots::URI::Origin::Debian)"
case $SNAPSHOT in
"" | *@SNAPSHOTID@*) ;;
*) SNAPSHOT="${SNAPSHOT%/}/@SNAPSHOTID@" ;;
esac

# fetch BASE PATH SHA256
# A file with another digest is handed over too, unless a later try does better, for Etalon to report.
fetch() {
    if said=$(/usr/lib/apt/apt-helper -qq download-file "${1%/}/$2" "$OUT/partial" </dev/null 2>&1); then
        mv "$OUT/partial" "$OUT/$3"
        echo "$3  $OUT/$3" | sha256sum --check --status
        return
    fi
    rm -f "$OUT"/partial*
    failures="$failures$(echo "$said" | grep -m 1 '^E:')
"
    return 1
}

total=$(wc -l <request)
count=0
while read -r sha256 date path; do
    count=$((count + 1))
    printf '%s/%s: %s\r' $count "$total" "${path##*/}" >&2
    failures=
    for mirror in $mirrors; do
        fetch "$mirror" "$path" "$sha256" && continue 2
    done
    if [ -n "$SNAPSHOT" ]; then
        fetch "${SNAPSHOT%%@SNAPSHOTID@*}$date${SNAPSHOT#*@SNAPSHOTID@}" "$path" "$sha256" && continue
    fi
    printf %s "$failures" >&2
    # A path in Debian's archive never changes its bytes, so no other apt would find the pinned ones.
    [ -n "$SNAPSHOT" ] || [ -e "$OUT/$sha256" ] ||
        lacking "this apt does not know Debian's snapshot archive, and debian_snapshot is not set"
    exit 1
done <request
