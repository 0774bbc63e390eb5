#!/bin/sh
# Begins every download script. Each runs in a folder that holds its request and
# writes to $OUT, on the host or in a stock Debian container.
set -eu

# Status 127 tells Etalon to try the container.
lacking() {
    echo "$1" >&2
    exit 127
}

# need COMMAND PACKAGE
need() {
    command -v "$1" >/dev/null && return
    [ -n "$IN_CONTAINER" ] || lacking "$1 is not installed"
    apt-get -qq update
    DEBIAN_FRONTEND=noninteractive apt-get -qq --no-install-recommends \
        install ca-certificates "$2" >/dev/null
}

# The Debian mirrors to try, one a line: the setting, else those that apt is set to use.
debian_mirrors() {
    [ -x /usr/lib/apt/apt-helper ] || lacking "apt is not installed"
    if [ -n "$MIRROR" ]; then
        echo "${MIRROR%/}/"
        return
    fi
    # shellcheck disable=SC2016 # These are apt's fields, not the shell's.
    format='$(REPO_URI)'
    found=$(apt-get indextargets --format "$format" 'Origin: Debian' 'Label: Debian')
    # Before the first `apt-get update`, only its suite tells Debian's archive from others.
    # shellcheck disable=SC1091
    [ -n "$found" ] || found=$(. /etc/os-release && [ "$ID" = debian ] &&
        apt-get indextargets --no-release-info --format "$format" \
            "Release: $VERSION_CODENAME" 'Component: main') || true
    [ -n "$found" ] || lacking "apt has no Debian mirror, and debian_mirror is not set"
    echo "$found" | awk '!seen[$0]++'
}
