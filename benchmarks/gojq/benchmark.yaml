schema: 1
description: gojq, a jq in Go, groups and summarises JSON records
license: MIT AND BSD-3-Clause
language: go
features: []
native: false
shared: [../common, ../common-go]
layers:
  - name: go
    debian:
      suites: [trixie-backports]
      dependencies: false
      packages: [golang-1.27-go, golang-1.27-src]
    exclude: [usr/share/go-1.27/api, usr/share/go-1.27/src/cmd, usr/share/go-1.27/test]
  - name: gojq
    debian:
      suites: [trixie]
      dependencies: false
      packages: [golang-github-itchyny-gojq-dev, golang-github-itchyny-timefmt-go-dev]
build:
  - sh ../common/workloads.sh 700 20 ../common/records.c # records
  - sh ../common-go/go.sh
