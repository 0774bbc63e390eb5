//! Summarises each engine, and compares each with the baseline.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use etalon_model::{Event, Finding, Phase, SCHEMA, Skip, Warning, find_baseline};
use etalon_stats::{Estimate, Examiner, Judgement, Precision, RUN_RISK, Risk, Threshold};
use etalon_support::Result;
use itertools::{Itertools, chain};

use crate::diagnosis::{self, logs};
use crate::document::{Comparison, Geomean, Level, Report, Summary};
use crate::engine::build_warnings;
use crate::nodes::Node;
use crate::observations::{Cell, Key, Observations, shared_keys, shared_rounds};

const TOP_FUNCTIONS: usize = 5;
/// Two builds of one engine may differ by less than this through their layout alone.
const LEAST_TIMED_CHANGE: f64 = 0.005;

/// The options that decide a report's verdicts.
#[derive(Default)]
pub struct ReportOptions {
    /// The default is the first run's threshold.
    pub threshold: Option<Threshold>,
    /// An engine's label or name, or a variant's name. The default is the first engine.
    pub baseline: Option<String>,
    /// The chance that any interval misses. The default is [`RUN_RISK`].
    pub risk: Option<f64>,
    /// The only phase to report on. The default is all.
    pub phase: Option<Phase>,
    /// How many functions of each profile to list. The default is five.
    pub top: Option<usize>,
}

impl Report {
    pub fn of_files(paths: &[PathBuf], options: &ReportOptions) -> Result<Self> {
        let mut all = Observations::read(paths)?;
        if let Some(phase) = options.phase {
            all.keep_phase(phase)?;
        }
        for run in &mut all.runs {
            run.plan.total = options.risk.unwrap_or(RUN_RISK);
        }
        let baseline = options
            .baseline
            .as_deref()
            .map_or(Ok(0), |name| find_engine(&all, name))?;
        let order: Vec<_> = chain!(
            [baseline],
            (0..all.engines.len()).filter(|column| *column != baseline)
        )
        .collect();
        let first = all.runs.first();
        let settings = first.and_then(|run| Some(&run.header.as_ref()?.settings));
        let deciding = all.runs.iter().map(|run| run.plan.deciding.clone());
        let asked = settings.map_or(Vec::new(), |settings| settings.measures.clone());
        let mut report = Self {
            schema: SCHEMA,
            engines: order
                .iter()
                .filter_map(|&column| all.engines.get(column).cloned())
                .collect(),
            threshold_percent: options
                .threshold
                .or(settings.map(|settings| settings.threshold_percent))
                .unwrap_or_default(),
            risk: options.risk.unwrap_or(RUN_RISK),
            deciding_event: first.map_or(Event::NANOSECONDS, |run| run.plan.deciding.clone()),
            measures: chain!(deciding, asked).collect(),
            nodes: Node::list(&all),
            rankings: all.rankings(),
            summaries: Vec::new(),
            levels: Vec::new(),
            comparisons: Vec::new(),
            geomeans: Vec::new(),
            modules: all.modules(),
            sizes: Vec::new(),
            profiles: Vec::new(),
            differences: Vec::new(),
            failures: std::mem::take(&mut all.failures),
            skipped: std::mem::take(&mut all.skipped),
            warnings: std::mem::take(&mut all.warnings),
            unjudged: Vec::new(),
            observations: Observations::default(),
        };
        report.summarise(&all);
        for columns in all.pairings(baseline) {
            report.compare(&all, columns);
            report.compare_sizes(&all, columns);
        }
        report.unjudged = report.find_unjudged(&all, baseline);
        // Each comparison is from one node, so it holds. A mean over unlike nodes does not.
        if !Node::are_alike(&report.nodes) {
            report.geomeans.clear();
            report.levels.clear();
            report.rankings.clear();
            let message = "the nodes are unlike, so there is no geomean; keep to one kind with `slurm.constraint`";
            report.warnings.push(Warning::new("unlike-nodes", message));
        }
        report.warnings = report.warnings.into_iter().unique().collect();
        report.observations = all;
        report.describe_profiles(options.top.unwrap_or(TOP_FUNCTIONS));
        Ok(report)
    }

    pub fn median(
        &self,
        benchmark: &str,
        engine: &str,
        phase: Phase,
        event: &Event,
    ) -> Option<f64> {
        let is_wanted = |row: &&Summary| {
            row.benchmark == benchmark
                && row.engine == engine
                && row.phase == phase
                && row.event == *event
        };
        self.summaries.iter().find(is_wanted).map(|row| row.median)
    }

