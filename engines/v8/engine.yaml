schema: 1
description: V8, as Debian builds it for Node.js 24
# The library also holds Node.js and what that links, such as OpenSSL, ICU and the C library.
license: BSD-3-Clause AND MIT AND Apache-2.0 AND Unicode-3.0 AND LGPL-2.1-or-later
release: 13.6.233.17
prebuilt: true
shared: [../common, ../javascript]
layers:
  - name: v8
    into: opt/runtime
    debian:
      suites: [sid]
      packages: [base-files, libnode-dev, libstdc++-15-dev]
    exclude: [usr/share]
build:
  # Debian's `node` opens scripts at fixed paths, so a small shell of ours calls V8 in its library.
  - >-
    $CXX -O2 -std=c++20 -fno-rtti -Wall -Wextra -Werror --sysroot=/opt/runtime $LDFLAGS
    -isystem /opt/runtime/usr/include/node shell.cc -lnode -o shell
  - sh ../javascript/bundle.sh ./shell tiers.c
