#!/bin/sh
# Lints and builds main.go with driver.go, and leaves it as $OUT/benchmark.wasm. Libraries come from
# Debian's packages, which are laid out for GOPATH and not as modules.
set -eu

export PATH="/usr/lib/go-1.27/bin:$PATH" GOFLAGS="-trimpath -p=$JOBS" GOTOOLCHAIN=local
export GOOS=wasip1 GOARCH=wasm GO111MODULE=off GOPATH=/usr/share/gocode
cp ../common-go/driver.go .
go build -ldflags=-buildid= -o "$OUT/benchmark.wasm" main.go driver.go
go vet main.go driver.go
gofmt -d main.go driver.go
