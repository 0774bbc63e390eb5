schema: 1
description: Yojson, in OCaml, parses JSON records and pretty-prints them
license: BSD-3-Clause AND LGPL-2.1-or-later WITH OCaml-LGPL-linking-exception
language: ocaml
features: [exceptions, function-references, gc, tail-call]
native: false
shared: [../common, ../common-ocaml]
layers:
  - name: ocaml
    debian:
      suites: [sid]
      # Their dependencies include GCC and X11, which no step uses.
      dependencies: false
      packages:
        [binaryen, js-of-ocaml, libc-bin, libc6, libfindlib-ocaml, libgcc-s1, libstdc++6, libstdlib-ocaml, libstdlib-ocaml-dev,
         libyojson-ocaml, libyojson-ocaml-dev, libzstd1, locales, ocaml, ocaml-base, ocaml-findlib]
    exclude: [usr/share/doc, usr/share/locale, usr/share/man]
build:
  - sh ../common/workloads.sh 600 20 ../common/records.c # records
  - sh ../common-ocaml/ocaml.sh yojson
