use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{fs, thread};

use etalon_build::Checksums;
use etalon_measure::{Benchmark, Engine, Tryout, contract_faults, needed_features};
use etalon_model::{
    Event, FailureKind, Fault, Phase, RunSettings, SCHEMA, WasmFeature, Workload, one_line,
};
use etalon_workspace::{Benchmark as Selected, IoContext};
use serde::Serialize;
use serde_json::json;

use crate::lineup::Staging;
use crate::options::{SourceOptions, group_of};
use crate::output::Printing;
use crate::prepare::Prepared;
use crate::{Context, Failure};

/// The catalogue aims at 20 to 500 ms, and machines differ by more than twice.
const SENSIBLE_MILLISECONDS: std::ops::Range<f64> = 5.0..2000.0;
/// Between the first run's start and the last one's, so that a printed clock shows.
const LEAST_GAP: Duration = Duration::from_millis(1100);

#[derive(clap::Args)]
#[command(group = group_of::<SourceOptions>("source").conflicts_with("no_run"))]
pub(crate) struct Args {
    /// Modules or components by path, or benchmarks by name, suite or glob
    #[arg(required = true, value_name = "TARGET")]
    files: Vec<String>,

    /// Check imports, exports and features only, with no engine
    #[arg(long, conflicts_with_all = ["engines", "engine_flags", "names"])]
    no_run: bool,

    /// Exit with 1 for a warning too
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    staging: Staging,

    #[command(flatten)]
    printing: Printing,
}

#[derive(Default, Serialize)]
struct Checked {
    path: String,
    valid: bool,
    faults: Vec<String>,
    warnings: Vec<String>,
    features: Vec<WasmFeature>,
    /// The measured region of the default workload, on the first engine that ran it.
    nanoseconds: Option<f64>,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    args.printing.check()?;
    let (mut rows, mut sound) = (Vec::new(), Vec::new());
    for benchmark in select(context, &args.files)? {
        // A module that cannot be a benchmark needs no engine to say so.
        match &benchmark {
            Selected::Module(path) => match Checked::of(path, path.display(), None)? {
                row if args.no_run || !row.faults.is_empty() => rows.push(row),
                _ => sound.push(benchmark),
            },
            Selected::Recipe(..) => sound.push(benchmark),
        }
    }
    if !sound.is_empty() {
        rows.extend(check_all(context, &args, &sound)?);
    }
    for row in &mut rows {
        row.valid = row.faults.is_empty() && (row.warnings.is_empty() || !args.strict);
    }
    let text = String::from_iter(rows.iter().map(Checked::text));
    args.printing
        .print(&text, &json!({"schema": SCHEMA, "files": rows}))?;
    Ok(match rows.iter().all(|row| row.valid) {
        true => ExitCode::SUCCESS,
        false => Fault::Check.exit_code().into(),
    })
}

/// Any file but a suite is taken for a module, whatever its name ends in.
fn select(context: &Context, words: &[String]) -> Result<Vec<Selected>, Failure> {
    let select = |word: &String| match Path::new(word).is_file() && !word.ends_with(".suite") {
        true => Ok(vec![Selected::Module(word.into())]),
        false => context
            .workspace
            .select_benchmarks(std::slice::from_ref(word)),
    };
    Ok(words
        .iter()
        .map(select)
        .collect::<Result<Vec<_>, _>>()?
        .concat())
}

fn check_all(
    context: &Context,
    args: &Args,
    selected: &[Selected],
) -> Result<Vec<Checked>, Failure> {
    // What is being written has no checksums yet, or old ones.
    let wanted = (selected, Checksums::Ignore);
    let prepared = match args.no_run {
        true => args.staging.undressed(context, wanted, &[])?,
        false => args.staging.prepare(context, wanted)?,
    };
    let Prepared {
        benchmarks,
        engines,
        failures,
        native_failures,
        ..
    } = &prepared;

    let (_alone, mut rows) = (context.alone()?, Vec::new());
    for benchmark in benchmarks {
        let name = &benchmark.identity.name;
        let mut recipes = selected.iter().filter_map(Selected::recipe);
        let recipe = recipes.find(|target| {
            target.folder == benchmark.expected_in[0] && !benchmark.identity.files.is_empty()
        });
        let mut row = match recipe {
            Some(target) => Checked::of(&benchmark.module, name, Some(&target.recipe.features))?,
            None => Checked::of(&benchmark.module, benchmark.module.display(), None)?,
        };
        let unbuilt = native_failures.iter().filter(|(own, _)| own == name);
        row.faults
            .extend(unbuilt.map(|(_, failure)| format!("natively, {failure}")));
        if row.faults.is_empty() && !args.no_run {
            row.run(context, benchmark, engines)?;
        }
        rows.push(row);
    }
    rows.extend(failures.iter().map(|(name, failure)| Checked {
        path: name.clone(),
        faults: vec![failure.to_string()],
        ..Checked::default()
    }));
    Ok(rows)
}

