//! Asks apt and pip which packages a recipe's layers need today.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use etalon_model::Digest;
use etalon_support::{Failure, IoContext, Result};
use etalon_workspace::{DebianRequest, Layer, LayerLock, LockedLayer, Package, PackageRequest};
use serde::Serialize;

use super::LABEL;
use crate::Session;
use crate::download::{self, Request};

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
    let path = LayerLock::path(&recipe.folder, &session.workspace.settings.platform);
    let changes = lock_layers(
        session,
        LABEL,
        &recipe.layers,
        &path,
        "etalon image lock",
        true,
    );
    session.finish(LABEL, &changes, "resolved");
    Ok((path, changes?))
}

/// Writes the lock at `path`, as `command`. Without `update`, a layer that is locked already stays so.
pub(crate) fn lock_layers(
    session: &Session,
    label: &str,
    layers: &[Layer],
    path: &Path,
    command: &str,
    update: bool,
) -> Result<Vec<PackageChange>> {
    // An update is also how a damaged lock is mended.
    let old = match LayerLock::read(path) {
        Ok(lock) => lock,
        Err(_) if update || !path.exists() => LayerLock::new(String::new(), BTreeMap::new()),
        Err(failure) => {
            return Err(Failure::input(format!(
                "{failure}; restore the lock, or replace it with `{command} --update`"
            )));
        }
    };
    let mut new = BTreeMap::new();
    let mut kept = Vec::new();
    for layer in layers {
        let Some(request) = layer.request() else {
            continue;
        };
        let locked = match old.layers.get(&layer.name) {
            Some(locked) if !update && locked.request == request => {
                kept.push(&layer.name);
                locked.clone()
            }
            _ => {
                session.step(label, &format!("resolving layer {}", layer.name));
                let packages = match &request {
                    PackageRequest::Debian(request) => resolve(session, request),
                    PackageRequest::Wheel { pypi } => resolve_wheel(session, pypi),
                };
                LockedLayer {
                    request,
                    date: None,
                    packages: packages
                        .map_err(|failure| failure.about(format!("layer {}", layer.name)))?,
                }
            }
        };
        new.insert(layer.name.clone(), locked);
    }
    let changes = changes(&old.layers, &new);
    if old.layers != new || LayerLock::read(path).is_err() {
        // The snapshot archive may no longer have a kept layer's packages under today's date.
        for (_, locked) in new.iter_mut().filter(|(name, _)| kept.contains(name)) {
            locked.date.get_or_insert_with(|| old.date.clone());
        }
        LayerLock::new(snapshot_time(jiff::Timestamp::now()), new).write(path, command)?;
    }
    Ok(changes)
}

fn resolve_wheel(session: &Session, requirement: &str) -> Result<Vec<Package>> {
    let platform = &session.workspace.settings.platform;
    let response = download::wheel(requirement, platform, "wheel").run(session)?;
    let Some((wheel, listing)) = response.file("wheel").zip(response.file("name")) else {
        return Err(Failure::environment(format!(
            "pip finds no wheel of {requirement} for {platform}; check its name, and the network{}",
            response.complaint
        )));
    };
    let file = fs::read_to_string(&listing)
        .reading(&listing)?
        .trim()
        .to_owned();
    // A wheel's name begins `NAME-VERSION-`, and neither part has a dash.
    let mut parts = file.split('-').map(String::from);
    Ok(vec![Package {
        name: parts.next().unwrap_or_default(),
        version: parts.next().unwrap_or_default(),
        sha256: Digest::of_file(&wheel).reading(&wheel)?,
        file: file.clone().try_into().map_err(Failure::environment)?,
    }])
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
            UNRESOLVABLE => Failure::input(message("check their names")),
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
