//! `--measure-baseline`: builds each baseline, and measures it in the same rounds as the commit.

use std::collections::BTreeSet;

use etalon_investigate::gate::{Case, Key, Outcome, is_usual_event};
use etalon_measure::{Engine, Machine};
use etalon_model::{Event, Phase, RunSettings, Skip};
use etalon_report::{Judging, Report};
use etalon_stats::Threshold;
use etalon_workspace::GateSettings;

use crate::commits::CommitOptions;
use crate::host::HostOptions;
use crate::prepare::select;
use crate::sampling::Sampling;
use crate::sitting::{self, Sitting};
use crate::{Context, Failure, saving};

#[derive(clap::Args)]
#[command(next_help_heading = "Measuring the baseline")]
pub(super) struct Options {
    /// Benchmarks, by name, suite, glob or path [default: the default suite]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,

    #[command(flatten)]
    commits: CommitOptions,

    #[command(flatten)]
    sampling: Sampling,

    #[command(flatten)]
    host: HostOptions,
}

impl Options {
    /// With the benchmarks that failed.
    pub(super) fn judge(
        &self,
        context: &Context,
        (repository, commit): (String, &str),
        (case, rules): (&Case, &GateSettings),
        env: &str,
    ) -> Result<(Outcome, Vec<String>), Failure> {
        let machine = Machine::this()?;
        let asked = self
            .sampling
            .settings(self.host.cpus(&machine)?, rules.usual_tolerance())?;
        if asked.processes == Some(1) {
            return Err(Failure::input(
                "--processes 1 gives no interval, so every commit would pass; take 2 rounds or more",
            ));
        }
        // The commit is first tried alone, and a lone engine has another schedule.
        let schedule = asked.schedule;
        let commits = self.commits.open(context, Some(repository))?;
        let benchmarks = commits
            .benchmarks(&select(&context.workspace, &self.targets, &[])?)?
            .benchmarks;
        let candidate = || commits.needed_engine("the commit to judge", commit);
        let engines = [candidate()?];
        let trial = Sitting::open((context, &machine), (&benchmarks, &engines), asked, None)?;
        trial.require_deciding_event()?;
        trial.announce(&self.host)?;
        let (header, identity) = (trial.header.clone(), &engines[0].identity);
        drop(trial);

        // Sampling does not wait for instantiation beside execution, so it would always be unsure.
        let settings = &header.settings;
        let phases = settings.phases().filter(|&phase| settings.waits_for(phase));
        // The baseline may tell its code's size where the commit no longer does.
        let events: BTreeSet<_> = header
            .events
            .iter()
            .cloned()
            .chain([Event::CODE_BYTES])
            .collect();
        let metrics = phases.flat_map(|phase| events.iter().map(move |event| (phase, event)));
        let metrics = Vec::from_iter(metrics.filter(|&(phase, event)| {
            is_usual_event(settings, event)
                && (phase == Phase::Compilation || *event != Event::CODE_BYTES)
        }));
        let conditions = header.conditions();
        let keys = Vec::from_iter(benchmarks.iter().flat_map(|benchmark| {
            (metrics.iter()).map(|&(phase, event)| {
                Key::new(
                    env,
                    &benchmark.identity.name,
                    identity,
                    &conditions,
                    phase,
                    event,
                )
            })
        }));
        let baselines = case.baselines(&keys)?;
        let (mut rows, mut warnings, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        for anchor in BTreeSet::from_iter(baselines.iter().map(|own| &own.commit)) {
            let wanted =
                Vec::from_iter((0..keys.len()).filter(|&index| baselines[index].commit == *anchor));
            let places = BTreeSet::from_iter(wanted.iter().map(|index| index / metrics.len()));
            let own = Vec::from_iter(places.into_iter().map(|place| benchmarks[place].clone()));
            let tolerances = wanted
                .iter()
                .map(|&index| rules.tolerance_of(&keys[index].benchmark, &keys[index].metric));
            let settings = RunSettings {
                threshold_percent: tolerances
                    .reduce(Threshold::min)
                    .unwrap_or(rules.usual_tolerance()),
                schedule,
                ..settings.clone()
            };
            let baseline = commits
                .needed_engine("the baseline", anchor)
                .map_err(as_missing)?;
            let engines = [baseline, candidate()?];
            let sitting = Sitting::open(
                (context, &machine),
                (&own, &engines),
                settings.clone(),
                self.sampling.seed,
            )?;
            let report = measure(context, &sitting)?;
            for index in wanted {
                let key = keys[index].clone();
                let benchmark = &benchmarks[index / metrics.len()].identity.name;
                let (phase, event) = metrics[index % metrics.len()];
                let compared = report.comparisons.iter().find(|row| {
                    (&row.benchmark, row.phase, &row.event) == (benchmark, phase, event)
                });
                let median = |engine: &Engine| {
                    report.median(benchmark, &engine.identity.label, phase, event)
                };
                match (compared, median(&engines[0]), median(&engines[1])) {
                    (Some(row), ..) if row.observations < 2 => errors.push(format!(
                        "{benchmark} got one round, which judges nothing; raise --time-limit"
                    )),
                    (Some(row), ..) => {
                        let medians = [row.baseline_median, row.candidate_median];
                        let estimate = row.judgement.estimate();
                        rows.push(case.measured(key, &baselines[index], medians, estimate));
                        warnings.extend(row.warnings.iter().cloned());
                    }
                    (None, Some(before), _) => {
                        rows.push(case.unmeasured(key, &baselines[index], before))
                    }
                    (None, None, None)
                        if *event == settings.deciding() && !report.has_excuse(benchmark) =>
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
        errors.dedup();
        if rows.is_empty() && errors.is_empty() {
            return Err(Failure::environment(
                "no benchmark ran on both the baseline and the commit; give others",
            ));
        }
        warnings.dedup();
        Ok((case.conclude(rows, warnings), errors))
    }
}

/// A baseline that does not build is not the fault of the commit that is judged.
fn as_missing(failure: Failure) -> Failure {
    Failure {
        fault: failure.fault.max(etalon_model::Fault::Environment),
        ..failure
    }
}

fn measure(context: &Context, sitting: &Sitting) -> Result<Report, Failure> {
    let path = saving::locate(context, "runs", None, false)?;
    let mut writer = sitting.begin(&path, [])?;
    let measured = sitting.measure(&path, &mut |record| writer.append(record));
    sitting::close(writer, measured, "the builds are kept")?;
    Report::of_files(&[path], &Judging::default())
}
