//! The state of the `git bisect` that the user is running.

use std::path::Path;

use etalon_support::{Failure, Result, is_commit};
use etalon_workspace::Context;

use crate::BisectRequest;

pub(crate) struct GitBisection {
    pub(crate) repository: String,
    /// The ends are those that git began with, unless the request names others.
    pub(crate) good: String,
    pub(crate) bad: String,
    /// The commit to judge.
    pub(crate) commit: String,
}

impl GitBisection {
    pub(crate) fn read(context: &Context, request: &BisectRequest) -> Result<Self> {
        let named = request
            .run
            .engines
            .as_ref()
            .and_then(|engine| engine.source.repository.as_deref());
        let git = context.git(Path::new(named.unwrap_or(".")));
        let repository = git.line(&["rev-parse", "--show-toplevel"])?.map_err(|complaint| {
            Failure::input(format!("--predicate judges a checkout's HEAD; run it in one, or give one with --repo{complaint}"))
        })?;
        // `git bisect start --no-checkout` moves the first of these instead.
        let commit = git.commit("BISECT_HEAD")?.or(git.commit("HEAD")?);
        let log = git.line(&["bisect", "log"])?.unwrap_or_default();
        let end = |option: &str, given: &Option<String>, terms: [&str; 2]| {
            let logged = log.lines().find_map(|line| {
                let (term, rest) = line.strip_prefix("# ")?.split_once(": [")?;
                Some(rest.split(']').next()?)
                    .filter(|commit| terms.contains(&term) && is_commit(commit))
            });
            match given.as_deref().or(logged) {
                Some(rev) if rev.starts_with("HEAD") || rev.starts_with('@') => {
                    Err(Failure::input(format!(
                        "{option} {rev} would move with each step; give a commit or a branch, or leave it out"
                    )))
                }
                Some(rev) => Ok(rev.to_owned()),
                None => Err(Failure::input(format!(
                    "git has no {} commit; run `git bisect start BAD GOOD`, or give {option}",
                    terms[0]
                ))),
            }
        };
        Ok(Self {
            good: end("--good", &request.good, ["good", "old"])?,
            bad: end("--bad", &request.bad, ["bad", "new"])?,
            commit: commit
                .ok_or_else(|| Failure::input(format!("{repository} has no commit to judge")))?,
            repository,
        })
    }
}
