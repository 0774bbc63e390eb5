schema: 1
description: OCamlgraph builds a persistent graph of words, and finds its components and shortest paths
license: LGPL-2.1-only WITH OCaml-LGPL-linking-exception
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
         libocamlgraph-ocaml-dev, libzstd1, locales, ocaml, ocaml-base, ocaml-findlib]
    exclude: [usr/share/doc, usr/share/locale, usr/share/man]
build:
  - sh ../common/workloads.sh 100 4 ../common/prose.c # paragraphs
  - sh ../common-ocaml/ocaml.sh ocamlgraph
