use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::Warning;

/// The machine that measured. What it would not tell is `None`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Hash)]
pub struct Host {
    pub name: Option<String>,
    pub arch: String,
    pub processor: Option<String>,
    pub logical_cpus: Option<usize>,
    pub kernel: Option<String>,
    pub memory_bytes: Option<u64>,
}

impl Host {
    /// Whether their numbers may go into one mean, whatever they are called.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.arch, &self.processor, self.logical_cpus)
            == (&other.arch, &other.processor, other.logical_cpus)
    }

    /// Its kernel and its count of CPUs, which can change under one processor.
    pub fn system(&self) -> Option<String> {
        let cpus = self.logical_cpus.map(|count| format!("{count} CPUs"));
        let text = self.kernel.iter().chain(&cpus).join(", ");
        (!text.is_empty()).then_some(text)
    }

    /// Why numbers from `other` cannot stand beside this host's, if they cannot.
    pub fn difference(&self, other: &Self) -> Option<&'static str> {
        if self.arch != other.arch {
            Some("architectures")
        } else if (&self.name, &self.processor) != (&other.name, &other.processor) {
            Some("machines")
        } else {
            None
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// The host does not say.
    Unknown,
    /// A feature is unavailable, but timings are no worse for it.
    Limited,
    /// Timings suffer.
    Noisy,
}

/// The result of one host check.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub check: String,
    pub status: Status,
    pub message: String,
    /// A shell command that helps.
    pub fix: Option<String>,
}

impl Finding {
    pub fn new(check: &str, status: Status, message: impl Into<String>) -> Self {
        Self {
            check: check.to_owned(),
            status,
            message: message.into(),
            fix: None,
        }
    }

    pub fn with_fix(self, command: impl Into<String>) -> Self {
        Self {
            fix: Some(command.into()),
            ..self
        }
    }

    /// One warning for all of these that make timings noisy.
    pub fn summary(findings: &[Self]) -> Option<Warning> {
        let noisy = findings
            .iter()
            .filter(|finding| finding.status == Status::Noisy);
        let checks = noisy
            .map(|finding| &finding.check)
            .sorted()
            .dedup()
            .join(", ");
        let message = format!("the host is noisy ({checks}); `etalon doctor` says what helps");
        (!checks.is_empty()).then(|| Warning::new("host", message))
    }

    pub fn warning(&self) -> Option<Warning> {
        let message = match &self.fix {
            Some(fix) => format!("{}; try `{fix}`", self.message),
            None => self.message.clone(),
        };
        matches!(self.status, Status::Limited | Status::Noisy)
            .then(|| Warning::new(&self.check, message))
    }
}
