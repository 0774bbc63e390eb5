//! Resolves a request to files that are ready to measure.

use std::path::Path;

use etalon_builder::{BuildTarget, ResolvedEngine, Session, resolve_engines};
use etalon_measure::{Benchmark, Engine, fit_schedule};
use etalon_model::{
    BenchmarkFailure, FailureKind, Host, METHOD, RUN_SCHEMA, Record, RunHeader, RunSettings,
    find_baseline,
};
use etalon_support::{Failure, IoContext, Result};
use etalon_workspace::{Context, ResolvedBenchmark};
use itertools::chain;
use tempfile::TempDir;

use crate::benchmarks::BenchmarkBuilder;
use crate::build::{Artifacts, engine_targets, recipe_targets};
use crate::{BuildFailure, DEFAULT_ENGINE, EngineRequest, RunRequest, identify, labels, programs};

pub struct Plan {
    pub request: RunRequest,
    /// The request's, with their CPUs chosen.
    pub settings: RunSettings,
    pub benchmarks: Vec<Benchmark>,
    /// Each engine, once for each variant. The first is the baseline.
    pub engines: Vec<Engine>,
    pub failures: Vec<BuildFailure>,
    // These three keep temporary files alive.
    artifacts: Artifacts,
    commits: Vec<Context>,
    scratch: TempDir,
}

impl Plan {
    /// Checks the request, and builds or fetches what it names. It measures nothing.
    pub fn resolve(context: &Context, mut request: RunRequest) -> Result<Self> {
        let settings = request.checked_settings()?;
        let names = match &request.engines {
            Some(engines) => engines.expanded_names()?,
            None => Vec::new(),
        };
        order_variants(&mut request, names.len())?;
        let wanted = request.engines.clone().unwrap_or_default();
        let benchmarks = match request.bundle {
            Some(_) => Vec::new(),
            None => request.benchmarks.resolve(&context.workspace)?,
        };
        let session = Session::new(context, &request.build);
        let engines = resolve_engines(&session, &names, &wanted.source_options())?;
        let engine_targets = engine_targets(&engines)?;
        let has_native = engines
            .iter()
            .any(|engine| matches!(engine, ResolvedEngine::Native));

        let mut plan = Self {
            request,
            settings,
            benchmarks: Vec::new(),
            engines: Vec::new(),
            failures: Vec::new(),
            artifacts: Artifacts::default(),
            commits: Vec::new(),
            scratch: context.scratch()?,
        };
        // Pinned recipes are built beside the engines. Anything else comes first, so that a mistake
        // in it shows before an engine's long build.
        let recipes = benchmarks.iter().filter_map(ResolvedBenchmark::recipe);
        let recipes: Vec<_> = recipes
            .flat_map(|recipe| recipe_targets(recipe, has_native))
            .collect();
        let asked = &plan.request.benchmarks;
        if !recipes.is_empty() && asked.variants.is_empty() && asked.checksums == wanted.checksums {
            let all = chain!(
                engine_targets.clone(),
                recipes.into_iter().map(BuildTarget::from)
            );
            plan.artifacts.add(&session, all, wanted.checksums)?;
        }
        plan.add_benchmarks(context, &benchmarks, has_native)?;
        plan.artifacts
            .add(&session, engine_targets, wanted.checksums)?;
        plan.add_engines(context, &engines, &names, &wanted)?;
        Ok(plan)
    }

    fn add_benchmarks(
        &mut self,
        context: &Context,
        resolved: &[ResolvedBenchmark],
        has_native: bool,
    ) -> Result<()> {
        let request = &self.request;
        let scratch = self.scratch.path();
        let builder = BenchmarkBuilder {
            context,
            request,
            resolved,
            has_native,
            artifacts: &mut self.artifacts,
            commits: &mut self.commits,
            scratch,
        };
        (self.benchmarks, self.failures) = builder.build()?;
        if request.names_by_path {
            name_by_path(&mut self.benchmarks);
        }
        if let Some(folder) = &request.benchmarks.working_dir {
            set_working_dir(&mut self.benchmarks, folder)?;
        }
        if let Some(bundle) = &request.bundle {
            self.benchmarks = bundle.receive_benchmarks(context, scratch)?;
        }
        programs::invoke(
            &mut self.benchmarks,
            &request.benchmarks.invocation,
            scratch,
        )?;
        self.benchmarks
            .iter_mut()
            .try_for_each(|benchmark| programs::rewrite(benchmark, &self.settings, scratch))
    }

