//! Writes, fetches and pushes a ref of notes, without losing what others write meanwhile.
//!
//! `git notes append` overwrites a concurrent writer, and its merge strategies either double lines
//! or drop repeats. So commits are made with `git fast-import`, which only ever moves a ref forward.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, UNIX_EPOCH};

use etalon_support::{AttemptError, Failure, Git, Result, is_commit, retry_after};

/// Each loss to another writer is that writer's success, so this many can write at once.
const TRIES: u64 = 40;

pub(crate) struct Notes<'a> {
    git: Git<'a>,
    reference: String,
}

/// Each note's path and blob, by the commit that the note is on.
type Tree = BTreeMap<String, (String, String)>;

impl<'a> Notes<'a> {
    /// `name` is as `git notes --ref` takes it.
    pub(crate) fn new(git: Git<'a>, name: &str) -> Result<Self> {
        let short = name
            .trim_start_matches("refs/")
            .trim_start_matches("notes/");
        let reference = format!("refs/notes/{short}");
        git.run(&["check-ref-format", &reference])?.map_err(|_| {
            Failure::input(format!(
                "--ref {name:?} is no name for notes; give one such as `perf`"
            ))
        })?;
        Ok(Self { git, reference })
    }

    pub(crate) fn reference(&self) -> &str {
        &self.reference
    }

    pub(crate) fn git(&self) -> Git<'a> {
        self.git
    }

    pub(crate) fn append(&self, commit: &str, lines: &str) -> Result<()> {
        self.retrying(|| {
            let tip = self.git.commit(&self.reference)?;
            let tree = self.tree(tip.as_deref())?;
            let known = self.blobs(tree.get(commit).map(|(_, blob)| blob))?;
            let text = joined(
                known.values().next().map_or(&[], Vec::as_slice),
                lines.as_bytes(),
            );
            let parents: Vec<_> = tip.as_deref().into_iter().collect();
            self.commit(&parents, &[(path(&tree, commit), text)], "Record metrics")
        })
    }

    /// Gives whether the remote had anything new.
    pub(crate) fn fetch(&self, remote: &str) -> Result<bool> {
        match self.remote_tip(remote)? {
            Some(tip) if !self.git.descends(&self.reference, &tip)? => {}
            _ => return Ok(false),
        }
        let incoming = format!("refs/etalon/incoming-{:016x}", fastrand::u64(..));
        // With no map, a refspec in the user's settings cannot overwrite the local notes.
        let options = [
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--refmap=",
        ];
        let refspec = format!("+{}:{incoming}", self.reference);
        let words = [&["fetch"][..], &options, &["--", remote, &refspec]].concat();
        (self.git.run(&words)?).map_err(|complaint| unreachable(remote, &complaint))?;
        let fetched = self.git.checked_text(&["rev-parse", &incoming])?;
        let merged = self.retrying(|| self.merge(&fetched));
        self.git.checked(&["update-ref", "-d", &incoming])?;
        merged.map(|()| true)
    }

    pub(crate) fn push(&self, remote: &str) -> Result<()> {
        if self.git.commit(&self.reference)?.is_none() {
            return Err(Failure::input(format!(
                "there is no {} to push; run `etalon record` first",
                self.reference
            )));
        }
        let refspec = format!("{0}:{0}", self.reference);
        let mut idle = 0;
        self.retrying(|| {
            // A refusal that no other writer explains will not pass with time.
            idle = if self.fetch(remote)? { 0 } else { idle + 1 };
            let words = [
                "push",
                "--quiet",
                "--no-follow-tags",
                "--recurse-submodules=no",
                "--",
                remote,
                &refspec,
            ];
            match self.git.run(&words)? {
                Err(complaint) if idle > 3 => Err(unreachable(remote, &complaint)),
                pushed => Ok(pushed.map(drop)),
            }
        })
    }

    fn retrying(&self, mut attempt: impl FnMut() -> Result<Result<(), String>>) -> Result<()> {
        let pauses =
            (1..TRIES).map(|tried| Duration::from_millis(fastrand::u64(..=20 * tried.min(15))));
        retry_after(pauses, self.git.interrupt(), || {
            attempt()?.map_err(|complaint| AttemptError::Transient {
                cause: format!("cannot update {}", self.reference),
                next: format!("check for a stale lock, and your right to write{complaint}"),
            })
        })
    }

    fn remote_tip(&self, remote: &str) -> Result<Option<String>> {
        let listed = self
            .git
            .line(&["ls-remote", "--", remote, &self.reference])?;
        let listed = listed.map_err(|complaint| unreachable(remote, &complaint))?;
        let mut refs = listed.lines().filter_map(|line| line.split_once('\t'));
        let found = refs.find(|(id, name)| *name == self.reference && is_commit(id));
        Ok(found.map(|(id, _)| id.to_owned()))
    }

    fn merge(&self, fetched: &str) -> Result<Result<(), String>> {
        let local = self.git.commit(&self.reference)?;
        let base = local
            .as_ref()
            .map_or(Ok(None), |local| self.git.merge_base([local, fetched]))?;
        let local = match local {
            _ if base.as_deref() == Some(fetched) => return Ok(Ok(())),
            Some(local) if base.as_ref() != Some(&local) => local,
            old => {
                let words = [
                    "update-ref",
                    &self.reference,
                    fetched,
                    old.as_deref().unwrap_or(""),
                ];
                return Ok(self.git.run(&words)?.map(drop));
            }
        };
        let trees = [
            self.tree(base.as_deref())?,
            self.tree(Some(&local))?,
            self.tree(Some(fetched))?,
        ];
        let blobs_of = |commit| {
            trees
                .each_ref()
                .map(|tree| tree.get(commit).map(|(_, blob)| blob))
        };
        let mut changed: Vec<_> = trees[1]
            .keys()
            .map(|commit| (commit, blobs_of(commit)))
            .collect();
        changed.retain(|(_, [base, local, _])| base != local);
        let texts = self.blobs(changed.iter().flat_map(|(_, blobs)| *blobs).flatten())?;
        let files = changed.into_iter().map(|(commit, blobs)| {
            let [base, local, fetched] = blobs.map(|blob| {
                blob.and_then(|blob| texts.get(blob))
                    .map_or(&[][..], Vec::as_slice)
            });
            let text = if base == fetched {
                local.to_vec()
            } else {
                joined(fetched, &added(base, local))
            };
            (path(&trees[2], commit), text)
        });
        let files: Vec<_> = files.collect();
        self.commit(&[fetched, &local], &files, "Merge metrics")
    }

    fn tree(&self, tip: Option<&str>) -> Result<Tree> {
        let Some(tip) = tip else {
            return Ok(Tree::new());
        };
        let listing = self
            .git
            .checked_text(&["ls-tree", "-r", "--full-tree", tip])?;
        let notes = listing.lines().filter_map(|line| {
            let (entry, path) = line.split_once('\t')?;
            let commit = path.replace('/', "");
            let blob = entry.rsplit(' ').next()?;
            is_commit(&commit).then(|| (commit, (path.to_owned(), blob.to_owned())))
        });
        Ok(notes.collect())
    }

    fn blobs<'b>(
        &self,
        ids: impl IntoIterator<Item = &'b String>,
    ) -> Result<HashMap<String, Vec<u8>>> {
        let asked: String = ids.into_iter().map(|id| format!("{id}\n")).collect();
        let printed = self
            .git
            .fed(asked.as_bytes())
            .checked(&["cat-file", "--batch"])?;
        let mut rest = &printed[..];
        let mut next = || {
            let (heading, after) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')? + 1);
            let heading = str::from_utf8(heading).ok()?.trim();
            let size: usize = heading.rsplit(' ').next()?.parse().ok()?;
            rest = after.get(size + 1..)?;
            Some(after[..size].to_vec())
        };
        let lacking =
            |id| Failure::environment(format!("the note {id} is missing; run `git fsck`"));
        asked
            .lines()
            .map(|id| Ok((id.to_owned(), next().ok_or_else(|| lacking(id))?)))
            .collect()
    }

    /// Commits these files over the first parent's. Git refuses if the ref has moved meanwhile.
    fn commit(
        &self,
        parents: &[&str],
        files: &[(String, Vec<u8>)],
        subject: &str,
    ) -> Result<Result<(), String>> {
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let committer = self.git.line(&["var", "GIT_COMMITTER_IDENT"])?;
        let committer = committer.unwrap_or_else(|_| format!("Etalon <> {now} +0000"));
        // Two writers of the same lines in the same second must not make the same commit.
        let message = format!("{subject}\n\n{:032x}\n", fastrand::u128(..));
        let data =
            |bytes: &[u8]| [format!("data {}\n", bytes.len()).as_bytes(), bytes, b"\n"].concat();
        let mut stream = format!("commit {}\ncommitter {committer}\n", self.reference).into_bytes();
        stream.extend(data(message.as_bytes()));
        for (word, parent) in ["from", "merge"].into_iter().zip(parents) {
            stream.extend(format!("{word} {parent}\n").bytes());
        }
        for (path, text) in files {
            stream.extend(format!("M 100644 inline {path}\n").bytes());
            stream.extend(data(text));
        }
        Ok(self
            .git
            .fed(&stream)
            .run(&["fast-import", "--quiet"])?
            .map(drop))
    }
}

