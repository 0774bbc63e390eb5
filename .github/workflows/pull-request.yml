name: Pull request
on: pull_request
permissions:
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/lint

  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      # The runner is not Debian, so the tests cannot ask apt for a mirror.
      ETALON_DEBIAN_MIRROR: ${{ vars.DEBIAN_MIRROR }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: ~/.cache/etalon
          key: etalon-${{ hashFiles('checksums/**') }}
          restore-keys: etalon-
      - name: Allow perf events and user namespaces, and trust Debian's archive
        run: |
          sudo sysctl kernel.perf_event_paranoid=1 kernel.apparmor_restrict_unprivileged_userns=0
          sudo apt-get -qq update
          sudo apt-get -qq install debian-archive-keyring
      - run: .ci/test
      # A Slurm node must be root to run another user's job.
      - run: sudo --preserve-env env "PATH=$PATH" "HOME=$HOME" .ci/test system

  verify:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Verify what the change could have altered
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: >-
          cargo run --locked -- verify --all --changed-since "$BASE" --shard ${{ matrix.shard }}/3
          --allow-empty --format markdown >>"$GITHUB_STEP_SUMMARY"
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: mismatches-${{ matrix.shard }}
          path: |
            ~/.cache/etalon/v1/mismatches
            ~/.cache/etalon/v1/logs
          include-hidden-files: true
