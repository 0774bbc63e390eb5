schema: 1
description: The WebAssembly Micro Runtime's fast interpreter, which builds in seconds
license: Apache-2.0 WITH LLVM-exception
release: 2.4.3
shared: [../common]
sources:
  - crate: wamrx-sys
    version: 0.3.0
    sha256: ab9efc67ebd6c574684794e3a25933c58d2ad3f1b1078830f8c779974132e0d1
    into: upstream
build:
  - make -j"$JOBS"
