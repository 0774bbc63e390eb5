//! Checks that benchmarks keep their contract: first by their bytes, and then by running them.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use etalon_builder::Checksums;
use etalon_measure::{Benchmark, Engine, RoundRunner, contract_faults, needed_features};
use etalon_model::{Event, FailureKind, Phase, RunSettings, WasmFeature, Workload};
use etalon_runner::{HostRequest, Plan, RunRequest};
use etalon_support::{IoContext, Result, one_line};
use etalon_workspace::{Context, ResolvedBenchmark, is_text_module};
use itertools::{Itertools, chain};
use serde::Serialize;

/// The catalogue aims at 20 to 500 ms, and machines differ by more than twice.
const SENSIBLE_MILLISECONDS: std::ops::Range<f64> = 5.0..2000.0;
/// Between the first run's start and the last one's, so that a printed clock shows.
const LEAST_GAP: Duration = Duration::from_millis(1100);

#[derive(Default, Serialize)]
pub struct Validation {
    path: String,
    pub valid: bool,
    faults: Vec<String>,
    warnings: Vec<String>,
    features: Vec<WasmFeature>,
    /// The measured region of the default workload, on the first engine that ran it.
    nanoseconds: Option<f64>,
}

/// A request with no engines has its benchmarks checked by their bytes alone. With `strict`, a
/// warning makes a benchmark invalid.
pub fn validate(
    context: &Context,
    mut request: RunRequest,
    strict: bool,
) -> Result<Vec<Validation>> {
    let mut rows = Vec::new();
    for benchmark in select(context, &request.benchmarks.targets)? {
        // A module that cannot be a benchmark needs no engine to say so.
        if let ResolvedBenchmark::Module(path) = &benchmark
            && !is_text_module(path)
        {
            let row = Validation::of(path, path.display(), None)?;
            if request.engines.is_none() || !row.faults.is_empty() {
                rows.push(row);
                continue;
            }
        }
        request.benchmarks.resolved.push(benchmark);
    }
    if !request.benchmarks.resolved.is_empty() {
        // What is being written has no checksums yet, or old ones.
        request.benchmarks.checksums = Checksums::Ignore;
        request.host = HostRequest::UNPINNED;
        rows.extend(validate_plan(context, &Plan::resolve(context, request)?)?);
    }
    for row in &mut rows {
        row.valid = row.faults.is_empty() && (row.warnings.is_empty() || !strict);
    }
    Ok(rows)
}

/// Any file but a suite is taken for a module, whatever its name ends in.
fn select(context: &Context, targets: &[String]) -> Result<Vec<ResolvedBenchmark>> {
    let mut selected = Vec::new();
    for target in targets {
        if Path::new(target).is_file() && !target.ends_with(".suite") {
            selected.push(ResolvedBenchmark::Module(target.into()));
        } else {
            let words = std::slice::from_ref(target);
            selected.extend(context.workspace.select_benchmarks(words)?);
        }
    }
    Ok(selected)
}

fn validate_plan(context: &Context, plan: &Plan) -> Result<Vec<Validation>> {
    let _host_guard = context.lock_host()?;
    let (native_failures, module_failures): (Vec<_>, Vec<_>) =
        plan.failures.iter().partition(|build| build.is_native);
    let mut rows = Vec::new();
    for benchmark in &plan.benchmarks {
        let name = &benchmark.name;
        let resolved = &plan.request.benchmarks.resolved;
        let mut recipes = resolved.iter().filter_map(ResolvedBenchmark::recipe);
        let recipe = recipes.find(|target| {
            target.folder == benchmark.expected.folders[0] && benchmark.has_recipe()
        });
        let build = benchmark.build();
        let (module, _) = build.runnable();
        let mut row = match recipe {
            Some(target) => Validation::of(module, name, Some(&target.recipe.features))?,
            None => Validation::of(module, build.module.display(), None)?,
        };
        if build.times_all_of_start() {
            row.warnings.push(
                "it has no markers, so all of `_start` is measured; call bench_start() and bench_end() around the work".into(),
            );
        }
        let unbuilt = native_failures
            .iter()
            .filter(|build| build.benchmark == *name);
        row.faults
            .extend(unbuilt.map(|build| format!("natively, {}", build.failure)));
        if row.faults.is_empty() && !plan.engines.is_empty() {
            row.run(context, benchmark, &plan.engines)?;
        }
        rows.push(row);
    }
    rows.extend(module_failures.iter().map(|build| Validation {
        path: build.benchmark.clone(),
        faults: vec![build.failure.to_string()],
        ..Validation::default()
    }));
    Ok(rows)
}

