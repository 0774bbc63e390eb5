//! One commit, or one branch, against the history before it.

use std::collections::{BTreeSet, HashSet};

use etalon_model::{Warning, short_rev};
use etalon_stats::{Estimate, Judgement};
use etalon_workspace::{Failure, GateSettings, Result, did_you_mean};

use super::anchor::{Anchor, Track};
use super::declaration::{Declaration, Direction};
use super::history::{self, Commit, Point, Series};
use super::{History, Key, Notes, Outcome, Row, Status};

pub struct Case<'a> {
    settings: &'a GateSettings,
    commit: Commit,
    /// The commit, and the others that it brings.
    branch: Vec<Commit>,
    history: History,
}

impl<'a> Case<'a> {
    /// With no `base`, the history ends at the commit's first parent. With one, it ends where the
    /// branch left it, since the branch lacks whatever came later.
    pub fn read(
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
        let own = history::log(notes, true, &["--max-count=1", commit])?.pop();
        Ok(Self {
            settings,
            commit: own.ok_or_else(|| {
                Failure::environment(format!("git cannot show {commit}; run `git fsck`"))
            })?,
            branch,
            history,
        })
    }

    /// Each series in the commit's note, or only those of one environment.
    pub fn judge_notes(&self, env: Option<&str>) -> Result<Outcome> {
        let (mut latest, damage) = history::series(std::slice::from_ref(&self.commit));
        let envs = BTreeSet::from_iter(latest.keys().map(|key| key.env));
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
        let (earlier, older_damage) = self.history.series();
        let known = HashSet::<_>::from_iter(earlier.keys().map(|key| key.env));
        let (mut rows, mut is_doubtful) = (Vec::new(), false);
        for (&key, own) in &latest {
            let track = self.track(key, &earlier, &own[0]);
            let noise = track.noise(&own[0].values, key.event().precision());
            let tolerance = self.settings.tolerance_of(key.benchmark, key.metric);
            let mut row = Row::new(key.owned(), Some(own[0].value()), tolerance);
            match track.anchor(noise, tolerance) {
                Some((point, anchor)) => {
                    let estimate = noise.compare(&point.values, &own[0].values);
                    let baseline = (point.value(), estimate);
                    self.settle(&mut row, (point.at, anchor), baseline, track.pending());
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
        let absent =
            (earlier.keys()).filter(|key| judged.contains(key.env) && !latest.contains_key(key));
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
        let baseline = (point.value(), Estimate::default());
        self.settle(&mut row, (point.at, anchor), baseline, Vec::new());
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

    /// For each of these, the commit to build as its baseline: the latest that notes or
    /// declarations anchor it at, in any environment, or else the end of the history.
    pub fn baselines(&self, keys: &[Key]) -> Result<Vec<Baseline>> {
        let missing =
            || Failure::environment(format!("the baseline is missing; {}", self.advice()));
        let (series, _) = self.history.series();
        let baseline = |key: &Key| {
            let key = key.borrowed();
            let tolerance = self.settings.tolerance_of(key.benchmark, key.metric);
            let alike = series.iter().filter(|(own, _)| {
                Key {
                    env: key.env,
                    ..**own
                } == key
            });
            let recorded = alike.filter_map(|(&own, points)| {
                let track = self.track(own, &series, points.last()?);
                let (point, anchor) =
                    track.anchor(track.noise(&[], key.event().precision()), tolerance)?;
                Some((point.at, anchor))
            });
            let declared = self
                .history
                .declared(key)
                .into_iter()
                .rfind(|own| own.1 != Direction::Removal)
                .map(|own| (own.0, Anchor::Declared));
            let base = || Some((self.history.commits.len().checked_sub(1)?, Anchor::Base));
            let place = recorded
                .chain(declared)
                .max_by_key(|(at, _)| *at)
                .or_else(base);
            let place = place.ok_or_else(missing)?;
            let commit = self.history.commits[place.0].id.clone();
            Ok(Baseline { commit, place })
        };
        keys.iter().map(baseline).collect()
    }

    /// For a metric that was measured in the same rounds as its baseline.
    pub fn measured(
        &self,
        key: Key,
        baseline: &Baseline,
        [before, value]: [f64; 2],
        estimate: Estimate,
    ) -> Row {
        let tolerance = self.settings.tolerance_of(&key.benchmark, &key.metric);
        let mut row = Row::new(key, Some(value), tolerance);
        self.settle(&mut row, baseline.place, (before, estimate), Vec::new());
        row
    }

    /// For a metric that its baseline gave in those rounds, and the commit did not.
    pub fn unmeasured(&self, key: Key, baseline: &Baseline, before: f64) -> Row {
        let tolerance = self.settings.tolerance_of(&key.benchmark, &key.metric);
        let declared = self.history.declared(key.borrowed()).into_iter();
        let since = declared
            .filter(|own| own.0 > baseline.place.0)
            .map(|own| own.1);
        let mut row = Row::new(key, None, tolerance);
        self.settle(
            &mut row,
            baseline.place,
            (before, Estimate::default()),
            since.collect(),
        );
        row
    }

    fn declarations(&self) -> impl Iterator<Item = (&str, &Declaration)> {
        (self.branch.iter()).flat_map(|commit| {
            let own = commit.message.declarations.iter();
            own.map(|own| (short_rev(&commit.id), own))
        })
    }

    fn settle(
        &self,
        row: &mut Row,
        (at, anchor): (usize, Anchor),
        (baseline, estimate): (f64, Estimate),
        mut declared: Vec<Direction>,
    ) {
        let covering = self
            .declarations()
            .filter(|(_, own)| own.covers(row.key.borrowed()));
        declared.extend(covering.map(|(_, own)| own.direction));
        row.baseline = Some(baseline);
        row.baseline_commit = Some(self.history.commits[at].id.clone());
        row.anchor = Some(anchor);
        row.judgement = Judgement::of(estimate, row.tolerance_percent);
        row.status = match row.direction() {
            Some(direction) if declared.contains(&direction) => Status::Declared,
            _ => row.undeclared_status(),
        };
    }

    fn advice(&self) -> String {
        match self.history.is_cut {
            true => format!(
                "this clone is shallow, and ends within the {} commits that the gate looks back; run `git fetch --unshallow`, or lower --depth",
                self.settings.depth
            ),
            false if self.history.commits.is_empty() => "this commit has no parent".into(),
            false => format!(
                "none of the {} commits before has a note for that environment; run `etalon notes fetch`, or give --measure-baseline",
                self.history.commits.len()
            ),
        }
    }

    /// Adds what is amiss in the messages.
    pub fn conclude(&self, rows: Vec<Row>, mut warnings: Vec<Warning>) -> Outcome {
        for commit in &self.branch {
            let misses = commit.message.near_misses.iter();
            warnings.extend(misses.map(|miss| {
                Warning::new("near-miss", format!("{}: {miss}", short_rev(&commit.id)))
            }));
        }
        let names =
            |part: fn(&Key) -> &str| BTreeSet::from_iter(rows.iter().map(|row| part(&row.key)));
        let (benchmarks, metrics) = (names(|key| &key.benchmark), names(|key| &key.metric));
        let (envs, ways) = (names(|key| &key.env), names(|key| &key.way));
        for (commit, own) in self.declarations() {
            for (what, patterns, names) in [
                ("benchmark", &own.benchmarks[..], &benchmarks),
                ("metric", &own.metrics[..], &metrics),
                ("environment", own.env.as_slice(), &envs),
                ("way", own.way.as_slice(), &ways),
            ] {
                let stray = patterns
                    .iter()
                    .filter(|own| !names.iter().any(|name| own.matches(name)));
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

pub struct Baseline {
    pub commit: String,
    place: (usize, Anchor),
}