impl Checked {
    /// What its bytes alone show.
    fn of(
        module: &Path,
        name: impl ToString,
        stated: Option<&[WasmFeature]>,
    ) -> Result<Self, Failure> {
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
        if stated.is_some_and(|stated| row.features.iter().any(|own| !stated.contains(own))) {
            let list = WasmFeature::list(&row.features);
            row.faults.push(format!(
                "its recipe does not state all that it needs; write `features: [{list}]`"
            ));
        }
        Ok(row)
    }

    /// Each workload on each engine, twice. It stops at the first fault.
    fn run(
        &mut self,
        context: &Context,
        benchmark: &Benchmark,
        engines: &[Engine],
    ) -> Result<(), Failure> {
        let (scratch, began) = (context.workspace.cache()?.scratch()?, Instant::now());
        let workloads = [(Workload::Default, "default"), (Workload::Small, "small")];
        let mut firsts = [None, None];
        for pause in [Duration::ZERO, LEAST_GAP] {
            thread::sleep(pause.saturating_sub(began.elapsed()));
            for ((workload, size), first) in workloads.into_iter().zip(&mut firsts) {
                let tryout = Tryout {
                    settings: RunSettings::single_round(workload),
                    scratch: scratch.path(),
                    interrupt: &context.interrupt,
                };
                for engine in engines {
                    let outcome = tryout.round(benchmark, &[engine])?;
                    let place = format!("on {} with the {size} workload", engine.identity.label);
                    let time = outcome.count(engine, Phase::Execution, &Event::NANOSECONDS);
                    self.nanoseconds = self.nanoseconds.or(time);
                    self.faults.extend(outcome.failures.iter().map(|failure| {
                        let is_recorded = failure.kind == FailureKind::WrongOutput
                            && !benchmark.identity.files.is_empty();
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
                        let why = match pause.is_zero() {
                            true => {
                                "the first engine's; print nothing that depends on the engine, the platform or chance"
                            }
                            false => {
                                "the first run's, so it is not deterministic; print no times, addresses or random numbers"
                            }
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
        } else if !benchmark.has_expected_output(Workload::Default) {
            self.warnings.push(
                "it has no expected output yet; record that with `etalon build NAME --update-expected`, or write default.stdout.expected".into(),
            );
        }
        self.judge_length(nanoseconds / 1e6);
        Ok(())
    }

    fn judge_length(&mut self, milliseconds: f64) {
        let why = match milliseconds < SENSIBLE_MILLISECONDS.start {
            _ if SENSIBLE_MILLISECONDS.contains(&milliseconds) => return,
            true => "too short to rise above noise",
            false => "too long to repeat often",
        };
        self.warnings.push(format!(
            "its measured region takes {milliseconds:.3} ms, which is {why}; size its workload for 20 to 500 ms"
        ));
    }

    fn text(&self) -> String {
        let state = match (self.valid, self.faults.is_empty()) {
            (true, _) => "valid",
            (_, true) => "refused by --strict",
            _ => "not a benchmark",
        };
        let time = self
            .nanoseconds
            .filter(|_| self.valid)
            .map(|time| format!(", {:.1} ms", time / 1e6));
        let needs = (!self.features.is_empty())
            .then(|| format!(", needs {}", WasmFeature::list(&self.features)));
        let heading = format!(
            "{}: {state}{}{}",
            self.path,
            time.unwrap_or_default(),
            needs.unwrap_or_default()
        );
        let warnings = self
            .warnings
            .iter()
            .map(|warning| format!("warning: {warning}"));
        let notes = Vec::from_iter(self.faults.iter().cloned().chain(warnings)).join("\n");
        let lines = [heading]
            .into_iter()
            .chain(notes.lines().map(|line| format!("  {line}")));
        lines.map(|line| one_line(&line) + "\n").collect()
    }
}
