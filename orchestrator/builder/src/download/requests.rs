//! Builds the requests for apt, cargo, curl, git and pip.

use std::fmt::Write;

use etalon_workspace::{Origin, Platform};

use super::client::Request;
use crate::cargo::{DEFAULT_REGISTRY, GitSource};

const MANIFEST: &str = "[package]\nname = \"etalon-download\"\nedition = \"2021\"\n\
                        [lib]\npath = \"request\"\n[workspace]\n[dependencies]\n";

/// Groups the missing files into as few requests as their clients allow.
pub(super) fn plan<'a>(
    missing: &[&'a Origin],
    lock_date: &str,
    platform: &Platform,
) -> Vec<(Request, Vec<&'a Origin>)> {
    let mut requests = Vec::new();
    let mut debian = Vec::new();
    let mut debian_lines = String::new();
    let mut crate_batches: Vec<Vec<&Origin>> = Vec::new();
    for &origin in missing {
        match origin {
            Origin::Debian { file, date, sha256 } => {
                let date = date.as_deref().unwrap_or(lock_date);
                let _ = writeln!(debian_lines, "{sha256} {date} {file}");
                debian.push(origin);
            }
            Origin::Crate { .. } => {
                match crate_batches.iter_mut().find(|batch| fits(batch, origin)) {
                    Some(batch) => batch.push(origin),
                    None => crate_batches.push(vec![origin]),
                }
            }
            Origin::Url { url, sha256 } => {
                let request = Request::new(include_str!("../../scripts/url.sh"));
                requests.push((request.set("URL", url).set("SHA256", sha256), vec![origin]));
            }
            Origin::Git { url, commit } => {
                let request = Request::new(include_str!("../../scripts/git.sh"));
                requests.push((request.set("URL", url).set("COMMIT", commit), vec![origin]));
            }
            Origin::Wheel {
                name,
                version,
                sha256,
            } => {
                let request = wheel(&format!("{name}=={version}"), platform, &sha256.to_string());
                requests.push((request, vec![origin]));
            }
            Origin::GitCrates { source, packages } => {
                requests.push((git_crates(source, packages), vec![origin]));
            }
        }
    }
    if !debian.is_empty() {
        let request = Request::new(include_str!("../../scripts/debian.sh"));
        requests.push((request.file("request", debian_lines), debian));
    }
    for batch in crate_batches {
        requests.push((crates(&batch), batch));
    }
    requests
}

/// The response holds the wheel as `file`, and its own name in the file `name`.
pub(crate) fn wheel(requirement: &str, platform: &Platform, file: &str) -> Request {
    Request::new(include_str!("../../scripts/wheel.sh"))
        .set("REQUIREMENT", requirement)
        .set("ARCHITECTURE", platform.architecture())
        .set("SHA256", file)
}

/// Cargo takes one version of a crate from each compatible line, such as 1.x or 0.3.x.
fn fits(batch: &[&Origin], candidate: &Origin) -> bool {
    fn line(origin: &Origin) -> Option<(&str, usize, &str)> {
        let Origin::Crate { name, version, .. } = origin else {
            return None;
        };
        let (index, part) = version
            .split('.')
            .enumerate()
            .find(|(_, part)| *part != "0")?;
        Some((name, index, part))
    }
    batch.iter().all(|other| line(other) != line(candidate))
}

/// A package that depends on exactly these crates, so that cargo never reads a recipe's
/// manifest or settings on the host. Its lock file lets cargo fetch a yanked version too.
fn crates(batch: &[&Origin]) -> Request {
    let mut manifest = String::from(MANIFEST);
    let mut lock = String::from("version = 3\n");
    let mut lines = String::new();
    for (index, origin) in batch.iter().enumerate() {
        let Origin::Crate {
            name,
            version,
            sha256,
        } = origin
        else {
            continue;
        };
        let exact = version.split('+').next().unwrap_or(version);
        let exact = format!("={exact}");
        manifest += &format!(
            "crate{index} = {{ package = {name:?}, version = {exact:?}, default-features = false }}\n"
        );

        lock += &locked_package(name, version, DEFAULT_REGISTRY);
        let _ = writeln!(lines, "{sha256} {name}-{version}.crate");
    }
    Request::new(include_str!("../../scripts/crates.sh"))
        .file("Cargo.toml", manifest)
        .file("Cargo.lock", lock)
        .file("request", lines)
}

fn locked_package(name: &str, version: &str, source: &str) -> String {
    let source = toml::Value::from(source);
    format!("[[package]]\nname = {name:?}\nversion = {version:?}\nsource = {source}\n")
}

/// Builds the same kind of package for one git dependency, which the lock file pins to its commit.
fn git_crates(source: &str, packages: &[(String, String)]) -> Request {
    let mut manifest = String::from(MANIFEST);
    let mut lock = String::from("version = 4\n");
    let mut lines = String::new();

    for (index, (name, version)) in packages.iter().enumerate() {
        let mut dependency = GitSource::of(source).table();
        dependency.insert("package".into(), name.as_str().into());
        dependency.insert("default-features".into(), false.into());
        let _ = writeln!(manifest, "crate{index} = {}", toml::Value::from(dependency));
        lock += &locked_package(name, version, source);
        let _ = writeln!(lines, "vendor/{name}-{version}");
    }
    Request::new(include_str!("../../scripts/vendor.sh"))
        .set("COMMIT", GitSource::of(source).commit)
        .file("Cargo.toml", manifest)
        .file("Cargo.lock", lock)
        .file("request", lines)
}