    /// Drops the rows of every other event.
    pub fn keep_events(&mut self, names: &[String]) {
        let is_kept = |event: &Event| names.iter().any(|name| name == event.name());
        self.summaries.retain(|row| is_kept(&row.event));
        self.rankings.retain(|row| is_kept(&row.event));
        self.levels.retain(|row| is_kept(&row.event));
        self.comparisons.retain(|row| is_kept(&row.event));
        self.geomeans.retain(|row| is_kept(&row.event));
    }

    /// The warnings as people read them, with one line for all that is amiss with the host.
    pub fn folded_warnings(&self) -> Vec<Warning> {
        let noise = &self.observations.noise;
        let findings: Vec<_> = noise.iter().filter_map(Finding::warning).collect();
        let others = self
            .warnings
            .iter()
            .filter(|warning| !findings.contains(warning));
        chain!(Finding::summary(noise), others.cloned()).collect()
    }

    fn summarise(&mut self, all: &Observations) {
        let mut levels: BTreeMap<_, Vec<(usize, f64, Estimate)>> = BTreeMap::new();
        for (&(row, column), cell) in &all.cells {
            let benchmark = &all.benchmarks[row];
            let engine = &all.engines[column].label;
            for (key, series) in &cell.series {
                let Some(summary) = etalon_stats::Summary::of(&series.values) else {
                    continue;
                };
                let place = format!("{benchmark} on {engine}");
                let examiner = all.examiner(cell, key);
                let mut warnings =
                    diagnosis::of_trials(examiner, &place, key, series, summary.median);
                // Where rounds are shared, what matters is the ratio, which `compare` examines.
                if all.engines.len() == 1 || !all.are_paired([cell, cell]) {
                    let levels = logs(series.values.iter().copied());
                    let symptom =
                        examiner.and_then(|examiner| examiner.rounds(&levels, &[&levels]));
                    warnings
                        .extend(symptom.map(|symptom| diagnosis::describe(&place, key.0, symptom)));
                }
                self.warnings.extend(warnings.iter().cloned());
                if summary.min > 0.0 {
                    let centre = logs(series.values.iter().copied()).iter().sum::<f64>()
                        / series.values.len() as f64;
                    let precision = all.precision(cell, key);
                    let estimate = Estimate::level(&series.values, precision, all.risk(cell, key));
                    levels
                        .entry((column, key))
                        .or_default()
                        .push((row, centre, estimate));
                }
                self.summaries.push(Summary {
                    benchmark: benchmark.clone(),
                    engine: engine.clone(),
                    phase: key.0,
                    event: key.1.clone(),
                    observations: series.values.len(),
                    place: (row, column),
                    median: summary.median,
                    mean: summary.mean,
                    min: summary.min,
                    max: summary.max,
                    warnings,
                });
            }
        }
        for ((column, key), parts) in levels {
            let value = (parts.iter().map(|part| part.1).sum::<f64>() / parts.len() as f64).exp();
            let estimates: Vec<_> = parts.iter().map(|part| part.2).collect();
            let interval = Estimate::geomean(&estimates).interval;
            let rows = parts.iter().map(|part| part.0);
            self.levels.push(Level {
                engine: all.engines[column].label.clone(),
                phase: key.0,
                event: key.1.clone(),
                geomean: value,
                low: interval.map(|interval| value * interval.low),
                high: interval.map(|interval| value * interval.high),
                benchmarks: parts.len(),
                left_out: all.names_but(0..all.benchmarks.len(), rows),
            });
        }
    }

