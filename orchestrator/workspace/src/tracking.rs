//! The `history` and `server` keys of `etalon.yaml`. Secrets are never among them.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU32;
use std::path::PathBuf;

use etalon_stats::Threshold;
use serde::Deserialize;

use crate::Pattern;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HistorySettings {
    /// The smallest change to report.
    pub threshold: Option<Threshold>,
    /// The branch to follow for each engine, if not the repository's default.
    pub branches: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerSettings {
    pub listen: SocketAddr,
    /// Where people reach it, if not at that address.
    pub url: Option<String>,
    pub upload_limit_mib: u32,
    pub mail: Option<MailSettings>,
    pub pull_requests: Option<PullRequestSettings>,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8040).into(),
            url: None,
            upload_limit_mib: 32,
            mail: None,
            pull_requests: None,
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MailSettings {
    pub smtp: String,
    pub user: Option<String>,
    pub from: String,
    /// Whether the authors of the suspect commits are told.
    #[serde(default = "crate::yaml::yes")]
    pub authors: bool,
    #[serde(default)]
    pub owners: Vec<Owner>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Owner {
    pub benchmark: Pattern,
    pub to: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PullRequestSettings {
    /// The name or number of the user that runs jobs, and nothing else.
    pub user: String,
    /// Who may ask for a job in a comment. A login can pass to another person, and an id cannot.
    #[serde(default)]
    pub github_user_ids: Vec<u64>,
    /// Logins, which settings may still hold. The server refuses them, and other commands read on.
    #[serde(default)]
    pub github_users: Vec<String>,
    /// Whose tokens may ask for one.
    #[serde(default)]
    pub accounts: Vec<String>,
    /// The repositories that jobs may build, by `OWNER/NAME`.
    pub repositories: BTreeMap<String, JobRepository>,
    /// The address of the API. The default is GitHub's.
    pub api: Option<String>,
    /// Where jobs make their folders.
    pub folder: Option<PathBuf>,
    pub time_limit_seconds: Option<NonZeroU32>,
    /// The only variables that a job gets, besides those that Etalon sets.
    #[serde(default)]
    pub environment: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JobRepository {
    /// Where the job's user fetches it from, if not from github.com.
    pub url: Option<String>,
    /// The benchmarks for a request that names none.
    pub targets: Vec<String>,
    /// More options for `etalon run`.
    pub arguments: Vec<String>,
    /// Shell lines that leave `$OUT/libengine.so`, for a repository that is no Cargo workspace.
    pub build: Vec<String>,
}
