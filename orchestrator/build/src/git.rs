//! The user's own git, in one folder.

use std::fs;
use std::path::Path;
use std::process::Command;

use etalon_workspace::{Failure, IoContext, Result};

use crate::docker::log_tail;
use crate::{Session, process};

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
pub(crate) type Complaint = String;

pub(crate) struct Git<'a> {
    session: &'a Session<'a>,
    folder: &'a Path,
}

impl<'a> Git<'a> {
    pub(crate) fn new(session: &'a Session<'a>, folder: &'a Path) -> Self {
        Self { session, folder }
    }

    /// What it printed.
    pub(crate) fn run(&self, arguments: &[&str]) -> Result<Result<Vec<u8>, Complaint>> {
        let scratch = self.session.cache()?.scratch()?;
        let [stdout, log] = ["stdout", "log"].map(|name| scratch.path().join(name));
        let mut command = Command::new("git");
        command.arg("-C").arg(self.folder).args(arguments);
        for name in LOCATING_VARIABLES {
            command.env_remove(name);
        }
        // No prompt, no endless stall, and no refreshing of the user's index.
        command.envs([
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_HTTP_LOW_SPEED_LIMIT", "1"),
            ("GIT_HTTP_LOW_SPEED_TIME", "60"),
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("LC_ALL", "C"),
        ]);
        match process::run(
            &mut command,
            Some(&stdout),
            &log,
            &self.session.workspace.interrupt,
        )? {
            0 => Ok(Ok(fs::read(&stdout).reading(&stdout)?)),
            _ => Ok(Err(log_tail(&log))),
        }
    }

    pub(crate) fn line(&self, arguments: &[&str]) -> Result<Result<String, Complaint>> {
        Ok(self
            .run(arguments)?
            .map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned()))
    }

    /// For a command that has no reason to refuse.
    pub(crate) fn checked(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        self.run(arguments)?.map_err(|complaint| {
            let verb = arguments.first().unwrap_or(&"");
            Failure::environment(format!(
                "`git {verb}` failed in {}{complaint}",
                self.folder.display()
            ))
        })
    }
}