/// Where the commit's note is, or else a place as many folders deep as the others.
fn path(tree: &Tree, commit: &str) -> String {
    let model = tree.get(commit).or(tree.values().next());
    let depth = model.map_or(1, |(path, _)| path.matches('/').count().min(19));
    let folders = (0..depth).map(|level| format!("{}/", &commit[2 * level..][..2]));
    folders.collect::<String>() + &commit[2 * depth..]
}

fn joined(first: &[u8], second: &[u8]) -> Vec<u8> {
    let is_open = first.last().is_some_and(|&last| last != b'\n');
    [first, if is_open { b"\n" } else { b"" }, second].concat()
}

/// The lines that `text` has more often than `base`, in order.
fn added(base: &[u8], text: &[u8]) -> Vec<u8> {
    let is_end = |byte: &u8| *byte == b'\n';
    let mut known = HashMap::<&[u8], i64>::new();
    for line in base.split(is_end) {
        *known.entry(line).or_default() += 1;
    }
    let new = text.split(is_end).filter(|&line| {
        let left = known.entry(line).or_default();
        *left -= 1;
        *left < 0 && !line.is_empty()
    });
    new.flat_map(|line| [line, b"\n"].concat()).collect()
}

/// Leaves the login out of the remote's URL, since it may hold a password.
fn unreachable(remote: &str, complaint: &str) -> Failure {
    let shown = remote.rsplit('@').next().unwrap_or(remote);
    Failure::environment(format!(
        "cannot exchange notes with {shown}; check the remote and your access, and try again: the local notes are kept{}",
        complaint.replace(remote, shown)
    ))
}
