name: Nightly
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: read

jobs:
  vary:
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v4
      - name: Rebuild everything, plainly and under every variation
        run: >-
          cargo run --release --locked -- verify --all --vary --shard ${{ matrix.shard }}/3
          --format markdown >>"$GITHUB_STEP_SUMMARY"
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: mismatches-${{ matrix.shard }}
          path: |
            ~/.cache/etalon/v1/mismatches
            ~/.cache/etalon/v1/logs
          include-hidden-files: true
