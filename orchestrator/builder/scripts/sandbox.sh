#!/bin/sh
# Runs a recipe inside the build container. The arguments are its whole environment.
set -eu

# /build is a tmpfs, which lists files by when they were made. So the archive's
# order fixes what a build sees, whatever file system the daemon has.
if [ "$ETALON_FILE_ORDER" = reversed ]; then
    mkdir /tmp/files
    tar -xpf /input/files.tar -C /tmp/files
    tar -tf /input/files.tar | tac |
        tar -c -C /tmp/files --hard-dereference --no-recursion -T - |
        tar -xp --delay-directory-restore -C /build
    rm -rf /tmp/files
else
    tar -xpf /input/files.tar --delay-directory-restore -C /build
fi

if [ -n "$ETALON_LOCALE" ]; then
    localedef -i "$ETALON_LOCALE" -f UTF-8 "/usr/lib/locale/$ETALON_LOCALE.UTF-8" || {
        echo "cannot vary the locale: the image needs the packages locales and libc-bin" >&2
        exit 1
    }
fi

if [ -n "$ETALON_CLOCK" ]; then
    for library in /usr/lib/*/faketime/libfaketimeMT.so.1; do
        [ -e "$library" ] || {
            echo "cannot vary the clock: the image needs the package libfaketime" >&2
            exit 1
        }
    done
    set -- "$@" "LD_PRELOAD=$library" "FAKETIME=$ETALON_CLOCK"
fi

umask "$ETALON_UMASK"
cd "$ETALON_SRC"

# An earlier commit's target folder. Tomorrow is later than it, whatever clock dated it.
if [ -e /kept/target.tar ]; then
    tar -xpf /kept/target.tar -C /build
    rm -f /kept/target.tar
    xargs -0 -r touch -c -d tomorrow -- </input/stale
fi
[ ! -d /kept ] || : >/kept/began

env -i "JOBS=$(nproc)" "$@" /bin/sh -e /input/recipe.sh
cp -RP "$ETALON_OUT/." /output

# A build script that wrote beside its source would not run again, and its files would be missing.
if [ -d /kept ] && [ -d /build/target ] && [ -z "$(find . -cnewer /kept/began -print -quit)" ]; then
    tar --format=posix -cf /kept/target.tar -C /build target || rm -f /kept/target.tar
fi