    fn compare(&mut self, all: &Observations, columns: [usize; 2]) {
        let [baseline, candidate] = columns.map(|column| &all.engines[column]);
        let mut estimates: BTreeMap<&Key, Vec<(usize, Estimate)>> = BTreeMap::new();
        let mut concerned = Vec::new();
        let mut inexact = HashSet::new();
        let unlike = build_warnings(baseline, candidate);
        self.warnings.extend(unlike.clone());
        for (row, benchmark) in all.benchmarks.iter().enumerate() {
            if all.is_identical(row, columns) {
                concerned.push(row);
                continue;
            }
            if columns
                .iter()
                .all(|&column| !all.cells.contains_key(&(row, column)))
            {
                continue;
            }
            concerned.push(row);
            let is_skipped = |skip: &Skip| {
                skip.benchmark == *benchmark
                    && [&baseline.label, &candidate.label].contains(&&skip.engine)
            };
            let cells = match all.comparable_cells(row, columns) {
                Ok(cells) => cells,
                // The skip has a warning already.
                Err(_) if self.skipped.iter().any(is_skipped) => continue,
                Err(why) => {
                    let message = format!(
                        "{benchmark} is left out of {} against {}, and of the geomean: {why}",
                        candidate.label, baseline.label
                    );
                    self.warnings.push(Warning::new("left-out", message));
                    continue;
                }
            };
            let apart = (cells[0].run != cells[1].run).then(separate_runs);
            self.warnings.extend(apart.clone());
            for key in shared_keys(cells) {
                let (estimate, mut comparison) = self.judge(all, row, columns, cells, key);
                comparison
                    .warnings
                    .extend(apart.iter().chain(&unlike).cloned());
                self.comparisons.push(comparison);
                if !all.is_exact(cells, key) {
                    inexact.insert(key);
                }
                // A rise from zero, or a fall to it, has no place in a geomean.
                if estimate.ratio.is_some_and(f64::is_normal) {
                    estimates.entry(key).or_default().push((row, estimate));
                }
            }
        }
        for (key, parts) in estimates {
            let ratios: Vec<_> = parts.iter().map(|part| part.1).collect();
            let rows = parts.iter().map(|part| part.0);
            let estimate = all
                .paired_geomean(rows, columns, key)
                .unwrap_or_else(|| Estimate::geomean(&ratios));
            let judgement = Judgement::of(estimate, self.threshold_percent);
            self.geomeans.push(Geomean {
                phase: key.0,
                event: key.1.clone(),
                baseline: baseline.label.clone(),
                candidate: candidate.label.clone(),
                judgement,
                tolerated: is_tolerated(judgement, !inexact.contains(key)),
                benchmarks: parts.len(),
                left_out: all.names_but(concerned.iter().copied(), parts.iter().map(|part| part.0)),
            });
        }
    }

    fn judge(
        &mut self,
        all: &Observations,
        row: usize,
        columns: [usize; 2],
        cells: [&Cell; 2],
        key: &Key,
    ) -> (Estimate, Comparison) {
        let series = cells.map(|cell| &cell.series[key]);
        let risks = cells.map(|cell| all.risk(cell, key));
        let [baseline, candidate] = columns.map(|column| all.engines[column].label.clone());
        let sides = columns.map(|column| self.summary(row, column, key));
        let mut warnings: Vec<_> = sides
            .iter()
            .flatten()
            .flat_map(|side| side.warnings.clone())
            .collect();
        let medians = sides.map(|side| side.map_or(0.0, |side| side.median));
        let means = sides.map(|side| side.map_or(0.0, |side| side.mean));
        let estimate = all.estimate(cells, key, risks);
        let observations = if all.are_paired(cells) {
            let pairs = shared_rounds(series);
            let symptom = all.examiner(cells[0], key).and_then(|examiner| {
                let [a, b] = series.map(|side| logs(side.values.iter().copied()));
                examiner.rounds(&logs(pairs.iter().map(|(a, b)| b / a)), &[&a, &b])
            });
            let place = format!("{} on {candidate} against {baseline}", all.benchmarks[row]);
            let warning = symptom.map(|symptom| diagnosis::describe(&place, key.0, symptom));
            self.warnings.extend(warning.clone());
            warnings.extend(warning);
            pairs.len()
        } else {
            series[0].values.len().min(series[1].values.len())
        };
        let more_rounds = estimate.rounds_lacking(self.threshold_percent, risks[0], observations);
        let pace = all.runs[cells[0].run]
            .spent
            .get(&row)
            // More time goes only to what sampling waits for.
            .filter(|_| all.examiner(cells[0], key).is_some())
            .map(|(seconds, rounds)| seconds / f64::from(*rounds));
        let judgement = Judgement::of(estimate, self.threshold_percent);
        let comparison = Comparison {
            benchmark: all.benchmarks[row].clone(),
            phase: key.0,
            event: key.1.clone(),
            judgement,
            tolerated: is_tolerated(judgement, all.is_exact(cells, key)),
            baseline_median: medians[0],
            candidate_median: medians[1],
            baseline_mean: means[0],
            candidate_mean: means[1],
            more_seconds: more_rounds
                .zip(pace)
                .map(|(rounds, pace)| (rounds as f64 * pace).ceil()),
            place: (row, columns),
            is_deciding: cells
                .iter()
                .any(|cell| all.runs[cell.run].plan.deciding == key.1),
            baseline,
            candidate,
            observations,
            schedule: all.runs[cells[0].run].schedule(row, key.0),
            more_rounds,
            warnings,
        };
        (estimate, comparison)
    }

