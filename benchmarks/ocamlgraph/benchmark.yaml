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
      packages: [binaryen, js-of-ocaml, libc-bin, libjs-of-ocaml-dev, libocamlgraph-ocaml-dev, locales, ocaml, ocaml-findlib]
    exclude: [usr/share/doc, usr/share/locale, usr/share/man]
build:
  - sh ../common/workloads.sh 100 4 ../common/prose.c # paragraphs
  - sh ../common-ocaml/ocaml.sh ocamlgraph
