//! The commits of a git repository. A revert adds objects to it, so it must be Etalon's mirror.

use std::collections::HashMap;

use etalon_support::{Failure, Git, Result, short_rev};

use crate::Graph;

/// Of a culprit's files, this many are looked for in their earlier state.
const MOST_FILES: usize = 50;

pub(crate) struct GitGraph<'a>(pub Git<'a>);

impl GitGraph<'_> {
    pub(crate) fn subject(&self, commit: &str) -> Result<String> {
        self.0.checked_text(&[
            "log",
            "--no-show-signature",
            "--max-count=1",
            "--format=%s",
            commit,
            "--",
        ])
    }

    /// Makes a commit with a fixed time and author, so that its id is the same each time.
    fn commit(&self, tree: &str, parent: &str, subject: &str) -> Result<String> {
        let tree = self
            .0
            .checked_text(&["rev-parse", &format!("{tree}^{{tree}}")])?;
        let who = "Etalon <> 0 +0000";
        let text =
            format!("tree {tree}\nparent {parent}\nauthor {who}\ncommitter {who}\n\n{subject}\n");
        self.0
            .fed(text.as_bytes())
            .checked_text(&["hash-object", "-t", "commit", "-w", "--stdin"])
    }
}

impl Graph for GitGraph<'_> {
    fn path(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let [good, bad] = [from, to].map(short_rev);
        let refuse = |why: String| Err(Failure::input(why));
        match self.0.merge_base([from, to])? {
            _ if from == to => {
                return refuse(format!(
                    "--good and --bad are both {good}; give two commits"
                ));
            }
            Some(fork) if fork == from => {}
            Some(fork) if fork == to => {
                return refuse(format!(
                    "--bad {bad} is older than --good {good}; swap them, since an improvement is found too"
                ));
            }
            _ => {
                return refuse(format!(
                    "{good} and {bad} share no history; if the clone is shallow, run `git fetch --unshallow`"
                ));
            }
        }
        let listing = self.0.checked_text(&[
            "rev-list",
            "--ancestry-path",
            "--parents",
            to,
            &format!("^{from}"),
            "--",
        ])?;
        let parents: HashMap<_, _> = listing
            .lines()
            .filter_map(|line| line.split_once(' '))
            .collect();
        let earlier = |commit: &&str| {
            let mut candidates = parents.get(commit)?.split(' ');
            candidates.find(|parent| *parent == from || parents.contains_key(parent))
        };
        let mut path: Vec<_> = std::iter::successors(Some(to), earlier)
            .map(String::from)
            .collect();
        path.reverse();
        Ok(path)
    }

    fn branches(&self, parent: &str, merge: &str) -> Result<Vec<[String; 2]>> {
        let parents = self.0.checked_text(&["rev-parse", &format!("{merge}^@")])?;
        let mut branches = Vec::new();
        for tip in parents.lines().filter(|tip| *tip != parent) {
            if let Some(fork) = self.0.merge_base([parent, tip])? {
                branches.push([fork, tip.to_owned()]);
            }
        }
        Ok(branches)
    }

    /// Finds the commits whose message names this one, or that put one of its files back as it was.
    fn likely_reverts(&self, parent: &str, commit: &str, until: &str) -> Result<Vec<String>> {
        let changes = self.0.checked_text(&["diff-tree", "-r", parent, commit])?;
        let blobs = changes
            .lines()
            .filter(|line| line.starts_with(":100"))
            .filter_map(|line| line.split(' ').nth(2));
        let restoring: Vec<_> = blobs
            .take(MOST_FILES)
            .map(|blob| format!("--find-object={blob}"))
            .collect();
        let naming = vec![format!("--grep={}", &commit[..7.min(commit.len())])];
        let range = format!("{commit}..{until}");
        let mut likely_reverts = Vec::new();
        for filters in [naming, restoring]
            .iter()
            .filter(|filters| !filters.is_empty())
        {
            let mut words = vec![
                "log",
                "--no-show-signature",
                "--first-parent",
                "--no-patch",
                "--format=%H",
            ];
            words.extend(filters.iter().map(String::as_str).chain([&*range, "--"]));
            likely_reverts.extend(self.0.checked_text(&words)?.lines().map(String::from));
        }
        Ok(likely_reverts)
    }

    fn revert(&self, parent: &str, commit: &str, onto: &str) -> Result<Result<String, String>> {
        // With both sides as its children, the commit is the base of the merge. That needs no work tree.
        let target = self.commit(onto, commit, "Ours")?;
        let reverted = self.commit(parent, commit, "Theirs")?;
        match self.0.line(&[
            "merge-tree",
            "--write-tree",
            "--no-messages",
            &target,
            &reverted,
        ])? {
            Ok(tree) => self
                .commit(&tree, onto, &format!("Revert {commit}"))
                .map(Ok),
            Err(complaint) if complaint.is_empty() => {
                Ok(Err("reverting it conflicts with later commits".into()))
            }
            Err(complaint) => Ok(Err(format!(
                "reverting it needs git 2.38 or later{complaint}"
            ))),
        }
    }
}
