schema: 1
description: Go's formatter parses and prints the source of Go's HTTP server
license: BSD-3-Clause
language: go
features: []
native: false
shared: [../common-go]
layers:
  - name: go
    debian:
      suites: [trixie-backports]
      dependencies: false
      packages: [golang-1.27-go, golang-1.27-src]
    exclude: [usr/share/go-1.27/api, usr/share/go-1.27/src/cmd, usr/share/go-1.27/test]
build:
  - sed 's/^\t*//' /usr/share/go-1.27/src/net/http/server.go >"$OUT/default.input"
  - sed 's/^\t*//' /usr/share/go-1.27/src/net/http/header.go >"$OUT/small.input"
  - sh ../common-go/go.sh
