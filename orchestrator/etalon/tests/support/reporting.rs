//! Results in Sightglass's formats, whose numbers a test can choose.

use serde_json::{Value, json};

use super::{Ran, Sandbox};

pub(crate) const COLUMNS: [&str; 9] = [
    "arch",
    "engine",
    "engine_flags",
    "wasm",
    "process",
    "iteration",
    "phase",
    "event",
    "count",
];

/// One execution in each of three iterations of a process for each of these counts.
pub(crate) fn samples(
    engine: &str,
    wasm: &str,
    counts: impl IntoIterator<Item = f64>,
) -> Vec<Value> {
    let process = |(process, count): (u32, f64)| {
        [0, 1, 2].map(|iteration| {
            json!({"arch": "x86_64", "engine": engine, "engine_flags": "-O opt-level=2", "wasm": wasm, "process": 100 + process,
                   "iteration": iteration, "phase": "Execution", "event": "nanoseconds", "count": count as u64})
        })
    };
    (0..).zip(counts).flat_map(process).collect()
}

/// Ten counts within half a percent of `level`.
pub(crate) fn steady(level: f64) -> impl Iterator<Item = f64> {
    [3, -4, 1, 5, -2, 0, -5, 2, -1, 4]
        .map(|step| level * (1.0 + f64::from(step) / 1000.0))
        .into_iter()
}

/// `old` and `new`, where `new` takes `ratio` times as long on `b.wasm`, and as long on `a.wasm`.
pub(crate) fn two_engines(ratio: f64) -> Vec<Value> {
    let cases = [
        ("old", "a.wasm", 1.0),
        ("new", "a.wasm", 1.0),
        ("old", "b.wasm", 1.0),
        ("new", "b.wasm", ratio),
    ];
    cases
        .iter()
        .flat_map(|(engine, wasm, ratio)| samples(engine, wasm, steady(1_234_567.0 * ratio)))
        .collect()
}

pub(crate) fn as_json(rows: &[Value]) -> String {
    json!(rows).to_string()
}

pub(crate) fn as_table(
    rows: &[Value],
    columns: &[&str],
    builder: &mut csv::WriterBuilder,
) -> String {
    let mut writer = builder.from_writer(Vec::new());
    writer.write_record(columns).unwrap();
    for row in rows {
        let cell = |name: &&str| {
            row[name]
                .as_str()
                .map_or_else(|| row[name].to_string(), String::from)
        };
        writer.write_record(columns.iter().map(cell)).unwrap();
    }
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

pub(crate) fn as_csv(rows: &[Value]) -> String {
    as_table(rows, &COLUMNS, &mut csv::WriterBuilder::new())
}

pub(crate) fn report(bytes: impl AsRef<[u8]>, options: &str) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write("results", bytes);
    sandbox.run_without_docker(&format!("report results {options}"))
}

pub(crate) fn judged(rows: &[Value]) -> Value {
    report(as_json(rows), "--format json").exits(0).json()
}

pub(crate) const HOSTILE: &str = "=cmd|' <script>document.title='owned'</script>\n\x1b[31m*[a](b)";

/// Four engines in two phases. `twin` is as quick as `jit`, and `interpreter` lacks `c.wasm`.
pub(crate) fn four_engines() -> Vec<Value> {
    let mut all = Vec::new();
    for (engine, compilation, execution) in [
        ("baseline", 10.0, 2.0),
        ("jit", 100.0, 1.0),
        ("twin", 100.0, 1.0),
        ("interpreter", 1.0, 20.0),
    ] {
        for (wasm, size) in [("a.wasm", 1e6), ("b.wasm", 4e6), ("c.wasm", 9e9)] {
            if (engine, wasm) == ("interpreter", "c.wasm") {
                continue;
            }
            let mut compiled = samples(engine, wasm, steady(size * compilation));
            compiled
                .iter_mut()
                .for_each(|row| row["phase"] = "Compilation".into());
            all.extend(compiled);
            all.extend(samples(engine, wasm, steady(size * execution)));
        }
    }
    all.iter_mut()
        .for_each(|row| row["engine_flags"] = "".into());
    all
}
