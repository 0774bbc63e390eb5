use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Where a build runs. Compilers do not promise the same bytes on two architectures, so locks and
/// checksums are kept per platform.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(try_from = "String", into = "String")]
#[display("linux-{architecture}")]
pub struct Platform {
    architecture: String,
}

impl Platform {
    /// Linux on this machine's architecture, so that engines load here.
    pub fn host() -> Self {
        let architecture = match std::env::consts::ARCH {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            other => other,
        };
        Self {
            architecture: architecture.to_owned(),
        }
    }

    /// As Debian and Docker name it.
    pub fn architecture(&self) -> &str {
        &self.architecture
    }
}

impl FromStr for Platform {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.strip_prefix("linux-")
            .filter(|rest| !rest.is_empty() && rest.bytes().all(|b| b.is_ascii_alphanumeric()))
            .map(|rest| Self {
                architecture: rest.to_owned(),
            })
            .ok_or_else(|| format!("`{text}` is no platform; write one like `linux-arm64`"))
    }
}

impl TryFrom<String> for Platform {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Platform> for String {
    fn from(platform: Platform) -> Self {
        platform.to_string()
    }
}
