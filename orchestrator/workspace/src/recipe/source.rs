//! Third-party source, each piece pinned by hash.

use etalon_model::Digest;
use etalon_support::is_commit;
use serde::Deserialize;

use crate::names::{RelativePath, is_name};

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct Source {
    pub origin: Origin,
    /// Where it is unpacked, relative to the folder that the build runs in.
    pub into: RelativePath,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Crate {
        name: String,
        version: String,
        sha256: Digest,
    },
    /// A file of Debian's archive, by its path there and a time at which it was present.
    Debian {
        file: RelativePath,
        date: Option<String>,
        sha256: Digest,
    },
    Url {
        url: String,
        sha256: Digest,
    },
    Git {
        url: String,
        commit: String,
    },
    /// A layer's package from PyPI.
    Wheel {
        name: String,
        version: String,
        sha256: Digest,
    },
    /// The packages, by name and version, that a `Cargo.lock` takes from one git `source`.
    GitCrates {
        source: String,
        packages: Vec<(String, String)>,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(rename = "crate")]
    crate_name: Option<String>,
    debian: Option<RelativePath>,
    url: Option<String>,
    git: Option<String>,
    version: Option<String>,
    date: Option<String>,
    commit: Option<String>,
    sha256: Option<Digest>,
    into: Option<RelativePath>,
}

impl TryFrom<Written> for Source {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let sha256 = written
            .sha256
            .ok_or("this source is not pinned; add its `sha256`, or run `etalon source pin`");
        let origin = match (written.crate_name, written.debian, written.url, written.git) {
            (Some(name), None, None, None) => Origin::Crate {
                version: written
                    .version
                    .filter(|version| is_name(version) && is_name(&name))
                    .ok_or("a crate needs a plain name and an exact `version`, such as 1.2.3")?,
                name,
                sha256: sha256?,
            },
            (None, Some(file), None, None) => Origin::Debian {
                file,
                date: written.date,
                sha256: sha256?,
            },
            (None, None, Some(url), None) => Origin::Url {
                url,
                sha256: sha256?,
            },
            (None, None, None, Some(url)) => Origin::Git {
                url,
                commit: written
                    .commit
                    .filter(|commit| is_commit(commit))
                    .ok_or("a git source needs a full `commit` hash, not a tag or a branch")?,
            },
            _ => return Err("a source takes one of `crate`, `debian`, `url` and `git`".into()),
        };
        let into = match written.into {
            Some(into) => into,
            None => origin.default_folder().to_owned().try_into()?,
        };
        Ok(Self { origin, into })
    }
}

impl Origin {
    /// The last part of its address.
    pub fn file_name(&self) -> &str {
        let address = match self {
            Self::Crate { name, .. } | Self::Wheel { name, .. } => name,
            Self::Debian { file, .. } => file.as_str(),
            Self::Url { url, .. } | Self::Git { url, .. } => url,
            Self::GitCrates { source, .. } => source,
        };
        let path = address.split(['?', '#']).next().unwrap_or(address);
        path.trim_end_matches('/')
            .rsplit('/')
            .next()
            .unwrap_or(path)
    }

    fn default_folder(&self) -> &str {
        let name = self.file_name();
        let cuts = ["_", ".tar", ".tgz", ".git"];
        let end = cuts.iter().filter_map(|cut| name.find(cut)).min();
        match (self, end) {
            (Self::Crate { .. }, _) | (_, None) => name,
            (_, Some(end)) => &name[..end],
        }
    }
}
