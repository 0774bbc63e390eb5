//! Asks apt which packages the image's recipe needs today.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use etalon_support::{Failure, IoContext, Result};
use etalon_workspace::{DebianRequest, ImageLock, LockedLayer, Package};
use serde::Serialize;

use super::LABEL;
use crate::Session;
use crate::download::Request;

/// What the script exits with when apt cannot satisfy the request.
const UNRESOLVABLE: i64 = 2;

#[derive(Debug, Serialize)]
pub struct PackageChange {
    /// `LAYER/PACKAGE`.
    pub name: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// Rewrites the lock, and gives its path and what changed.
pub fn lock_image(session: &Session) -> Result<(PathBuf, Vec<PackageChange>)> {
    let recipe = session.workspace.image_recipe()?;
    if recipe.embedded {
        return Err(Failure::input(
            "this workspace has no images/image.yaml to lock; copy images/ from Etalon's source",
        ));
    }
    let mut layers = BTreeMap::new();
    for layer in &recipe.layers {
        let Some(request) = layer.debian.clone() else {
            continue;
        };
        session.step(LABEL, &format!("resolving layer {}", layer.name));
        let packages = resolve(session, &request);
        if packages.is_err() {
            session.finish(LABEL, &packages, "");
        }
        let packages =
            packages.map_err(|failure| failure.about(format!("layer {}", layer.name)))?;
        layers.insert(layer.name.clone(), LockedLayer { request, packages });
    }
    session.finish(LABEL, &Ok(()), "resolved");
    let platform = &session.workspace.settings.platform;
    // Locking is also how a damaged lock is mended.
    let old = recipe
        .read_lock(platform)
        .map(|lock| lock.layers)
        .unwrap_or_default();
    let changes = changes(&old, &layers);
    let path = recipe.lock_path(platform);
    if old != layers || !path.exists() {
        ImageLock::new(snapshot_time(jiff::Timestamp::now()), layers).write(&path)?;
    }
    Ok((path, changes))
}

/// Formats a time like `20000101T000000Z`.
fn snapshot_time(time: jiff::Timestamp) -> String {
    format!("{time:.0}").replace(['-', ':'], "")
}

fn resolve(session: &Session, request: &DebianRequest) -> Result<Vec<Package>> {
    let platform = &session.workspace.settings.platform;
    let action = if request.dependencies {
        "install"
    } else {
        "download"
    };
    let response = Request::new(include_str!("../../scripts/resolve.sh"))
        .file("request", request.packages.join("\n"))
        .set("SUITES", request.suites.join(" "))
        .set("ARCHITECTURE", platform.architecture())
        .set("ACTION", action)
        .run(session)?;
    let Some(path) = response.file("packages").filter(|_| response.status == 0) else {
        let complaint = &response.complaint;
        let message = |next| format!("apt cannot resolve its packages; {next}{complaint}");
        return Err(match response.status {
            UNRESOLVABLE => Failure::input(message("check the names in images/image.yaml")),
            _ => Failure::environment(message("check the suites, the mirror and the network")),
        });
    };
    let records = fs::read(&path).reading(&path)?;
    let mut packages = Vec::new();
    for record in String::from_utf8_lossy(&records)
        .split("\n\n")
        .filter(|record| !record.trim().is_empty())
    {
        packages.push(parse(record).ok_or_else(|| {
            let first = record.lines().next().unwrap_or_default();
            Failure::environment(format!(
                "the mirror gives no file or SHA-256 for `{first}`; try another mirror"
            ))
        })?);
    }
    packages.sort_by(|a, b| a.name.cmp(&b.name));
    packages.dedup_by(|a, b| a.name == b.name);
    Ok(packages)
}

fn parse(record: &str) -> Option<Package> {
    let field = |name: &str| {
        record
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    };
    Some(Package {
        name: field("Package")?.to_owned(),
        version: field("Version")?.to_owned(),
        file: field("Filename")?.to_owned().try_into().ok()?,
        sha256: field("SHA256")?.parse().ok()?,
    })
}

fn changes(
    old: &BTreeMap<String, LockedLayer>,
    new: &BTreeMap<String, LockedLayer>,
) -> Vec<PackageChange> {
    let old = packages_by_name(old);
    let new = packages_by_name(new);
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    names
        .into_iter()
        .filter(|name| old.get(*name) != new.get(*name))
        .map(|name| PackageChange {
            name: name.clone(),
            old: old.get(name).map(|package| package.version.clone()),
            new: new.get(name).map(|package| package.version.clone()),
        })
        .collect()
}

fn packages_by_name(layers: &BTreeMap<String, LockedLayer>) -> BTreeMap<String, &Package> {
    let mut packages = BTreeMap::new();
    for (name, layer) in layers {
        for package in &layer.packages {
            packages.insert(format!("{name}/{}", package.name), package);
        }
    }
    packages
}
