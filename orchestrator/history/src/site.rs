//! Where a repository's own site shows a commit.

use url::Url;

/// The mark that keeps an engine's [`commit_pages`]. The view `described` reads it too.
pub(crate) fn mark(engine: &str) -> String {
    format!("commit pages {engine}")
}

/// What a commit's id is put after. It is `None` for a repository that is on no site.
pub(crate) fn commit_pages(remote: &str) -> Option<String> {
    let url = match remote.split_once(':') {
        Some(_) if remote.contains("://") => Url::parse(remote).ok()?,
        // git takes `HOST:PATH` for ssh, unless a slash comes first.
        Some((host, path)) if !host.contains('/') => {
            Url::parse(&format!("ssh://{host}/{}", path.trim_start_matches('/'))).ok()?
        }
        _ => return None,
    };
    let host = url.host_str()?;
    let origin = match url.scheme() {
        "http" | "https" => url.origin().ascii_serialization(),
        "ssh" | "git" => format!("https://{host}"),
        _ => return None,
    };
    let path = url.path().trim_end_matches('/').trim_end_matches(".git");
    // GitHub, GitLab, Gitea and Forgejo all answer at `commit`.
    let page = match host {
        "bitbucket.org" => "commits",
        _ if host.ends_with(".googlesource.com") => "+",
        _ => "commit",
    };
    Some(format!("{origin}{path}/{page}/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_remote_gives_its_site_and_no_secret() {
        for remote in [
            "https://me:secret@example.org/a/b.git?token=secret",
            "https://example.org/a/b/",
            "git@example.org:a/b.git",
            "ssh://git@example.org:2222/a/b",
        ] {
            assert_eq!(
                commit_pages(remote).unwrap(),
                "https://example.org/a/b/commit/"
            );
        }
        for remote in ["../b", "/a/b:c", "file:///a/b", "javascript://a/b"] {
            assert_eq!(commit_pages(remote), None);
        }
    }
}