    fn add_engines(
        &mut self,
        context: &Context,
        resolved: &[ResolvedEngine],
        names: &[String],
        wanted: &EngineRequest,
    ) -> Result<()> {
        let engines = resolved.iter().map(|engine| self.artifacts.engine(engine));
        let mut engines = engines.collect::<Result<Vec<_>>>()?;
        if self.request.names_by_path {
            for (engine, name) in engines.iter_mut().zip(names) {
                engine.identity.label.clone_from(name);
            }
        }
        if let Some(reference) = engines.last_mut().filter(|_| wanted.reference.is_some()) {
            reference.identity.label += " (reference)";
            reference.identity.is_reference = true;
        }
        configure_engines(context, &mut engines, wanted)?;
        engines.sort_by_key(|engine| !engine.identity.is_reference);
        if let Some(baseline) = &wanted.baseline {
            let labels: Vec<_> = engines
                .iter()
                .map(|engine| &engine.identity.label)
                .collect();
            let index = find_baseline(baseline, &labels, names.iter())?;
            engines[..=index].rotate_right(1);
        }
        self.engines = identify::pairs(engines, &self.request.benchmarks.variants);
        for native in self.engines.iter_mut().filter(|engine| engine.is_native()) {
            identify::add_programs(&mut native.identity, &self.benchmarks);
        }
        if let Some(bundle) = &self.request.bundle {
            self.engines
                .extend(bundle.receive_engines(context, self.scratch.path())?);
        }
        Ok(())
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
            schema: RUN_SCHEMA,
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
            benchmarks: self.benchmarks.iter().map(Benchmark::identity).collect(),
            part_of: self.request.part_of,
            command: self.request.command.clone(),
        }
    }

    /// The builds that failed, as records of a run file.
    pub(crate) fn failure_records(&self) -> Vec<Record> {
        let mut records = Vec::new();
        for build in &self.failures {
            let is_affected = |engine: &&Engine| {
                engine.identity.variant_name() == build.variant.as_deref()
                    && (engine.is_native() || !build.is_native)
            };
            let labels: Vec<_> = if build.is_native || build.variant.is_some() {
                let affected = self.engines.iter().filter(is_affected);
                affected
                    .map(|engine| Some(engine.identity.label.clone()))
                    .collect()
            } else {
                vec![None]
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

fn name_by_path(benchmarks: &mut [Benchmark]) {
    let here = std::env::current_dir().unwrap_or_default();
    for benchmark in given_by_path(benchmarks) {
        let module = &benchmark.build().module;
        benchmark.name = module
            .strip_prefix(&here)
            .unwrap_or(module)
            .display()
            .to_string();
    }
}

/// Gives the variants names that differ, and puts first the one that the baseline names, if it names one.
fn order_variants(request: &mut RunRequest, engine_count: usize) -> Result<()> {
    let variants = &mut request.benchmarks.variants;
    labels::tell_variants_apart(variants);
    let names: Vec<_> = variants.iter().map(|variant| &variant.name).collect();
    let is_variant = |baseline: &mut String| {
        names.contains(&&*baseline) || (engine_count == 1 && names.len() > 1)
    };
    if let Some(baseline) = request
        .engines
        .as_mut()
        .and_then(|engines| engines.baseline.take_if(is_variant))
    {
        let index = find_baseline(&baseline, &names, [].iter())?;
        variants[..=index].rotate_right(1);
    }
    Ok(())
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
            && engine.library().is_none()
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
    for build in given_by_path(benchmarks).flat_map(|benchmark| &mut benchmark.builds) {
        build.working_dir.clone_from(&folder);
    }
    Ok(())
}