impl Validation {
    /// Checks what a module's bytes alone can show.
    fn of(module: &Path, name: impl ToString, stated: Option<&[WasmFeature]>) -> Result<Self> {
        let mut row = Self {
            path: name.to_string(),
            faults: contract_faults(module)?,
            ..Self::default()
        };
        if row.faults.is_empty() {
            match needed_features(&fs::read(module).reading(module)?) {
                Ok(features) => row.features = features,
                Err(cause) => row.faults.push(format!(
                    "it is not valid WebAssembly ({cause}); build it again"
                )),
            }
        }
        if stated.is_some_and(|stated| row.features.iter().any(|needed| !stated.contains(needed))) {
            let list = WasmFeature::list(&row.features);
            row.faults.push(format!(
                "its recipe does not state all that it needs; write `features: [{list}]`"
            ));
        }
        Ok(row)
    }

    /// Each workload on each engine, twice. It stops at the first fault.
    fn run(&mut self, context: &Context, benchmark: &Benchmark, engines: &[Engine]) -> Result<()> {
        let scratch = context.scratch()?;
        let began = Instant::now();
        let workloads = [(Workload::Default, "default"), (Workload::Small, "small")];
        let mut firsts = [None, None];
        for pause in [Duration::ZERO, LEAST_GAP] {
            context
                .interrupt
                .sleep(pause.saturating_sub(began.elapsed()))?;
            for ((workload, size), first) in workloads.into_iter().zip(&mut firsts) {
                let round_runner = RoundRunner {
                    settings: RunSettings::single_round(workload),
                    scratch: scratch.path(),
                    interrupt: &context.interrupt,
                };
                for engine in engines {
                    let outcome = round_runner.round(benchmark, &[engine])?;
                    let place = format!("on {} with the {size} workload", engine.identity.label);
                    let time = outcome.count(engine, Phase::Execution, &Event::NANOSECONDS);
                    self.nanoseconds = self.nanoseconds.or(time);
                    self.faults.extend(outcome.failures.iter().map(|failure| {
                        let is_recorded =
                            failure.kind == FailureKind::WrongOutput && benchmark.has_recipe();
                        let next = if is_recorded {
                            "\nif the change is meant, run `etalon build NAME --update-expected`"
                        } else {
                            ""
                        };
                        format!("{place}, {}{next}", failure.message)
                    }));
                    self.warnings
                        .extend(outcome.skips.iter().map(|skip| skip.warning().message));
                    if time.is_some()
                        && *first.get_or_insert(outcome.printed.clone()) != outcome.printed
                    {
                        let why = if pause.is_zero() {
                            "the first engine's; print nothing that depends on the engine, the platform or chance"
                        } else {
                            "the first run's, so it is not deterministic; print no times, addresses or random numbers"
                        };
                        self.faults
                            .push(format!("{place}, its output differs from {why}"));
                    }
                    if !self.faults.is_empty() {
                        return Ok(());
                    }
                }
            }
        }
        self.warnings.sort();
        self.warnings.dedup();
        let Some((nanoseconds, [stdout, stderr])) = self.nanoseconds.zip(firsts[0].take()) else {
            self.faults
                .push("no engine ran it; name another with -e".into());
            return Ok(());
        };
        if stdout.is_empty() && stderr.is_empty() {
            self.warnings.push(
                "it prints nothing, so a wrong result would pass; print a checksum of its work"
                    .into(),
            );
        } else if !benchmark.expected.is_known(Workload::Default) {
            self.warnings.push(
                "it has no expected output yet; record that with `etalon build NAME --update-expected`, or write default.stdout.expected".into(),
            );
        }
        self.judge_length(nanoseconds / 1e6);
        Ok(())
    }

    fn judge_length(&mut self, milliseconds: f64) {
        let why = if milliseconds < SENSIBLE_MILLISECONDS.start {
            "too short to rise above noise"
        } else if milliseconds >= SENSIBLE_MILLISECONDS.end {
            "too long to repeat often"
        } else {
            return;
        };
        self.warnings.push(format!(
            "its measured region takes {milliseconds:.3} ms, which is {why}; size its workload for 20 to 500 ms"
        ));
    }

    pub fn text(&self) -> String {
        let state = match (self.valid, self.faults.is_empty()) {
            (true, _) => "valid",
            (_, true) => "refused by --strict",
            _ => "not a benchmark",
        };
        let time = self.nanoseconds.filter(|_| self.valid);
        let time = time.map(|time| format!("{:.1} ms", time / 1e6));
        let features = WasmFeature::list(&self.features);
        let needs = (!features.is_empty()).then(|| format!("needs {features}"));
        let heading = chain!([format!("{}: {state}", self.path)], time, needs).join(", ");
        let warnings = self
            .warnings
            .iter()
            .map(|warning| format!("warning: {warning}"));
        let notes = self.faults.iter().cloned().chain(warnings).join("\n");
        let lines = chain!([heading], notes.lines().map(|line| format!("  {line}")));
        lines.map(|line| one_line(&line) + "\n").collect()
    }
}
