//! Writes, fetches and pushes a ref of notes, without losing what others write meanwhile.
//!
//! `git notes append` overwrites a concurrent writer, and its merge strategies either double lines
//! or drop repeats. So commits are made with `git fast-import`, which only ever moves a ref forward.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, UNIX_EPOCH};

use etalon_model::is_commit;
use etalon_workspace::{Failure, Git, Result};

/// Each loss to another writer is that writer's success, so this many can write at once.
const TRIES: u32 = 40;

pub struct Notes<'a> {
    git: Git<'a>,
    reference: String,
}

/// By the commit that each is on: its path and its blob.
type Tree = BTreeMap<String, (String, String)>;

impl<'a> Notes<'a> {
    /// `name` is as `git notes --ref` takes it.
    pub fn new(git: Git<'a>, name: &str) -> Result<Self> {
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

    pub fn reference(&self) -> &str {
        &self.reference
    }

    pub(super) fn git(&self) -> Git<'a> {
        self.git
    }

    pub fn append(&self, commit: &str, lines: &str) -> Result<()> {
        self.retrying(|| {
            let tip = self.git.commit(&self.reference)?;
            let tree = self.tree(tip.as_deref())?;
            let known = self.blobs(tree.get(commit).map(|(_, blob)| blob))?;
            let text = joined(
                known.values().next().map_or(&[], Vec::as_slice),
                lines.as_bytes(),
            );
            let parents = Vec::from_iter(tip.as_deref());
            self.commit(&parents, &[(path(&tree, commit), text)], "Record metrics")
        })
    }

    /// Gives whether the remote had anything new.
    pub fn fetch(&self, remote: &str) -> Result<bool> {
        match self.remote_tip(remote)? {
            Some(tip) if !self.contains(&tip)? => {}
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
        let theirs = self.git.checked_text(&["rev-parse", &incoming])?;
        let merged = self.retrying(|| self.merge(&theirs));
        self.git.checked(&["update-ref", "-d", &incoming])?;
        merged.map(|()| true)
    }

    pub fn push(&self, remote: &str) -> Result<()> {
        if self.git.commit(&self.reference)?.is_none() {
            return Err(Failure::input(format!(
                "there is no {} to push; run `etalon record` first",
                self.reference
            )));
        }
        let (refspec, mut idle) = (format!("{0}:{0}", self.reference), 0);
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
        let mut complaint = String::new();
        for tried in 0..u64::from(TRIES) {
            std::thread::sleep(Duration::from_millis(fastrand::u64(..=20 * tried.min(15))));
            match attempt()? {
                Ok(()) => return Ok(()),
                Err(said) => complaint = said,
            }
        }
        Err(Failure::environment(format!(
            "cannot update {} in {TRIES} tries; check for a stale lock, and your right to write{complaint}",
            self.reference
        )))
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

    fn contains(&self, tip: &str) -> Result<bool> {
        self.git.descends(&self.reference, tip)
    }

    fn merge(&self, theirs: &str) -> Result<Result<(), String>> {
        let ours = self.git.commit(&self.reference)?;
        let base = (ours.as_ref()).map_or(Ok(None), |ours| self.git.merge_base([ours, theirs]))?;
        let ours = match ours {
            _ if base.as_deref() == Some(theirs) => return Ok(Ok(())),
            Some(ours) if base.as_ref() != Some(&ours) => ours,
            old => {
                let words = [
                    "update-ref",
                    &self.reference,
                    theirs,
                    old.as_deref().unwrap_or(""),
                ];
                return Ok(self.git.run(&words)?.map(drop));
            }
        };
        let trees = [
            self.tree(base.as_deref())?,
            self.tree(Some(&ours))?,
            self.tree(Some(theirs))?,
        ];
        let blobs_of = |commit| {
            trees
                .each_ref()
                .map(|tree| tree.get(commit).map(|(_, blob)| blob))
        };
        let mut changed = Vec::from_iter(trees[1].keys().map(|commit| (commit, blobs_of(commit))));
        changed.retain(|(_, [base, ours, _])| base != ours);
        let texts = self.blobs(changed.iter().flat_map(|(_, blobs)| *blobs).flatten())?;
        let files = changed.into_iter().map(|(commit, blobs)| {
            let [base, ours, theirs] = blobs.map(|blob| {
                blob.and_then(|blob| texts.get(blob))
                    .map_or(&[][..], Vec::as_slice)
            });
            let text = match base == theirs {
                true => ours.to_vec(),
                false => joined(theirs, &added(base, ours)),
            };
            (path(&trees[2], commit), text)
        });
        self.commit(&[theirs, &ours], &Vec::from_iter(files), "Merge metrics")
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
            let (commit, blob) = (path.replace('/', ""), entry.rsplit(' ').next()?);
            is_commit(&commit).then(|| (commit, (path.to_owned(), blob.to_owned())))
        });
        Ok(notes.collect())
    }

    fn blobs<'b>(
        &self,
        ids: impl IntoIterator<Item = &'b String>,
    ) -> Result<HashMap<String, Vec<u8>>> {
        let asked = String::from_iter(ids.into_iter().map(|id| format!("{id}\n")));
        let printed = self
            .git
            .fed(asked.as_bytes())
            .checked(&["cat-file", "--batch"])?;
        let mut rest = &printed[..];
        let mut next = || {
            let (heading, after) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')? + 1);
            let size: usize = str::from_utf8(heading)
                .ok()?
                .trim()
                .rsplit(' ')
                .next()?
                .parse()
                .ok()?;
            rest = after.get(size + 1..)?;
            Some(after[..size].to_vec())
        };
        let lacking =
            |id| Failure::environment(format!("the note {id} is missing; run `git fsck`"));
        (asked.lines())
            .map(|id| Ok((id.to_owned(), next().ok_or_else(|| lacking(id))?)))
            .collect()
    }

    /// The first parent's files, with these in place. It is refused if the ref has moved meanwhile.
    fn commit(
        &self,
        parents: &[&str],
        files: &[(String, Vec<u8>)],
        subject: &str,
    ) -> Result<Result<(), String>> {
        let committer = self
            .git
            .line(&["var", "GIT_COMMITTER_IDENT"])?
            .unwrap_or_else(|_| {
                format!(
                    "Etalon <> {} +0000",
                    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
                )
            });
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
            stream.extend(
                format!("M 100644 inline {path}\n")
                    .bytes()
                    .chain(data(text)),
            );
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
    String::from_iter(folders) + &commit[2 * depth..]
}

fn joined(first: &[u8], second: &[u8]) -> Vec<u8> {
    let is_open = first.last().is_some_and(|&last| last != b'\n');
    [first, if is_open { b"\n" } else { b"" }, second].concat()
}

/// The lines that `text` has more often than `base`, in order.
fn added(base: &[u8], text: &[u8]) -> Vec<u8> {
    let is_end = |byte: &u8| *byte == b'\n';
    let mut known = HashMap::<&[u8], i64>::new();
    base.split(is_end)
        .for_each(|line| *known.entry(line).or_default() += 1);
    let new = text.split(is_end).filter(|&line| {
        let left = known.entry(line).or_default();
        *left -= 1;
        *left < 0 && !line.is_empty()
    });
    new.flat_map(|line| [line, b"\n"].concat()).collect()
}

/// A URL may hold a password.
fn unreachable(remote: &str, complaint: &str) -> Failure {
    let shown = remote.rsplit('@').next().unwrap_or(remote);
    Failure::environment(format!(
        "cannot exchange notes with {shown}; check the remote and your access, and try again: the local notes are kept{}",
        complaint.replace(remote, shown)
    ))
}
