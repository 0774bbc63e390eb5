//! One step of `git bisect run`.

use std::path::Path;
use std::process::ExitCode;

use etalon_investigate::bisect::{self, Journal, Rules};
use etalon_model::is_commit;
use etalon_workspace::Git;

use super::Args;
use super::lab::Workbench;
use crate::{Context, Failure};

/// Git takes any code below this for a verdict on the commit, so an error must not have its usual one.
pub(crate) const ABORT: u8 = 128;
const SKIP: u8 = 125;

pub(super) struct Asked {
    pub(super) repository: String,
    /// Those that git began with, unless the user names others.
    pub(super) ends: [String; 2],
    commit: String,
}

impl Asked {
    pub(super) fn read(context: &Context, args: &Args) -> Result<Self, Failure> {
        let git = Git::new(
            &context.workspace,
            Path::new(args.repo.as_deref().unwrap_or(".")),
        );
        let repository = git.line(&["rev-parse", "--show-toplevel"])?.map_err(|complaint| {
            Failure::input(format!("--predicate judges a checkout's HEAD; run it in one, or give one with --repo{complaint}"))
        })?;
        // `git bisect start --no-checkout` moves the first of these instead.
        let commit = git.commit("BISECT_HEAD")?.or(git.commit("HEAD")?);
        let log = git.line(&["bisect", "log"])?.unwrap_or_default();
        let end = |option: &str, given: &Option<String>, terms: [&str; 2]| {
            let logged = log.lines().find_map(|line| {
                let (term, rest) = line.strip_prefix("# ")?.split_once(": [")?;
                Some(rest.split(']').next()?).filter(|own| terms.contains(&term) && is_commit(own))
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
            ends: [
                end("--good", &args.good, ["good", "old"])?,
                end("--bad", &args.bad, ["bad", "new"])?,
            ],
            commit: commit
                .ok_or_else(|| Failure::input(format!("{repository} has no commit to judge")))?,
            repository,
        })
    }

    /// The log stays unfinished, so that the next step need not confirm the change again.
    pub(super) fn answer(
        &self,
        journal: &mut Journal<Workbench>,
        ends: [&str; 2],
        rules: Rules,
    ) -> Result<ExitCode, Failure> {
        let (change, is_bad) = bisect::predicate(journal, &self.commit, ends, rules)?;
        if !change.verdict.is_change() {
            journal.finish()?;
            return Err(Failure::check(
                "no change could be confirmed between the good and the bad commit; check them, or raise --time-limit",
            ));
        }
        Ok(is_bad.map_or(SKIP, u8::from).into())
    }
}
