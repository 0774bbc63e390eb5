schema: 1
description: Ada, the URL parser of Node.js, parses, resolves and edits URLs
license: MIT OR Apache-2.0
language: cpp
features: []
shared: [../common]
sources:
  - crate: ada-url
    version: 4.0.0
    sha256: c153db7a5a9f8a92a313dff0fecbbb28198542fc98bf024b961baf9896408347
    into: upstream
build:
  - sh ../common/workloads.sh 25000 300 # URLs
  - make -j"$JOBS"