    pub(crate) fn summary(&self, row: usize, column: usize, key: &Key) -> Option<&Summary> {
        let wanted = ((row, column), key.0, &key.1);
        let found = self
            .summaries
            .binary_search_by_key(&wanted, |row| (row.place, row.phase, &row.event));
        found.ok().map(|index| &self.summaries[index])
    }
}

impl Observations {
    fn risk(&self, cell: &Cell, key: &Key) -> Risk {
        let pairings = self.benchmarks.len() * (self.engines.len() - 1).max(1);
        self.runs[cell.run].plan.risk(&key.1, pairings)
    }

    /// How many geomeans of a phase share its risk: each candidate's, and each pair's in a ranking.
    pub(crate) fn geomean_count(&self) -> usize {
        let engines = self.engines.len();
        let pairs = if self.is_ranked() {
            engines * (engines - 1) / 2
        } else {
            0
        };
        engines - 1 + pairs
    }

    /// It is `None` unless each of these benchmarks was measured in shared rounds.
    pub(crate) fn paired_geomean(
        &self,
        rows: impl Iterator<Item = usize>,
        columns: [usize; 2],
        key: &Key,
    ) -> Option<Estimate> {
        let cells: Vec<_> = rows
            .map(|row| columns.map(|column| &self.cells[&(row, column)]))
            .collect();
        let pairs = |&cells: &[&Cell; 2]| {
            self.are_paired(cells)
                .then(|| shared_rounds(cells.map(|cell| &cell.series[key])))
        };
        let rounds = cells.iter().map(pairs).collect::<Option<Vec<_>>>()?;
        let run = &self.runs[cells.first()?[0].run];
        let risk = run.plan.geomean_risk(&key.1, self.geomean_count());
        Estimate::paired_geomean(&rounds, run.precision(&key.1), risk)
    }

    pub(crate) fn precision(&self, cell: &Cell, key: &Key) -> Precision {
        self.runs[cell.run].precision(&key.1)
    }

    fn is_exact(&self, [baseline, _]: [&Cell; 2], key: &Key) -> bool {
        matches!(self.precision(baseline, key), Precision::Within(_))
    }

    /// Only what people decide by is examined: the deciding event, less instantiation if execution
    /// was measured too.
    fn examiner(&self, cell: &Cell, key: &Key) -> Option<Examiner> {
        let (phase, event) = key;
        let is_secondary = *phase == Phase::Instantiation
            && cell.series.contains_key(&(Phase::Execution, event.clone()));
        let is_deciding = *event == self.runs[cell.run].plan.deciding && !is_secondary;
        is_deciding.then(|| Examiner::new(2 * self.cells.len()))
    }

    /// The names of those of `rows` that are not `taken`. Both are in order.
    pub(crate) fn names_but(
        &self,
        rows: impl Iterator<Item = usize>,
        taken: impl Iterator<Item = usize>,
    ) -> Vec<String> {
        let mut taken = taken.peekable();
        let absent = rows.filter(|row| taken.next_if_eq(row).is_none());
        absent.map(|row| self.benchmarks[row].clone()).collect()
    }
}

fn is_tolerated(judgement: Judgement, is_exact: bool) -> bool {
    let is_large = judgement
        .ratio
        .is_some_and(|ratio| (ratio - 1.0).abs() >= LEAST_TIMED_CHANGE);
    judgement.is_tolerated() && (is_exact || is_large)
}

fn find_engine(all: &Observations, wanted: &str) -> Result<usize> {
    let labels: Vec<_> = all.engines.iter().map(|engine| &engine.label).collect();
    let names = all.engines.iter().map(|engine| {
        let variant = engine.variant.as_ref().filter(|variant| *variant == wanted);
        variant.unwrap_or(&engine.name)
    });
    find_baseline(wanted, &labels, names)
}

fn separate_runs() -> Warning {
    let message = "the engines were measured in separate runs, so a change in the machine reads as \
                   a change in the engine; measure them in one run for a true verdict";
    Warning::new("separate-runs", message)
}
