schema: 1
description: SpiderMonkey, as Debian builds its shell
# The library also holds what the shell links, such as GNU Readline and the C library.
license: MPL-2.0 AND GPL-3.0-or-later AND LGPL-2.1-or-later
release: 140.17.0
prebuilt: true
shared: [../common, ../javascript]
layers:
  - name: spidermonkey
    into: opt/runtime
    debian:
      suites: [sid]
      dependencies: false
      packages: [libmozjs-140-dev, libc6, libgcc-s1, libreadline8t64, libstdc++6, libtinfo6, zlib1g]
    exclude: [usr/include, usr/share]
build:
  - sh ../javascript/bundle.sh /opt/runtime/usr/lib/*/mozjs-140/js140 tiers.c
