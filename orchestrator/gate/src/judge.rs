//! Judges one commit, or one branch, against the history before it.

use std::collections::{BTreeSet, HashSet};

use etalon_model::Warning;
use etalon_stats::{Estimate, Judgement};
use etalon_support::{Failure, Result, did_you_mean, short_rev};
use etalon_workspace::GateSettings;

use crate::anchor::{Anchor, Track};
use crate::declaration::{Declaration, Direction};

use crate::history::{self, Commit, History, Point, Series};
use crate::note::Key;
use crate::notes::Notes;
use crate::outcome::{Outcome, Row, Status};

/// A commit to judge, with the history that holds its baselines.
pub(crate) struct Judge<'a> {
    pub(crate) settings: &'a GateSettings,
    pub(crate) commit: Commit,
    /// The commit, and the others that it brings.
    branch: Vec<Commit>,
    history: History,
}

impl<'a> Judge<'a> {
    /// With no `base`, the history ends at the commit's first parent. With one, it ends where the
    /// branch left it, since the branch lacks whatever came later.
    pub(crate) fn read(
        notes: &Notes,
        commit: &str,
        base: Option<&str>,
        settings: &'a GateSettings,
    ) -> Result<Self> {
        let git = notes.git();
        let fork = base
            .map(|base| git.merge_base([base, commit]))
            .transpose()?;
        let end = match fork {
            Some(None) => {
                return Err(Failure::environment(
                    "the baseline is missing, since --base shares no history with this commit; in a shallow clone, run `git fetch --unshallow`",
                ));
            }
            Some(Some(fork)) if fork != commit => Some(fork),
            _ => git.commit(&format!("{commit}^"))?,
        };
        let (history, branch) = match &end {
            Some(end) => (
                History::read(notes, end, settings.depth)?,
                history::log(notes, false, &[commit, &format!("^{end}")])?,
            ),
            None => (
                History {
                    is_cut: history::is_grafted(notes, commit)?,
                    ..History::default()
                },
                history::log(notes, false, &[commit])?,
            ),
        };
        let found = history::log(notes, true, &["--max-count=1", commit])?.pop();
        Ok(Self {
            settings,
            commit: found.ok_or_else(|| {
                Failure::environment(format!("git cannot show {commit}; run `git fsck`"))
            })?,
            branch,
            history,
        })
    }

    /// Judges each series in the commit's note, or only those of one environment.
    pub(crate) fn judge_notes(&self, env: Option<&str>) -> Result<Outcome> {
        let (mut latest, damage) = history::series(std::slice::from_ref(&self.commit));
        let envs: BTreeSet<_> = latest.keys().map(|key| key.env).collect();
        latest.retain(|key, _| env.is_none_or(|env| env == key.env));
        if latest.is_empty() {
            let next = match (&damage, envs.is_empty()) {
                (_, false) => format!("its environments are {envs:?}"),
                (Some(damage), _) => damage.message.clone(),
                _ => "run `etalon record RUN_FILE` or `etalon notes fetch`, or give --measure-baseline".into(),
            };
            let place = env
                .map(|env| format!(" for --env {env}"))
                .unwrap_or_default();
            let commit = short_rev(&self.commit.id);
            return Err(Failure::environment(format!(
                "{commit} has no metrics{place}; {next}"
            )));
        }
        let (earlier, older_damage) = history::series(&self.history.commits);
        let known: HashSet<_> = earlier.keys().map(|key| key.env).collect();
        let mut rows = Vec::new();
        let mut is_doubtful = false;
        for (&key, points) in &latest {
            let track = self.track(key, &earlier, &points[0]);
            let noise = track.noise(&points[0].values, key.event().precision());
            let tolerance = self.settings.tolerance_of(key.benchmark, key.metric);
            let mut row = Row::new(key.owned(), Some(points[0].value()), tolerance);
            match track.anchor(noise, tolerance) {
                Some((point, anchor)) => {
                    let estimate = noise.compare(&point.values, &points[0].values);
                    let baseline = self.baseline(point.at, anchor);
                    let declared = track.pending();
                    self.decide(&mut row, &baseline, point.value(), estimate, declared);
                    is_doubtful |= !noise.is_known() && key.metric.ends_with("seconds");
                }
                None if known.contains(key.env) => row.status = Status::New,
                None => {}
            }
            // The true anchor may lie beyond the end of the clone.
            let is_unanchored = row.anchor.is_none_or(|anchor| anchor == Anchor::Oldest);
            let is_restarted = earlier
                .get(&key)
                .is_some_and(|all| all.len() > track.points.len());
            let is_decided = matches!(row.status, Status::Regressed | Status::Declared);
            if self.history.is_cut && is_unanchored && !is_restarted && !is_decided {
                row.status = Status::Missing;
            }
            rows.push(row);
        }
        let doubt = is_doubtful.then(|| {
            let message = "these timings are from separate runs, and too few to show their noise; record exact counts \
                           with `etalon run --measure callgrind`, or give --measure-baseline";
            Warning::new("separate-runs", message)
        });
        let judged: HashSet<_> = latest.keys().map(|key| key.env).collect();
        let absent = earlier
            .keys()
            .filter(|key| judged.contains(key.env) && !latest.contains_key(key));
        rows.extend(absent.filter_map(|&key| self.absent(key, &earlier)));
        let warnings = damage.into_iter().chain(older_damage).chain(doubt);
        Ok(self.conclude(rows, warnings.collect()))
    }

