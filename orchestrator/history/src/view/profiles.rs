use etalon_model::{Function, Profile};
use etalon_report::{Hottest, top_difference};
use etalon_stats::Threshold;
use rusqlite::Connection;
use serde::Serialize;

use crate::{Result, Sql, record};

const FUNCTIONS: usize = 15;
/// Each profile may be a megabyte to read.
const MOST_SHOWN: usize = 12;

/// Costs are for one iteration. The profiles were not taken in the same rounds, so there is no verdict.
#[derive(Serialize)]
pub struct ProfileComparison {
    pub benchmark: String,
    pub phase: String,
    pub event: String,
    pub runs: [i64; 2],
    pub baseline_total: f64,
    pub candidate_total: f64,
    /// The largest increase first.
    pub functions: Vec<FunctionChange>,
}

#[derive(Serialize)]
pub struct FunctionChange {
    #[serde(flatten)]
    pub function: Function,
    pub baseline: f64,
    pub candidate: f64,
    pub difference: f64,
}

record! {
    struct Subject {
        benchmark: String,
        phase: String,
    }
}

pub(super) fn of_run(db: &Connection, run: i64) -> Result<Vec<Hottest>> {
    let bodies: Vec<String> = db.column(
        "SELECT body FROM profiles WHERE run = ? LIMIT ?",
        (run, MOST_SHOWN),
    )?;
    bodies
        .iter()
        .map(|body| Ok(Hottest::of(&serde_json::from_str(body)?, FUNCTIONS)))
        .collect()
}

fn compare(
    db: &Connection,
    runs: [i64; 2],
    subject: &Subject,
) -> Result<Option<ProfileComparison>> {
    let load = |run: i64| -> Result<Profile> {
        let sql = "SELECT body FROM profiles WHERE run = ? AND benchmark = ? AND phase = ?";
        let body: Option<String> = db.value(sql, (run, &subject.benchmark, &subject.phase))?;
        Ok(serde_json::from_str(&body.unwrap_or_default())?)
    };
    let baseline = load(runs[0])?;
    let candidate = load(runs[1])?;
    let difference = top_difference([&baseline, &candidate], Threshold::default(), FUNCTIONS);
    let functions = difference.functions.iter().map(|row| FunctionChange {
        function: row.function.clone(),
        baseline: row.baseline,
        candidate: row.candidate,
        difference: row.difference,
    });
    Ok(
        (baseline.event == candidate.event).then(|| ProfileComparison {
            benchmark: subject.benchmark.clone(),
            phase: subject.phase.clone(),
            event: baseline.event.to_string(),
            runs,
            baseline_total: difference.baseline_total,
            candidate_total: difference.candidate_total,
            functions: functions.collect(),
        }),
    )
}

/// `first` lists the benchmarks that matter most.
pub(super) fn between(
    db: &Connection,
    runs: [i64; 2],
    first: &[&str],
) -> Result<Vec<ProfileComparison>> {
    let mut shared: Vec<Subject> = db.rows(
        "SELECT benchmark, phase FROM profiles a JOIN profiles b USING (benchmark, digest, phase) WHERE a.run = ? AND b.run = ?",
        runs,
    )?;
    let rank = |subject: &Subject| first.iter().position(|name| *name == subject.benchmark);
    shared.sort_by_cached_key(|subject| rank(subject).unwrap_or(usize::MAX));
    let contrasts = shared
        .iter()
        .take(MOST_SHOWN)
        .map(|subject| compare(db, runs, subject));
    contrasts.filter_map(Result::transpose).collect()
}

/// Compares the profiles that are nearest to the change on either side, with its machine, flags
/// and conditions.
pub(super) fn across(db: &Connection, change: &super::Change) -> Result<Option<ProfileComparison>> {
    let nearest = |test: &str, order: &str| {
        db.value(
            &format!(
                "SELECT run FROM changes c JOIN series s ON s.id = series JOIN profiles USING (benchmark, digest, phase)
                 JOIN runs ON runs.id = run AND runs.flags = s.flags
                          AND (runs.machine = s.machine OR s.kind = 'ratio' AND runs.machine IN
                               (SELECT n.id FROM machines m JOIN machines n USING (name, arch) WHERE m.id = s.machine))
                          AND coalesce(runs.conditions, '') = s.conditions
                 JOIN revisions r ON r.id = runs.revision AND r.engine = s.engine
                 JOIN revisions first ON first.id = c.revision
                 WHERE c.id = ? AND r.position {test} first.position ORDER BY r.position {order}, run DESC LIMIT 1"
            ),
            [change.id],
        )
    };
    let subject = Subject {
        benchmark: change.benchmark.clone(),
        phase: change.phase.clone(),
    };
    match nearest("<", "DESC")?.zip(nearest(">=", "ASC")?) {
        Some(runs) => compare(db, runs.into(), &subject),
        None => Ok(None),
    }
}
