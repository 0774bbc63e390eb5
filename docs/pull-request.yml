# A sample for an engine's repository, to copy to .github/workflows/. Set the repository variables
# ETALON_REPOSITORY, to Etalon's git URL, and DEBIAN_MIRROR, since GitHub's runners have Ubuntu's.
name: Performance
on: pull_request
permissions:
  contents: read

env:
  ENGINE: wasmtime
  BENCHMARKS: default
  TIME_LIMIT: "180"
  ETALON_DEBIAN_MIRROR: ${{ vars.DEBIAN_MIRROR }}

jobs:
  compare:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      # HEAD is then the pull request merged into its base, which is HEAD^.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/cache@v4
        with:
          path: ~/.cache/etalon
          key: etalon-${{ github.event.pull_request.base.sha }}
          restore-keys: etalon-
      - name: Install Etalon
        env:
          URL: ${{ vars.ETALON_REPOSITORY }}
        run: cargo install --locked --git "$URL" etalon
      - name: Compare the timings
        run: etalon run "$BENCHMARKS" -e "$ENGINE@HEAD^" -e "$ENGINE@HEAD" --repo . --time-limit "$TIME_LIMIT" --format markdown >>"$GITHUB_STEP_SUMMARY"
      - name: Fail if the code has grown, unless a commit declares it
        run: etalon gate --measure-baseline "$BENCHMARKS" -e "$ENGINE" --base HEAD^ --measure code-bytes --format markdown >>"$GITHUB_STEP_SUMMARY"
