//! The examples that end each help text. A test checks that they all parse.

pub(crate) const ETALON: &str = "\
Examples:
  etalon run                          Measure the default suite on the default engine
  etalon run -e wasmtime -e wasmi     Compare two engines
  etalon run -e wasmtime@main -e .    Compare a branch with the working tree
  etalon run -e native -e wasmtime    Show the cost over native code
  etalon bisect --good A --bad B lua  Find the commit, and the function, that slowed it
  etalon serve                        Track imported results over time
  etalon verify --all                 Rebuild everything, and compare with checksums/

Exit codes: 0 success, 1 a check failed, 2 bad input, 3 the machine lacks something, 130 interrupted";

pub(crate) const RUN: &str = "\
Examples:
  etalon run -e wasmtime -e wasmi
  etalon run sqlite lua -e wasmtime@main -e ../wasmtime --format markdown
  etalon run --engine-flags '' --engine-flags winch --phase compilation
  etalon run -e wasmtime -e 'cmd:iwasm --dir=. {wasm}'
  etalon run zstd --variant 'CFLAGS+=-O2' --variant 'CFLAGS+=-O3'
  etalon run --variant old.wasm --variant new.wasm --arg input.txt
  etalon run all --executor slurm --save run.jsonl";

pub(crate) const REPORT: &str = "\
Examples:
  etalon report run.jsonl -o report.html
  etalon report old.jsonl new.jsonl --fail-on slower";

pub(crate) const PROFILE: &str = "\
Examples:
  etalon profile lua                                  The hottest functions of one execution
  etalon profile lua --phase compilation -o lua.svg   A flame graph of the compiler
  etalon profile lua -e wasmtime@main -e .            What the working tree changed, by function
  etalon profile lua --engine-flags '' --engine-flags winch --function luaV_execute -o code.html
  etalon profile lua --profiler 'perf record -o {benchmark}.data'";

pub(crate) const BISECT: &str = "\
Examples:
  etalon bisect -e wasmtime --repo ../wasmtime --good v48.0.0 --bad main lua
  etalon bisect --good v48.0.0 --bad main lua --phase compilation --revert-check
  git bisect run etalon bisect --predicate lua";

pub(crate) const RECORD: &str = "\
Examples:
  etalon run -e . --measure callgrind --save run.jsonl
  etalon record run.jsonl --env ci-x86 --push";

pub(crate) const GATE: &str = "\
Examples:
  etalon gate --fetch                          Judge HEAD's recorded metrics
  etalon gate --base origin/main               Judge a branch, with all its declarations
  etalon gate --measure-baseline -e wasmtime   Build the baseline and HEAD, and measure both

To declare a change, put this in the commit's message:
  Metric Increase 'execution/nanoseconds':
      lua, kernels/*

Exit codes: 0 it passes, 1 an undeclared change, 2 bad input, 3 a baseline is missing";

pub(crate) const NOTES: &str = "\
Examples:
  etalon notes fetch
  etalon notes show sqlite execution";

pub(crate) const IMPORT: &str = "\
Examples:
  etalon import run.jsonl --repo ../wasmtime
  etalon import lnt/*.json
  etalon import hyperfine.json --engine mytool --revision HEAD --repo .
  ETALON_TOKEN=... etalon import run.jsonl --server https://perf.example.org";

pub(crate) const CHANGES: &str = "\
Examples:
  etalon changes
  etalon changes sqlite execution --format json";

pub(crate) const TRIAGE: &str = "\
Examples:
  etalon triage                     List the open regressions
  etalon triage 12                  Show one, with its suspects, bisect command, profiles and log
  etalon triage 12 --state active --assign me --link https://bugs.example.org/7
  etalon triage --state ignored     List those in a state";

pub(crate) const HISTORY: &str = "\
Examples:
  etalon history backup history-monday.db
  etalon history runs ci-x86
  etalon history forget 41 42";

pub(crate) const SERVE: &str = "\
Examples:
  etalon serve                        Pages and the API at http://127.0.0.1:8040
  etalon account add me               An account, which writing needs

Mail and pull requests are off until `server` in etalon.yaml turns them on.";

pub(crate) const ACCOUNT: &str = "\
Examples:
  etalon account add me
  etalon account add ci --no-password";

pub(crate) const TOKEN: &str = "\
Examples:
  etalon token create ci --label nightly
  etalon token revoke 3";

pub(crate) const BUILD: &str = "\
Examples:
  etalon build --all
  etalon build zstd --update-checksums";

pub(crate) const VERIFY: &str = "\
Examples:
  etalon verify --all
  etalon verify zstd --vary
  etalon verify --all --measure -o drift.md
  etalon verify --all --changed-since origin/main --allow-empty --format junit -o verify.xml";

pub(crate) const DIFF: &str = "\
Examples:
  etalon diff old/benchmark.wasm new/benchmark.wasm";

pub(crate) const ENGINE: &str = "\
Examples:
  etalon engine fetch wasmtime@1a2b3c4 --store https://example.org/etalon
  etalon engine check ./libmine.so
  etalon engine push wasmtime@main --store /srv/etalon --sign ci.key";

pub(crate) const IMAGE: &str = "\
Examples:
  etalon image lock
  etalon image push --store /srv/etalon";

pub(crate) const LIST: &str = "\
Examples:
  etalon list
  etalon list rust --feature simd";

pub(crate) const NEW: &str = "\
Examples:
  etalon new hello --lang c
  etalon new mine --engine --lang rust";

pub(crate) const SOURCE: &str = "\
Examples:
  etalon source pin hello
  etalon source pin v8 --update";

pub(crate) const SUITE: &str = "\
Examples:
  etalon suite pick -k 6 -o mine.suite";

pub(crate) const DOCTOR: &str = "\
Examples:
  etalon doctor --strict";

pub(crate) const DENOISE: &str = "\
Examples:
  etalon denoise -- etalon run -e wasmtime -e wasmi";

pub(crate) const VALIDATE: &str = "\
Examples:
  etalon validate hello
  etalon validate my.wasm --no-run";

pub(crate) const CLEAN: &str = "\
Examples:
  etalon clean --dry-run
  etalon clean --older-than 30d";

pub(crate) const BENCHMARK: &str = "\
Examples:
  etalon benchmark --engine ./old.so --engine ./new.so benchmarks/bz2/benchmark.wasm";

pub(crate) const EFFECT_SIZE: &str = "\
Examples:
  etalon effect-size --input-format csv -f results.csv";

pub(crate) const SUMMARIZE: &str = "\
Examples:
  etalon summarize --input-format csv -f results.csv";

pub(crate) const FINGERPRINT: &str = "\
Examples:
  etalon fingerprint --kind machine
  etalon fingerprint --kind benchmark benchmarks/bz2/benchmark.wasm";

pub(crate) const COMPLETIONS: &str = "\
Examples:
  etalon completions bash >~/.local/share/bash-completion/completions/etalon";

pub(crate) const MAN: &str = "\
Examples:
  etalon man ~/.local/share/man/man1";
