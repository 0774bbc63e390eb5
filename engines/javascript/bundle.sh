#!/bin/sh
# Usage: bundle.sh PROGRAM TIERS
# Writes $OUT/libengine.so, with a JavaScript shell inside it. The layer in /opt/runtime has the
# shell's loader and libraries, which go in too, so that the library's digest covers all that runs.
# TIERS is the C file that defines them.
set -eu

program=$1
tiers=$2
version=$(sed -n 's/^release: //p' engine.yaml)
libraries=$(echo /opt/runtime/usr/lib/*-linux-gnu)
loader=$(echo "$libraries"/ld-linux-*.so.?)
in_layer() {
    env -u LD_PRELOAD "$loader" --inhibit-cache --library-path "$libraries" "$@"
}
in_layer "$program" --version | grep -F "$version" || {
    echo "the layer does not hold release $version; change \`release\` in the recipe" >&2
    exit 1
}
needed=$(in_layer --list "$program" | awk '$2 == "=>" && $3 !~ /ld-linux/ { print $3 }')
if echo "$needed" | grep -v '^/opt/runtime/'; then
    echo "the layer lacks those libraries; add their packages to it" >&2
    exit 1
fi

# The order is that of `Part` in shell.c. A null ends the table.
count=0
for file in "$loader" "$program" ../javascript/shim.js $needed; do
    count=$((count + 1))
    printf '.section .rodata\n.balign 65536\n.Lstart%s: .incbin "%s"\n.Lend%s:\n' $count "$file" $count
done >bundle.s
{
    printf '.section .data.rel.ro\n.balign 8\n.globl BUNDLE\n.hidden BUNDLE\nBUNDLE:\n'
    seq $count | sed 's/.*/.quad .Lstart&, .Lend&/'
    printf '.quad 0, 0\n.section .note.GNU-stack,"",@progbits\n'
} >>bundle.s

# shellcheck disable=SC2086 # Each holds several flags.
$CC $CFLAGS $LDFLAGS -D_GNU_SOURCE -Qunused-arguments -fvisibility=hidden -I../common \
    -shared -Wl,-z,defs "$tiers" ../javascript/adapter.c ../javascript/shell.c ../common/session.c \
    ../common/wasi.c bundle.s -o "$OUT/libengine.so"
