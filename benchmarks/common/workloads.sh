#!/bin/sh
# Usage: workloads.sh DEFAULT_SIZE SMALL_SIZE [GENERATOR]
# Builds a generator (the current folder's generate.c) for the builder, and writes both workloads.
set -eu

cc -O1 -I../common "${3:-generate.c}" ../common/generator.c -o generate
./generate "$1" >"$OUT/default.input"
./generate "$2" >"$OUT/small.input"
