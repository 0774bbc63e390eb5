schema: 1
description: SQLite loads, indexes, joins and updates an in-memory database of orders
license: blessing
language: c
features: []
shared: [../common]
sources:
  - crate: libsqlite3-sys
    version: 0.41.0
    sha256: 7afda52a0fe64b054cb7027592478e1121f85e3a81cb767e9920eeb4578572aa
    into: upstream
build:
  - sh ../common/workloads.sh 4000 200 # orders
  - make -j"$JOBS"
  - cp schema.sql queries.sql "$OUT"