    /// The row of a series that the commit lacks, unless an earlier commit declared its removal.
    /// A benchmark that fails or is skipped is not recorded, and would otherwise pass unseen.
    fn absent(&self, key: Key<&str>, earlier: &Series) -> Option<Row> {
        let track = self.track(key, earlier, earlier.get(&key)?.last()?);
        if track.pending().contains(&Direction::Removal) {
            return None;
        }
        let tolerance = self.settings.tolerance_of(key.benchmark, key.metric);
        let (point, anchor) = track.anchor(track.noise(&[], key.event().precision()), tolerance)?;
        let mut row = Row::new(key.owned(), None, tolerance);
        let baseline = self.baseline(point.at, anchor);
        let before = point.value();
        self.decide(&mut row, &baseline, before, Estimate::default(), Vec::new());
        Some(row)
    }

    /// The points since the benchmark last changed.
    fn track<'b>(&self, key: Key<&'b str>, series: &'b Series<'b>, latest: &Point) -> Track<'b> {
        let points = series.get(&key).map_or(&[][..], Vec::as_slice);
        let unlike = points.iter().rposition(|point| !point.is_like(latest));
        Track {
            points: &points[unlike.map_or(0, |index| index + 1)..],
            declared: self.history.declared(key),
        }
    }

    /// Gives, for each series, the commit to build as its baseline: the latest that notes or
    /// declarations anchor it at, in any environment, or else the end of the history.
    pub(crate) fn baselines(&self, keys: &[Key]) -> Result<Vec<Baseline>> {
        let missing =
            || Failure::environment(format!("the baseline is missing; {}", self.advice()));
        let (series, _) = history::series(&self.history.commits);
        let baseline = |key: &Key| {
            let key = key.borrowed();
            let tolerance = self.settings.tolerance_of(key.benchmark, key.metric);
            let is_alike = |other: Key<&str>| {
                other
                    == Key {
                        env: other.env,
                        ..key
                    }
            };
            let alike = series.iter().filter(|(other, _)| is_alike(**other));
            let recorded = alike.filter_map(|(&other, points)| {
                let track = self.track(other, &series, points.last()?);
                let (point, anchor) =
                    track.anchor(track.noise(&[], key.event().precision()), tolerance)?;
                Some((point.at, anchor))
            });
            let declared = self
                .history
                .declared(key)
                .into_iter()
                .rfind(|&(_, direction)| direction != Direction::Removal)
                .map(|(at, _)| (at, Anchor::Declared));
            let base = || Some((self.history.commits.len().checked_sub(1)?, Anchor::Base));
            let place = recorded
                .chain(declared)
                .max_by_key(|(at, _)| *at)
                .or_else(base);
            let (at, anchor) = place.ok_or_else(missing)?;
            Ok(self.baseline(at, anchor))
        };
        keys.iter().map(baseline).collect()
    }

    fn baseline(&self, at: usize, anchor: Anchor) -> Baseline {
        let commit = self.history.commits[at].id.clone();
        Baseline { commit, at, anchor }
    }

    /// The row of a metric that was measured in the same rounds as its baseline.
    pub(crate) fn measured(
        &self,
        key: Key,
        baseline: &Baseline,
        before: f64,
        value: f64,
        estimate: Estimate,
    ) -> Row {
        let tolerance = self.settings.tolerance_of(&key.benchmark, &key.metric);
        let mut row = Row::new(key, Some(value), tolerance);
        self.decide(&mut row, baseline, before, estimate, Vec::new());
        row
    }

    /// The row of a metric that its baseline gave in those rounds, and the commit did not.
    pub(crate) fn unmeasured(&self, key: Key, baseline: &Baseline, before: f64) -> Row {
        let tolerance = self.settings.tolerance_of(&key.benchmark, &key.metric);
        let declared = self.history.declared(key.borrowed()).into_iter();
        let since = declared.filter(|&(at, _)| at > baseline.at);
        let since = since.map(|(_, direction)| direction).collect();
        let mut row = Row::new(key, None, tolerance);
        self.decide(&mut row, baseline, before, Estimate::default(), since);
        row
    }

    fn declarations(&self) -> impl Iterator<Item = (&str, &Declaration)> {
        self.branch.iter().flat_map(|commit| {
            let declarations = commit.message.declarations.iter();
            declarations.map(|declaration| (short_rev(&commit.id), declaration))
        })
    }

    /// Fills in the row's baseline, judgement and status.
    fn decide(
        &self,
        row: &mut Row,
        baseline: &Baseline,
        before: f64,
        estimate: Estimate,
        mut declared: Vec<Direction>,
    ) {
        let covering = self
            .declarations()
            .filter(|(_, declaration)| declaration.covers(row.key.borrowed()));
        declared.extend(covering.map(|(_, declaration)| declaration.direction));
        row.baseline = Some(before);
        row.baseline_commit = Some(baseline.commit.clone());
        row.anchor = Some(baseline.anchor);
        row.judgement = Judgement::of(estimate, row.tolerance_percent);
        row.status = match row.direction() {
            Some(direction) if declared.contains(&direction) => Status::Declared,
            _ => row.undeclared_status(),
        };
    }

    fn advice(&self) -> String {
        if self.history.is_cut {
            format!(
                "this clone is shallow, and ends within the {} commits that the gate looks back; run `git fetch --unshallow`, or lower --depth",
                self.settings.depth
            )
        } else if self.history.commits.is_empty() {
            "this commit has no parent".into()
        } else {
            format!(
                "none of the {} commits before has a note for that environment; run `etalon notes fetch`, or give --measure-baseline",
                self.history.commits.len()
            )
        }
    }

    /// Builds the outcome, with warnings of faulty declarations.
    pub(crate) fn conclude(&self, rows: Vec<Row>, mut warnings: Vec<Warning>) -> Outcome {
        for commit in &self.branch {
            let misses = commit.message.near_misses.iter();
            warnings.extend(misses.map(|miss| {
                Warning::new("near-miss", format!("{}: {miss}", short_rev(&commit.id)))
            }));
        }
        let names = |part: usize| rows.iter().map(|row| row.key.parts()[part]).collect();
        let [envs, benchmarks, ways, metrics]: [BTreeSet<_>; 4] = std::array::from_fn(names);
        for (commit, declaration) in self.declarations() {
            for (what, patterns, names) in [
                ("benchmark", &declaration.benchmarks[..], &benchmarks),
                ("metric", &declaration.metrics[..], &metrics),
                ("environment", declaration.env.as_slice(), &envs),
                ("way", declaration.way.as_slice(), &ways),
            ] {
                let stray = patterns
                    .iter()
                    .filter(|pattern| !names.iter().any(|name| pattern.matches(name)));
                warnings.extend(stray.map(|pattern| {
                    let next = did_you_mean(pattern.as_str(), names)
                        .unwrap_or("check its spelling".into());
                    let message = format!(
                        "{commit} declares `{}`, which matches no {what} here; {next}",
                        pattern.as_str()
                    );
                    Warning::new("unmatched", message)
                }));
            }
        }
        let is_missing = rows.iter().any(|row| row.status == Status::Missing);
        Outcome {
            commit: self.commit.id.clone(),
            missing: is_missing.then(|| self.advice()),
            rows,
            warnings,
        }
    }
}

pub(crate) struct Baseline {
    pub commit: String,
    /// The commit's place in the history.
    at: usize,
    anchor: Anchor,
}
