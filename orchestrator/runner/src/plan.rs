//! Resolves a request to files that are ready to measure.

use std::path::Path;

use etalon_builder::{Session, resolve_engines};
use etalon_measure::{Benchmark, Engine, fit_schedule};
use etalon_model::{
    BenchmarkFailure, FailureKind, Host, METHOD, Record, RunHeader, RunSettings, SCHEMA,
    find_baseline,
};
use etalon_support::{Failure, IoContext, Result};
use etalon_workspace::Context;
use tempfile::TempDir;

use crate::build::{Artifacts, BuildFailure};
use crate::{DEFAULT_ENGINE, EngineRequest, RunRequest, labels};

pub struct Plan {
    pub request: RunRequest,
    /// The request's, with their CPUs chosen.
    pub settings: RunSettings,
    pub benchmarks: Vec<Benchmark>,
    /// The first is the baseline.
    pub engines: Vec<Engine>,
    pub failures: Vec<BuildFailure>,
    // These two keep temporary files alive.
    _artifacts: Artifacts,
    _unpacked_bundle: Option<TempDir>,
}

impl Plan {
    /// Checks the request, and builds or fetches what it names. It measures nothing.
    pub fn resolve(context: &Context, request: RunRequest) -> Result<Self> {
        let settings = request.checked_settings()?;
        let wanted = request.engines.clone().unwrap_or_default();
        let names = match &request.engines {
            Some(engines) => engines.expanded_names()?,
            None => Vec::new(),
        };
        let resolved_benchmarks = match request.bundle {
            Some(_) => Vec::new(),
            None => request.benchmarks.resolve(&context.workspace)?,
        };

        let session = Session::new(context, &request.build);
        let resolved_engines = resolve_engines(&session, &names, &wanted.source_options())?;
        let checksums = request.benchmarks.checksums;
        let artifacts =
            Artifacts::build(&session, &resolved_benchmarks, &resolved_engines, checksums)?;
        let (mut benchmarks, failures) = artifacts.benchmarks(&resolved_benchmarks)?;
        let engines = resolved_engines
            .iter()
            .map(|engine| artifacts.engine(engine, &benchmarks));
        let mut engines = engines.collect::<Result<Vec<_>>>()?;

        if request.names_by_path {
            name_by_path(&mut benchmarks, &mut engines, &names);
        }
        configure_engines(context, &mut engines, &wanted)?;
        if let Some(baseline) = &wanted.baseline {
            let labels: Vec<_> = engines
                .iter()
                .map(|engine| &engine.identity.label)
                .collect();
            let index = find_baseline(baseline, &labels, names.iter())?;
            engines[..=index].rotate_right(1);
        }
        if let Some(folder) = &request.benchmarks.working_dir {
            set_working_dir(&mut benchmarks, folder)?;
        }
        let mut unpacked_bundle = None;
        if let Some(bundle) = &request.bundle {
            let folder = unpacked_bundle.insert(context.scratch()?);
            bundle.receive(context, folder.path(), &mut benchmarks, &mut engines)?;
        }
        Ok(Self {
            request,
            settings,
            benchmarks,
            engines,
            failures,
            _artifacts: artifacts,
            _unpacked_bundle: unpacked_bundle,
        })
    }

    /// Fails unless every benchmark was built.
    pub fn complete(self) -> Result<Self> {
        match self.failures.first() {
            Some(first) => Err(first.failure.clone().about(&first.benchmark)),
            None => Ok(self),
        }
    }

    /// Builds the header of a run that begins now. Findings and events are added later.
    pub(crate) fn header(&self, host: Host) -> RunHeader {
        let mut settings = self.settings.clone();
        fit_schedule(&mut settings, &self.engines);
        RunHeader {
            schema: SCHEMA,
            method: METHOD,
            etalon_version: env!("CARGO_PKG_VERSION").into(),
            started_unix_ms: jiff::Timestamp::now().as_millisecond().unsigned_abs(),
            // It fits in 53 bits, which every JSON reader keeps whole.
            seed: self
                .request
                .seed
                .unwrap_or_else(|| fastrand::u64(..1 << 53)),
            host,
            findings: Vec::new(),
            settings,
            events: Vec::new(),
            engines: self
                .engines
                .iter()
                .map(|engine| engine.identity.clone())
                .collect(),
            benchmarks: self
                .benchmarks
                .iter()
                .map(|benchmark| benchmark.identity.clone())
                .collect(),
            part_of: self.request.part_of,
        }
    }

    /// The builds that failed, as records of a run file.
    pub(crate) fn failure_records(&self) -> Vec<Record> {
        let natives = self.engines.iter().filter(|engine| engine.is_native());
        let native_labels: Vec<_> = natives
            .map(|engine| Some(engine.identity.label.clone()))
            .collect();
        let mut records = Vec::new();
        for build in &self.failures {
            let labels = if build.is_native {
                &native_labels[..]
            } else {
                &[None]
            };
            records.extend(labels.iter().map(|label| {
                Record::Failure(BenchmarkFailure {
                    benchmark: build.benchmark.clone(),
                    engine: label.clone(),
                    kind: FailureKind::Build,
                    message: build.failure.to_string(),
                })
            }));
        }
        records
    }
}

fn given_by_path(all: &mut [Benchmark]) -> impl Iterator<Item = &mut Benchmark> {
    all.iter_mut().filter(|benchmark| !benchmark.has_recipe())
}

fn name_by_path(benchmarks: &mut [Benchmark], engines: &mut [Engine], engine_names: &[String]) {
    let here = std::env::current_dir().unwrap_or_default();
    for benchmark in given_by_path(benchmarks) {
        let path = benchmark
            .module
            .strip_prefix(&here)
            .unwrap_or(&benchmark.module);
        benchmark.identity.name = path.display().to_string();
    }
    for (engine, name) in engines.iter_mut().zip(engine_names) {
        engine.identity.label.clone_from(name);
    }
}

/// Gives the engines their flags and labels. A label keeps a configuration's name, not its flags.
fn configure_engines(
    context: &Context,
    engines: &mut [Engine],
    request: &EngineRequest,
) -> Result<()> {
    for (position, engine) in engines.iter_mut().enumerate() {
        engine.identity.flags = request.flags_at(position);
        if let Some(flags) = &engine.identity.flags
            && engine.library.is_none()
        {
            let what = if engine.is_native() {
                "native code"
            } else {
                "a command"
            };
            return Err(Failure::input(format!(
                "{what} takes no flags, but has {flags:?}; flags pair with engines by position, so give it --engine-flags ''"
            )));
        }
    }
    labels::tell_engines_apart(engines, &request.labels);
    for Engine { identity, .. } in engines {
        if let Some(flags) = &mut identity.flags {
            *flags = context
                .workspace
                .expand_flags(&identity.name, DEFAULT_ENGINE, flags)?;
        }
    }
    Ok(())
}

fn set_working_dir(benchmarks: &mut [Benchmark], folder: &Path) -> Result<()> {
    let folder = folder
        .read_dir()
        .and_then(|_| folder.canonicalize())
        .reading(folder)?;
    if benchmarks.iter().all(Benchmark::has_recipe) {
        return Err(Failure::input(
            "--working-dir is for modules that are given by path, and a built benchmark has its own files; drop it",
        ));
    }
    for benchmark in given_by_path(benchmarks) {
        benchmark.working_dir.clone_from(&folder);
    }
    Ok(())
}
