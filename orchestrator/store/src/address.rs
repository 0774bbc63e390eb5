use std::fmt;
use std::path::PathBuf;

use etalon_support::{Failure, Result};
use url::Url;

const SCHEMES: [&str; 5] = ["file", "http", "https", "oci", "oci+http"];

/// Where a store is. A URL may hold credentials, so only `Display` may show it.
pub(crate) enum Address {
    Folder(PathBuf),
    Site(Url),
    Registry(Url),
}

impl Address {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        if text.is_empty() {
            return Err(refusal("it is empty"));
        }
        let scheme = text.split_once(':').map(|(s, _)| s.trim().to_lowercase());
        if !text.contains("://") && !scheme.is_some_and(|s| SCHEMES.contains(&s.as_str())) {
            return Ok(Self::Folder(text.into()));
        }
        let url = Url::parse(text).map_err(refusal)?;
        if url.scheme() == "file" {
            let path = url.to_file_path();
            return path
                .map(Self::Folder)
                .map_err(|()| refusal("a file: URL cannot name a host"));
        }
        // An unescaped `/`, `?` or `#` in a password would turn its start into the host's name.
        if url[url::Position::BeforePath..].contains('@') {
            return Err(refusal(
                "it has an `@` after the host, so percent-encode that or the password",
            ));
        }
        match url.scheme() {
            "http" | "https" => Ok(Self::Site(url)),
            "oci" | "oci+http" => check_registry(&url).map(|()| Self::Registry(url)),
            _ => Err(refusal("its scheme is unknown")),
        }
    }
}

/// `HOST[:PORT]`.
pub(crate) fn host(url: &Url) -> &str {
    &url[url::Position::BeforeHost..url::Position::AfterPort]
}

pub(crate) fn repository(url: &Url) -> &str {
    url.path().trim_matches('/')
}

fn check_registry(url: &Url) -> Result<()> {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let valid = |part: &str| {
        part.starts_with(plain)
            && part.ends_with(plain)
            && part.chars().all(|c| plain(c) || "._-".contains(c))
    };
    if Url::parse(&format!("https://{}", host(url))).is_err() {
        return Err(refusal("it names no valid host"));
    }
    if url.query().is_some() || !repository(url).split('/').all(valid) {
        return Err(refusal(
            "a registry needs a repository of lower-case letters, digits and `._-/`, with no tag \
             or query",
        ));
    }
    Ok(())
}

// The text is left out: in an address that did not parse, nobody can tell which part is secret.
fn refusal(cause: impl fmt::Display) -> Failure {
    Failure::input(format!(
        "bad store address: {cause}; give a folder, https://HOST/PATH or \
         oci://HOST[:PORT]/REPOSITORY"
    ))
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => path.display().fmt(f),
            Self::Site(url) | Self::Registry(url) => {
                let path = url.path().trim_end_matches('/');
                write!(f, "{}://{}{path}", url.scheme(), host(url))
            }
        }
    }
}
