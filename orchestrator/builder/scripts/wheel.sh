#!/bin/sh
# Downloads the wheel that $REQUIREMENT names to $OUT/$SHA256, and writes its file's name to $OUT/name.
# Only a finished wheel will do, since pip would run code to build one.
need pip python3-pip
case $ARCHITECTURE in
amd64) machine=x86_64 ;;
arm64) machine=aarch64 ;;
*) machine=$ARCHITECTURE ;;
esac
pip download --quiet --disable-pip-version-check --no-input --no-deps --only-binary=:all: \
    --platform "manylinux2014_$machine" --platform "manylinux_2_28_$machine" \
    --python-version 3.13 --dest wheels -- "$REQUIREMENT"
basename wheels/*.whl >"$OUT/name"
mv wheels/*.whl "$OUT/$SHA256"
