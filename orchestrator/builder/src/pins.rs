//! Names pinned sources in messages and among a build's inputs, without their credentials.

use etalon_model::Digest;
use etalon_support::without_credentials;
use etalon_workspace::{Input, InputKind, Origin};
use serde_json::json;

use crate::cargo::GitSource;

/// The digest under which a build from these inputs is cached and published.
pub(crate) fn input_key(inputs: &[Input]) -> Digest {
    let fields = inputs
        .iter()
        .map(|input| json!([input.kind, input.name, input.version, input.digest]));
    Digest::of(fields.map(|line| format!("{line}\n")).collect::<String>())
}

pub(crate) fn describe(origin: &Origin) -> String {
    match origin {
        Origin::Crate { name, version, .. } => format!("crate {name} {version}"),
        Origin::Wheel { name, version, .. } => format!("PyPI's {name} {version}"),
        Origin::Debian { .. } => format!("Debian's {}", origin.file_name()),
        Origin::Url { url, .. } => without_credentials(url),
        Origin::Git { url, commit } => format!("commit {commit} of {}", without_credentials(url)),
        Origin::GitCrates { source, .. } => {
            let GitSource { url, commit, .. } = GitSource::of(source);
            let url = without_credentials(url);
            format!("the git dependency {url} at {commit}")
        }
    }
}

pub(crate) fn pinned_input(kind: InputKind, origin: &Origin) -> Input {
    match origin {
        Origin::Crate {
            name,
            version,
            sha256,
        }
        | Origin::Wheel {
            name,
            version,
            sha256,
        } => Input::new(kind, name, sha256).at(version),
        Origin::Debian { file, sha256, .. } => Input::new(kind, file, sha256),
        Origin::Url { url, sha256 } => Input::new(kind, without_credentials(url), sha256),
        Origin::Git { url, commit } => Input::new(kind, without_credentials(url), commit).at("git"),
        Origin::GitCrates { source, .. } => {
            let GitSource { url, commit, .. } = GitSource::of(source);
            Input::new(kind, without_credentials(url), commit).at("git")
        }
    }
}
