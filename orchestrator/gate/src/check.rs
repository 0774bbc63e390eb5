//! Judges a commit, from its notes or by measuring it.

use std::num::NonZeroUsize;

use etalon_runner::RunRequest;
use etalon_stats::Threshold;
use etalon_support::{Fault, Result};
use serde::Serialize;

use crate::judge::Judge;
use crate::outcome::{Outcome, Status};
use crate::{Repository, measuring, text};

pub struct GateRequest {
    pub revision: String,
    /// All commits since this one are judged as one change.
    pub base: Option<String>,
    /// The change to allow where the settings have no rule.
    pub tolerance: Option<Threshold>,
    pub depth: Option<NonZeroUsize>,
    /// The only environment to judge.
    pub env: Option<String>,
    /// Statuses that fail the gate, besides `Regressed` and `Lost`.
    pub fail_on: Vec<Status>,
    /// A remote whose notes to merge first.
    pub fetch: Option<String>,
    /// How to measure the baseline and the commit, if they are not to be read from notes.
    pub measure: Option<RunRequest>,
}

#[derive(Serialize)]
pub struct GateReport {
    result: GateResult,
    /// What the commit's message would need, for the changes to pass.
    declarations: String,
    /// Benchmarks that failed, or that gave nothing to judge.
    errors: Vec<String>,
    #[serde(flatten)]
    outcome: Outcome,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum GateResult {
    Passed,
    Failed,
    /// A baseline is missing.
    Missing,
}

pub fn check(repository: &Repository, request: GateRequest) -> Result<GateReport> {
    let mut settings = repository.settings(request.depth)?;
    let when_measuring = request.measure.is_some().then(Threshold::default);
    settings.tolerance = request.tolerance.or(settings.tolerance).or(when_measuring);
    let commit = repository.commit("--revision", &request.revision)?;
    let base = request
        .base
        .map(|base| repository.commit("--base", &base))
        .transpose()?;
    if let Some(remote) = &request.fetch {
        repository.fetch(remote)?;
    }
    let judge = Judge::read(&repository.notes, &commit, base.as_deref(), &settings)?;
    let env = request.env.as_deref();
    let (outcome, errors) = match request.measure {
        Some(run) => measuring::judge(repository, run, &judge, env.unwrap_or("local"))?,
        None => (judge.judge_notes(env)?, Vec::new()),
    };
    for warning in &outcome.warnings {
        repository.context.warn(&warning.message);
    }

    let mut failing = [request.fail_on, vec![Status::Regressed, Status::Lost]].concat();
    let result =
        if !errors.is_empty() || outcome.rows.iter().any(|row| failing.contains(&row.status)) {
            GateResult::Failed
        } else if outcome.missing.is_some() {
            GateResult::Missing
        } else {
            GateResult::Passed
        };
    // A change that may be noise calls for a better measurement, and not for a declaration.
    failing.retain(|status| *status != Status::Unsure);
    Ok(GateReport {
        result,
        declarations: outcome.declarations(&failing),
        errors,
        outcome,
    })
}

impl GateReport {
    pub fn text(&self) -> String {
        let is_failed = self.result == GateResult::Failed;
        text::text(&self.outcome, is_failed, &self.declarations)
    }

    pub fn markdown(&self) -> String {
        let is_failed = self.result == GateResult::Failed;
        text::markdown(&self.outcome, is_failed, &self.declarations, &self.errors())
    }

    /// The failed benchmarks, and why a baseline is missing.
    pub fn errors(&self) -> Vec<String> {
        let missing = self
            .outcome
            .missing
            .iter()
            .map(|why| format!("the baseline is missing: {why}"));
        self.errors.iter().cloned().chain(missing).collect()
    }

    /// What is to blame, unless the commit passes.
    pub fn fault(&self) -> Option<Fault> {
        match self.result {
            GateResult::Passed => None,
            GateResult::Failed => Some(Fault::Check),
            GateResult::Missing => Some(Fault::Environment),
        }
    }
}
