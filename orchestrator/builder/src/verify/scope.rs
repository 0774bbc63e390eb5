//! What one `verify` covers, and the ways to cover less.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use etalon_model::Digest;
use etalon_support::{Failure, Result};
use etalon_workspace::{ChecksumKey, Input};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::builder::expected_size;
use crate::inputs::{self, Inputs};
use crate::{BuildTarget, Session};

#[derive(Clone)]
pub struct Scope {
    pub targets: Vec<BuildTarget>,
    pub image: bool,
}

/// Part K of N, counting from 1.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Shard {
    /// K - 1.
    pub index: usize,
    pub count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text
            .split_once('/')
            .map(|(k, n)| (k.parse::<usize>(), n.parse()))
        {
            Some((Ok(k), Ok(count))) if (1..=count).contains(&k) => Ok(Self {
                index: k - 1,
                count,
            }),
            _ => Err("write it as K/N, with K from 1 to N"),
        }
    }
}

impl Scope {
    pub fn len(&self) -> usize {
        self.targets.len() + usize::from(self.image)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A digest that changes with any input or recorded checksum.
    pub fn fingerprint(&self, session: &Session) -> Result<Digest> {
        let base = session.base()?;
        let mut all = vec![json!(base.inputs)];
        for target in &self.targets {
            if let BuildTarget::Recipe(target) = target {
                let inputs = Inputs::gather(session, target).ok();
                all.push(json!(inputs.map(|inputs| inputs.list)));
            }
        }
        let targets = self.targets.iter().filter_map(BuildTarget::pinned);
        for pinned in targets.chain([base.pinned()]) {
            let (sums, _) = session.workspace.record_paths(&pinned);
            all.push(json!(std::fs::read(sums).ok().map(Digest::of)));
        }
        Ok(Digest::of(json!(all).to_string()))
    }

    /// Deals the targets out, largest first. It goes by committed files only, so machines agree.
    pub fn keep_shard(&mut self, session: &Session, shard: Shard) {
        let mut order = self.targets.clone();
        order.sort_by_cached_key(|target| {
            (Reverse(expected_size(session, target)), target.to_string())
        });
        let dealt = order.iter().skip(shard.index).step_by(shard.count);
        self.targets
            .retain(|target| dealt.clone().any(|other| other.is(target)));
        self.image &= order.len() % shard.count == shard.index;
    }

    /// Keeps what an edit since `rev`, committed or not, could have changed.
    pub fn keep_changed_since(&mut self, session: &Session, rev: &str) -> Result<()> {
        let base = session.base()?;
        let workspace = session.workspace;
        let root = workspace.root().ok_or_else(|| {
            Failure::input(
                "--changed-since needs a workspace in a git repository; pass --workspace",
            )
        })?;
        let changed = changed_paths(session, root, rev)?;
        let touches = |place: &Path| {
            changed
                .iter()
                .any(|path| path.starts_with(root.join(place)))
        };
        // A record that is out of step was missed by an earlier check, or the builder has changed.
        let needs_check = |pinned: &ChecksumKey, inputs: &[Input]| {
            let (sums, listed) = workspace.record_paths(pinned);
            let recorded = workspace
                .record(pinned)
                .ok()
                .flatten()
                .and_then(|record| record.inputs);
            touches(&sums) || touches(&listed) || recorded.as_deref() != Some(inputs)
        };
        let is_image_edited = changed
            .iter()
            .any(|path| path.parent() == Some(&root.join("images")));
        self.image &= is_image_edited || needs_check(&base.pinned(), &base.inputs);
        self.targets.retain(|target| {
            let BuildTarget::Recipe(target) = target else {
                return true;
            };
            let Ok(inputs) = Inputs::gather(session, target) else {
                return true;
            };
            let Ok(folders) = inputs::folders(session, target) else {
                return true;
            };
            is_image_edited
                || folders.iter().any(|(_, folder)| touches(folder))
                || needs_check(&(&**target).into(), &inputs.list)
        });
        Ok(())
    }
}

fn changed_paths(session: &Session, root: &Path, rev: &str) -> Result<Vec<PathBuf>> {
    let git = session.context.git(root);
    let commit = git.line(&["rev-parse", "--verify", "--end-of-options", &format!("{rev}^{{commit}}")])?.map_err(|complaint| {
        Failure::input(format!("--changed-since {rev}: git knows no such commit; in a shallow clone, fetch it first{complaint}"))
    })?;
    let mut names = git.checked(&[
        "diff",
        "--name-only",
        "-z",
        "--relative",
        "--no-renames",
        &commit,
        "--",
    ])?;
    names.extend(git.checked(&["ls-files", "-z", "--others", "--exclude-standard"])?);
    Ok(git.paths(&names).collect())
}
