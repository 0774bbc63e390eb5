//! From the chosen benchmarks and engines to files that are ready to measure.

use etalon_build::{Artifact, Builds, Checksums, Engine, Goal, Session, Sourcing, check_library};
use etalon_measure::{Benchmark as ReadyBenchmark, Engine as ReadyEngine};
use etalon_model::{BenchmarkFailure, FailureKind, Fault, Record};
use etalon_workspace::{Benchmark, Kind, Target, Workspace};

use crate::Failure;

mod ready;

pub(crate) const DEFAULT_ENGINE: &str = "wasmtime";

/// With no target and no suite, the default suite.
pub(crate) fn select(
    workspace: &Workspace,
    targets: &[String],
    suites: &[String],
) -> Result<Vec<Benchmark>, Failure> {
    match targets.is_empty() && suites.is_empty() {
        true => workspace.select_benchmarks(&["default".into()]),
        false => workspace.select_with_suites(targets, suites),
    }
}

pub(crate) struct Prepared {
    pub(crate) benchmarks: Vec<ReadyBenchmark>,
    /// One for each engine asked for, in order.
    pub(crate) engines: Vec<ReadyEngine>,
    /// The benchmarks that did not build, or not to their checksums.
    pub(crate) failures: Vec<(String, Failure)>,
    /// Likewise for native builds, by the name of each module that was built.
    pub(crate) native_failures: Vec<(String, Failure)>,
    /// They hold the copies of libraries from working trees.
    _built: Built,
}

/// Goals, with what building each gave.
struct Built(Vec<(Vec<Goal>, Builds)>);

impl Built {
    fn artifact(&self, goal: &Goal) -> Result<&Artifact, Failure> {
        let mut all = self
            .0
            .iter()
            .flat_map(|(goals, builds)| goals.iter().zip(&builds.targets));
        let found = all.find(|(own, _)| own.is(goal));
        let (_, built) = found.ok_or_else(|| Failure::check("it was not built"))?;
        built
            .as_ref()
            .map(|built| &built.artifact)
            .map_err(Clone::clone)
    }
}

/// Engines are always held against their checksums, and benchmarks as `policy` says.
pub(crate) fn prepare(
    session: &Session,
    (benchmarks, policy): (&[Benchmark], Checksums),
    (engines, sourcing): (&[String], &Sourcing),
) -> Result<Prepared, Failure> {
    let engines = etalon_build::resolve_engines(session, engines, sourcing)?;
    let has_native = engines
        .iter()
        .any(|engine| matches!(engine, Engine::Native));
    let native_of = |target: &Target| target.native().filter(|_| has_native).map(Goal::from);
    let mut goals = Vec::new();
    for engine in &engines {
        match engine {
            Engine::Library(path) => {
                check_library(path).map_err(|failure| failure.about(path.display()))?
            }
            Engine::Goal(goal) => goal.clone().add_to(&mut goals),
            Engine::Native => {}
        }
    }
    for target in benchmarks.iter().filter_map(Benchmark::recipe) {
        Goal::from(target.clone()).add_to(&mut goals);
        native_of(target)
            .into_iter()
            .for_each(|goal| goal.add_to(&mut goals));
    }
    let is_checked = |goal: &Goal| policy == Checksums::Check || goal.kind() == Kind::Engine;
    let (checked, others) = goals.into_iter().partition(is_checked);
    let build = |(goals, policy): (Vec<Goal>, _)| {
        etalon_build::build(session, &goals, policy).map(|builds| (goals, builds))
    };
    let built = Built(
        [(others, policy), (checked, Checksums::Check)]
            .into_iter()
            .map(build)
            .collect::<Result<_, _>>()?,
    );

    let (mut ready, mut failures, mut unbuilt) = (Vec::new(), Vec::new(), Vec::new());
    for benchmark in benchmarks {
        let (target, module) = match benchmark {
            Benchmark::Recipe(target, module) => (&**target, module.as_deref()),
            Benchmark::Module(path) => {
                ready.push(ready::module_by_path(path)?);
                continue;
            }
        };
        let native = native_of(target)
            .map(|goal| built.artifact(&goal))
            .transpose();
        let artifact = built.artifact(&target.clone().into());
        let modules = artifact.and_then(|artifact| {
            ready::built_modules((target, module), artifact, native.clone().ok().flatten())
        });
        match (modules, native) {
            (Err(failure), _) | (_, Err(failure)) if failure.fault != Fault::Check => {
                return Err(failure.about(target));
            }
            (Err(failure), _) => failures.push((target.name.clone(), failure)),
            (Ok(modules), native) => {
                let places = ready.len()..ready.len() + modules.len();
                unbuilt.extend(places.filter_map(|place| Some((place, native.clone().err()?))));
                ready.extend(modules);
            }
        }
    }
    crate::labels::tell_benchmarks_apart(&mut ready);

    let ready_engine = |engine: &Engine| match engine {
        Engine::Library(path) => ready::engine_by_path(path),
        Engine::Native => Ok(ready::native_engine(&ready)),
        Engine::Goal(goal) => (built
            .artifact(goal)
            .and_then(|artifact| ready::built_engine(goal, artifact)))
        .map_err(|failure| failure.about(format!("engine {goal}"))),
    };
    let named = |(place, failure): (usize, _)| (ready[place].identity.name.clone(), failure);
    Ok(Prepared {
        engines: engines.iter().map(ready_engine).collect::<Result<_, _>>()?,
        native_failures: unbuilt.into_iter().map(named).collect(),
        benchmarks: ready,
        failures,
        _built: built,
    })
}

/// One engine that is kept in the cache.
pub(crate) fn prepare_engine(session: &Session, goal: &Goal) -> Result<ReadyEngine, Failure> {
    let goals = vec![goal.clone()];
    let builds = etalon_build::build(session, &goals, Checksums::Check)?;
    ready::built_engine(goal, Built(vec![(goals, builds)]).artifact(goal)?)
}

impl Prepared {
    /// What did not build, as lines of a run file.
    pub(crate) fn unbuilt(&self) -> impl Iterator<Item = Record> {
        let natives = self.engines.iter().filter(|engine| engine.is_native());
        let natively = natives.flat_map(|engine| {
            self.native_failures
                .iter()
                .map(move |own| (own, Some(engine)))
        });
        let all = self.failures.iter().map(|own| (own, None)).chain(natively);
        all.map(|((name, failure), engine)| {
            Record::Failure(BenchmarkFailure {
                benchmark: name.clone(),
                engine: engine.map(|engine| engine.identity.label.clone()),
                kind: FailureKind::Build,
                message: failure.to_string(),
            })
        })
    }

    /// For a command that needs every benchmark.
    pub(crate) fn whole(self) -> Result<Self, Failure> {
        match self.failures.first().or(self.native_failures.first()) {
            Some((name, failure)) => Err(failure.clone().about(name)),
            None => Ok(self),
        }
    }
}
