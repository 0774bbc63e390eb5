#!/bin/sh
# Usage: workloads.sh DEFAULT_SIZE SMALL_SIZE
# Builds the current folder's generate.c for the builder, and writes both workloads.
set -eu

cc -O1 -I../common generate.c ../common/generator.c -o generate
./generate "$1" >"$OUT/default.input"
./generate "$2" >"$OUT/small.input"
