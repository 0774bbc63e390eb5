//! `--measure-baseline`: builds each baseline, and measures it in the same rounds as the commit.

use std::collections::BTreeSet;

use etalon_model::{Event, Phase, RunHeader, Skip};
use etalon_report::{Report, ReportOptions};
use etalon_runner::{Commits, Plan, RunRequest, RunSession, close_run_file, locate_run_file};
use etalon_stats::Threshold;
use etalon_support::{Failure, Fault, Result};
use etalon_workspace::Context;
use itertools::Itertools;

use crate::Repository;
use crate::judge::Judge;
use crate::note::Key;
use crate::outcome::Outcome;
use crate::run_medians::is_usual_event;

/// One thing to judge: an event in a phase of a benchmark.
struct Metric {
    key: Key,
    phase: Phase,
    event: Event,
}

/// Gives the outcome, and the errors of benchmarks that could not be judged.
pub(crate) fn judge(
    repository: &Repository,
    mut request: RunRequest,
    judge: &Judge,
    env: &str,
) -> Result<(Outcome, Vec<String>)> {
    let context = repository.context;
    let rules = judge.settings;
    if request.checked_settings()?.processes == Some(1) {
        return Err(Failure::input(
            "--processes 1 gives no interval, so every commit would pass; take 2 rounds or more",
        ));
    }
    request.is_check = true;
    request.engines.get_or_insert_default().source.repository = Some(repository.top()?);
    let commits = Commits::take_from(context, &mut request)?;
    let mut plan = Plan::resolve(context, request)?.complete()?;
    let candidate = || commits.needed_engine("the commit to judge", &judge.commit.id);

    // The commit is first tried alone, to learn which events it has.
    plan.engines = vec![candidate()?];
    let header = RunSession::checked_header(context, &plan)?;
    plan.settings.measures.clone_from(&header.settings.measures);
    let benchmarks = std::mem::take(&mut plan.benchmarks);
    let metrics = metrics(&header, env);
    let keys: Vec<_> = metrics.iter().map(|metric| metric.key.clone()).collect();
    let baselines = judge.baselines(&keys)?;

    let mut rows = Vec::new();
    let mut warnings = Vec::new();
    let mut errors = Vec::new();
    let anchors: BTreeSet<_> = baselines.iter().map(|baseline| &baseline.commit).collect();
    for anchor in anchors {
        let wanted = metrics
            .iter()
            .zip(&baselines)
            .filter(|(_, baseline)| baseline.commit == *anchor);
        let keys = wanted.clone().map(|(metric, _)| &metric.key);
        let names: BTreeSet<_> = keys.clone().map(|key| &key.benchmark).collect();
        plan.benchmarks.clone_from(&benchmarks);
        plan.benchmarks
            .retain(|benchmark| names.contains(&benchmark.name));
        plan.settings.threshold_percent = keys
            .map(|key| rules.tolerance_of(&key.benchmark, &key.metric))
            .reduce(Threshold::min)
            .unwrap_or(rules.usual_tolerance());
        let baseline_engine = commits
            .needed_engine("the baseline", anchor)
            .map_err(as_missing)?;
        plan.engines = vec![baseline_engine, candidate()?];
        let report = measure(context, &plan)?;
        for (Metric { key, phase, event }, baseline) in wanted {
            let benchmark = &key.benchmark;
            let compared = report
                .comparisons
                .iter()
                .find(|row| (&row.benchmark, &row.phase, &row.event) == (benchmark, phase, event));
            let median = |side: usize| {
                report.median(benchmark, &plan.engines[side].identity.label, *phase, event)
            };
            match (compared, median(0), median(1)) {
                (Some(row), ..) if row.observations < 2 => errors.push(format!(
                    "{benchmark} got one round, which judges nothing; raise --time-limit"
                )),
                (Some(row), ..) => {
                    let before = row.baseline_median;
                    let value = row.candidate_median;
                    let estimate = row.judgement.estimate();
                    rows.push(judge.measured(key.clone(), baseline, before, value, estimate));
                    warnings.extend(row.warnings.iter().cloned());
                }
                (None, Some(before), _) => {
                    rows.push(judge.unmeasured(key.clone(), baseline, before))
                }
                (None, None, None)
                    if *event == plan.settings.deciding()
                        && !report.has_failure_or_skip(benchmark) =>
                {
                    errors.push(format!(
                        "{benchmark} gave no count of {event} in {phase}; see `etalon doctor`"
                    ));
                }
                (None, None, _) => {}
            }
        }
        errors.extend(report.failures.iter().map(ToString::to_string));
        warnings.extend(report.skipped.iter().map(Skip::warning));
    }
    if rows.is_empty() && errors.is_empty() {
        return Err(Failure::environment(
            "no benchmark ran on both the baseline and the commit; give others",
        ));
    }
    let warnings = warnings.into_iter().unique().collect();
    Ok((
        judge.conclude(rows, warnings),
        errors.into_iter().unique().collect(),
    ))
}

/// The metrics of a run of one engine with this header.
fn metrics(header: &RunHeader, env: &str) -> Vec<Metric> {
    let settings = &header.settings;
    let conditions = header.conditions();
    let engine = &header.engines[0];
    // The baseline may tell its code's size where the commit no longer does.
    let mut events: BTreeSet<_> = header.events.iter().cloned().collect();
    events.insert(Event::CODE_BYTES);
    events.retain(|event| is_usual_event(settings, event));
    let mut metrics = Vec::new();
    for benchmark in &header.benchmarks {
        // Sampling does not wait for instantiation beside execution, so it would always be unsure.
        for phase in settings.phases().filter(|&phase| settings.waits_for(phase)) {
            let has = |event: &&Event| phase == Phase::Compilation || **event != Event::CODE_BYTES;
            for event in events.iter().filter(has).cloned() {
                let key = Key::new(env, &benchmark.name, engine, &conditions, phase, &event);
                metrics.push(Metric { key, phase, event });
            }
        }
    }
    metrics
}

/// A baseline that does not build is not the fault of the commit that is judged.
fn as_missing(failure: Failure) -> Failure {
    Failure {
        fault: failure.fault.max(Fault::Environment),
        ..failure
    }
}

fn measure(context: &Context, plan: &Plan) -> Result<Report> {
    let session = RunSession::open(context, plan)?;
    let path = locate_run_file(context, "runs", None, false)?;
    let mut writer = session.create_run_file(&path)?;
    let measured = session.measure(&path, &mut |record| writer.append(record));
    close_run_file(writer, measured, "the builds are kept")?;
    Report::of_files(&[path], &ReportOptions::default())
}
