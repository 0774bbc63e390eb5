schema: 1
description: wazero, a compiler and an interpreter in Go
license: Apache-2.0
release: 1.12.0
shared: [../common]
layers:
  - name: go
    debian:
      suites: [trixie-backports]
      dependencies: false
      packages: [golang-1.27-go, golang-1.27-src, golang-golang-x-sys-dev]
  - name: wazero
    debian:
      suites: [sid]
      dependencies: false
      packages: [golang-github-tetratelabs-wazero-dev=1.12.0-2]
build:
  - export PATH="/usr/lib/go-1.27/bin:$PATH" GOFLAGS="-mod=mod -trimpath -buildvcs=false" GOPROXY=off GOTOOLCHAIN=local
  - export CGO_ENABLED=1 CGO_CFLAGS="$CFLAGS" CGO_LDFLAGS="$CFLAGS $LDFLAGS"
  - cp ../common/session.c ../common/runtime.h ../common/etalon_engine.h adapter
  # For `wazero@COMMIT`, the commit's files lie here, and are built in place of the release.
  - if [ "$(ls | grep -cvxE 'adapter|engine.yaml|releases|linux-.*[.]lock')" != 0 ]; then go mod edit -replace github.com/tetratelabs/wazero=.. adapter/go.mod; fi
  - go build -C adapter -buildmode=c-shared -ldflags='-w -buildid=' -o libengine.so
  - go vet -C adapter
  - gofmt -d adapter
  - cp adapter/libengine.so "$OUT"
