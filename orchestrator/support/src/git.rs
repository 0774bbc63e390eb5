//! The user's own git, in one folder.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Failure, Interrupt, Result, disk, process};

/// A git hook sets these for its own repository.
const LOCATING_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
];

/// The end of what git printed when it refused, as indented lines to put after a message.
pub type Complaint = String;

#[derive(Clone, Copy)]
pub struct Git<'a> {
    interrupt: &'a Interrupt,
    folder: &'a Path,
    input: &'a [u8],
    index: Option<&'a Path>,
}

impl<'a> Git<'a> {
    pub fn new(interrupt: &'a Interrupt, folder: &'a Path) -> Self {
        Self {
            interrupt,
            folder,
            input: &[],
            index: None,
        }
    }

    /// Gives git these bytes as its standard input.
    pub fn fed(self, input: &'a [u8]) -> Self {
        Self { input, ..self }
    }

    pub fn interrupt(&self) -> &'a Interrupt {
        self.interrupt
    }

    /// Gives what git printed, or its complaint if it refused.
    pub fn run(&self, arguments: &[&str]) -> Result<Result<Vec<u8>, Complaint>> {
        self.run_watched(arguments, &|_| {})
    }

    /// Like [`Self::run`], and hands git's progress to `on_line`.
    pub fn run_watched(
        &self,
        arguments: &[&str],
        on_line: &dyn Fn(&str),
    ) -> Result<Result<Vec<u8>, Complaint>> {
        let mut command = Command::new("git");
        command.arg("-C").arg(self.folder).args(arguments);
        for name in LOCATING_VARIABLES {
            command.env_remove(name);
        }
        command.envs(self.index.map(|index| ("GIT_INDEX_FILE", index)));
        // No prompt, no endless stall, and no refreshing of the user's index.
        command.envs([
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_HTTP_LOW_SPEED_LIMIT", "1"),
            ("GIT_HTTP_LOW_SPEED_TIME", "60"),
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("LC_ALL", "C"),
        ]);
        let finished = process::run_watched(&mut command, self.input, self.interrupt, on_line)?;
        if finished.code == 0 {
            return Ok(Ok(finished.stdout));
        }
        let complaint = finished.complaint();
        // Some of git's messages leave out the cause, as in "couldn't write 'refs/x.lock'".
        if complaint.contains("write") {
            disk::check_room(self.folder)?;
        }
        Ok(Err(complaint))
    }

    pub fn line(&self, arguments: &[&str]) -> Result<Result<String, Complaint>> {
        Ok(self.run(arguments)?.map(|bytes| trimmed(&bytes)))
    }

    /// Runs a command that has no reason to refuse, so that a refusal is an error.
    pub fn checked(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        self.run(arguments)?.map_err(|complaint| {
            let verb = match arguments {
                ["-c", _, verb, ..] | [verb, ..] => verb,
                [] => "",
            };
            Failure::environment(format!(
                "`git {verb}` failed in {}{complaint}",
                self.folder.display()
            ))
        })
    }

    pub fn checked_text(&self, arguments: &[&str]) -> Result<String> {
        Ok(trimmed(&self.checked(arguments)?))
    }

    /// The files that a command with `-z` has listed, as paths under this folder.
    pub fn paths(&self, listing: &[u8]) -> impl Iterator<Item = PathBuf> {
        let names = listing
            .split(|&byte| byte == 0)
            .filter(|name| !name.is_empty());
        names.map(|name| self.folder.join(OsStr::from_bytes(name)))
    }

    /// The full id of the commit that `rev` names, if it names one.
    pub fn commit(&self, rev: &str) -> Result<Option<String>> {
        let peeled = format!("{rev}^{{commit}}");
        let found = self.line(&["rev-parse", "--verify", "--end-of-options", &peeled])?;
        Ok(found.ok().filter(|commit| is_commit(commit)))
    }

    /// Writes some folders as they were at a commit into `destination`, and passes over any that was
    /// not there. Unlike `git archive`, it leaves out no file that is marked `export-ignore`.
    pub fn export(&self, commit: &str, folders: &[&str], destination: &Path) -> Result<()> {
        let index = destination.join("index");
        let top = self.checked_text(&["rev-parse", "--show-cdup"])?;
        let top = self.folder.join(top);
        let git = Git {
            folder: &top,
            index: Some(&index),
            ..*self
        };
        for folder in folders {
            if let Ok(tree) =
                self.line(&["rev-parse", "--verify", &format!("{commit}:./{folder}")])?
            {
                let prefix = format!("--prefix={folder}/");
                git.checked(&["-c", "core.splitIndex=false", "read-tree", &prefix, &tree])?;
            }
        }
        let prefix = format!("--prefix={}/", destination.display());
        git.checked(&["checkout-index", "--all", &prefix]).map(drop)
    }

    /// Whether the object with this id is there, and is a commit.
    pub fn has_commit(&self, id: &str) -> Result<bool> {
        Ok(self.line(&["cat-file", "-t", id])?.as_deref() == Ok("commit"))
    }

    pub fn is_shallow(&self) -> Result<bool> {
        Ok(self.checked_text(&["rev-parse", "--is-shallow-repository"])? == "true")
    }

    pub fn descends(&self, later: &str, earlier: &str) -> Result<bool> {
        let answer = self.run(&["merge-base", "--is-ancestor", earlier, later])?;
        Ok(answer.is_ok())
    }

    /// The latest commit that both descend from, if they have one.
    pub fn merge_base(&self, commits: [&str; 2]) -> Result<Option<String>> {
        Ok(self.line(&["merge-base", commits[0], commits[1]])?.ok())
    }
}

fn trimmed(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim().to_owned()
}

/// Whether this is a whole commit id, in SHA-1 or SHA-256.
pub fn is_commit(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
}

/// A commit cut to twelve digits; any other revision as it is.
pub fn short_rev(rev: &str) -> &str {
    if is_commit(rev) { &rev[..12] } else { rev }
}
