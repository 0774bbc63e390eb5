//! Measures drifted targets against their pinned bytes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use etalon_builder::{BuildTarget, Checksums, Status, Verified, only_library};
use etalon_model::NATIVE;
use etalon_report::{Report, ReportOptions};
use etalon_runner::{BenchmarkRequest, EngineRequest, Plan, RunRequest, execute, locate_run_file};
use etalon_support::{Failure, Fault, Result};
use etalon_workspace::{Base, BuiltFiles, Context, Kind, ResolvedBenchmark, Target, Variant};
use serde::Serialize;

use crate::VerifyRequest;

const SIDES: [&str; 2] = ["pinned", "rebuilt"];

/// One run, or why there could be none.
#[derive(Serialize)]
pub struct Cost {
    /// The labels of the drifted targets that it is of.
    pub(crate) targets: Vec<String>,
    pub(crate) run_file: Option<PathBuf>,
    pub(crate) report: Option<Report>,
    pub(crate) error: Option<String>,
}

struct Drifted<'a> {
    target: &'a BuildTarget,
    builds: &'a [BuiltFiles; 2],
}

/// The modules share a run, and so do the native programs. Each engine has one of its own.
pub(crate) fn measure(
    context: &Context,
    request: &VerifyRequest,
    template: &RunRequest,
    targets: &[BuildTarget],
    verified: &[Verified],
) -> Result<Vec<Cost>> {
    let mut costs = Vec::new();
    let mut drifted = Vec::new();
    for (target, result) in targets.iter().zip(verified) {
        if result.outcome.status != Status::Drifted {
            continue;
        }
        match &result.outcome.builds {
            Some(Ok(builds)) => drifted.push(Drifted { target, builds }),
            Some(Err(why)) => costs.push(Cost::unmeasured(vec![target.to_string()], why)),
            None => {}
        }
    }
    let selection = &request.selection;
    let template = RunRequest {
        build: request.build.clone(),
        ..template.clone()
    };
    let of_kind = |kind| {
        drifted
            .iter()
            .filter(move |drifted| drifted.target.kind() == kind)
    };
    let native = EngineRequest {
        names: vec![NATIVE.into()],
        ..EngineRequest::default()
    };
    for (kind, engines) in [
        (Kind::Benchmark, template.engines.clone()),
        (Kind::Native, Some(native)),
    ] {
        let group: Vec<_> = of_kind(kind).collect();
        if !group.is_empty() {
            let run = RunRequest {
                benchmarks: as_variants(&group),
                engines,
                ..template.clone()
            };
            costs.push(Cost::of(context, &group, run)?);
        }
    }
    for engine in of_kind(Kind::Engine) {
        let run = RunRequest {
            benchmarks: BenchmarkRequest {
                checksums: Checksums::Ignore,
                ..BenchmarkRequest::of(selection.benchmarks.clone())
            },
            engines: Some(as_libraries(engine)),
            ..template.clone()
        };
        costs.push(Cost::of(context, &[engine], run)?);
    }
    Ok(costs)
}

fn as_variants(group: &[&Drifted]) -> BenchmarkRequest {
    let recipes = || {
        group
            .iter()
            .filter_map(|drifted| Some((drifted.target.recipe()?, drifted.builds)))
    };
    let variant = |side: usize| {
        let builds = recipes().map(|(recipe, builds)| (recipe.id(), builds[side].clone()));
        Variant {
            name: SIDES[side].into(),
            base: Base::Built(builds.collect::<BTreeMap<_, _>>()),
            ..Variant::default()
        }
    };
    let resolved = recipes().map(|(recipe, _)| {
        let kind = Kind::Benchmark;
        ResolvedBenchmark::Recipe(
            Box::new(Target {
                kind,
                ..recipe.clone()
            }),
            None,
        )
    });
    BenchmarkRequest {
        resolved: resolved.collect(),
        variants: vec![variant(0), variant(1)],
        ..BenchmarkRequest::default()
    }
}

fn as_libraries(engine: &Drifted) -> EngineRequest {
    let libraries = engine.builds.iter().filter_map(|build| {
        let library = only_library(&build.files).ok()?;
        Some(build.folder.join(library.path.as_path()))
    });
    EngineRequest {
        names: libraries
            .map(|path| path.to_string_lossy().into_owned())
            .collect(),
        labels: SIDES
            .map(|side| format!("{side} {}", engine.target.name()))
            .into(),
        ..EngineRequest::default()
    }
}

impl Cost {
    /// What verifying found must be printed, so only an interruption is an error.
    fn of(context: &Context, group: &[&Drifted], request: RunRequest) -> Result<Self> {
        let targets = group
            .iter()
            .map(|drifted| drifted.target.to_string())
            .collect();
        match run(context, request) {
            Ok((run_file, report)) => Ok(Self {
                targets,
                run_file: Some(run_file),
                report: Some(report),
                error: None,
            }),
            Err(failure) if failure.fault == Fault::Interrupted => Err(failure),
            Err(failure) => Ok(Self::unmeasured(targets, failure)),
        }
    }

    fn unmeasured(targets: Vec<String>, why: impl ToString) -> Self {
        Self {
            targets,
            run_file: None,
            report: None,
            error: Some(why.to_string()),
        }
    }
}

fn run(context: &Context, mut request: RunRequest) -> Result<(PathBuf, Report)> {
    let plan = match Plan::resolve(context, request.clone()) {
        // A new toolchain moves the engine that measures too. That is the same on both sides.
        Err(Failure {
            fault: Fault::Check,
            ..
        }) => {
            request.engines.get_or_insert_default().checksums = Checksums::Ignore;
            Plan::resolve(context, request)
        }
        resolved => resolved,
    }?;
    let run_file = locate_run_file(context, "runs", None, false)?;
    execute(context, &plan, &run_file, &mut |_| Ok(()))?;
    let report = Report::of_files(std::slice::from_ref(&run_file), &ReportOptions::default())?;
    Ok((run_file, report))
}
