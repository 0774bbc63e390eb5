//! Names and paths that are safe to join to a folder.

use std::path::{Component, Path};

use serde::{Deserialize, Serialize};

/// Safe as a file name, and never mistaken for a flag or a glob.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "._+-".contains(c))
}

/// A path that stays inside the folder it is joined to.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, derive_more::Display, Hash,
)]
#[serde(try_from = "String")]
pub struct RelativePath(String);

impl RelativePath {
    pub fn as_path(&self) -> &Path {
        Path::new(&self.0)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for RelativePath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let stays = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if text.is_empty() || text.contains(char::is_control) {
            return Err(format!("{text:?} is no usable path"));
        }
        if !Path::new(&text).components().all(stays) {
            return Err(format!(
                "`{text}` leaves its folder; give a relative path with no `..`"
            ));
        }
        Ok(Self(text))
    }
}
