//! Gets artifacts, perhaps pushes them, and tells what became of each.

use std::fs;
use std::path::Path;

use etalon_support::{AtomicFile, Failure, IoContext, Result, columns, short_rev};
use etalon_workspace::{FileDigest, Kind};
use serde_json::{Value, json};

use crate::{
    Artifact, BuildTarget, Builds, Checksums, FileChange, Publisher, Pushed, Session, Via, build,
};

pub struct BuildReport {
    targets: Vec<BuildTarget>,
    builds: Builds,
    policy: Checksums,
    /// Where each target was pushed, in the order of `targets`.
    pushed: Vec<Vec<Pushed>>,
}

impl BuildReport {
    pub fn build(
        session: &Session,
        targets: Vec<BuildTarget>,
        policy: Checksums,
        publisher: Option<&Publisher>,
    ) -> Result<Self> {
        if let Some(publisher) = publisher {
            for target in &targets {
                publisher.accept(target)?;
            }
        }
        let mut builds = build(session, &targets, policy)?;
        let mut pushed = Vec::new();
        for (target, built) in targets.iter().zip(&mut builds.targets) {
            let outcome = match (publisher, &*built) {
                (Some(publisher), Ok(built)) => publisher.push(target, &built.artifact),
                _ => Ok(Vec::new()),
            };
            pushed.push(outcome.unwrap_or_else(|failure| {
                *built = Err(failure);
                Vec::new()
            }));
        }
        Ok(Self {
            targets,
            builds,
            policy,
            pushed,
        })
    }

    pub fn artifacts(&self) -> impl Iterator<Item = (&BuildTarget, &Artifact)> {
        let outcomes = self.targets.iter().zip(&self.builds.targets);
        outcomes.filter_map(|(target, built)| Some((target, &built.as_ref().ok()?.artifact)))
    }

    /// Copies each artifact's files to a folder of its target's name. A native program goes beside its module.
    pub fn copy_to(&self, folder: &Path) -> Result<()> {
        for (target, artifact) in self.artifacts() {
            let name = match target.rev().filter(|_| target.kind() == Kind::Engine) {
                Some(rev) => format!("{}@{}", target.name(), short_rev(rev)),
                None => target.name().to_owned(),
            };
            for file in &artifact.files {
                let path = folder.join(&name).join(file.path.as_path());
                let copy = AtomicFile::create(&path)?;
                fs::copy(artifact.folder().join(file.path.as_path()), copy.draft())
                    .writing(&path)?;
                copy.commit()?;
            }
        }
        Ok(())
    }

    /// Each failure, under the name of its target.
    pub fn failures(&self) -> impl Iterator<Item = Failure> {
        let outcomes = self.targets.iter().zip(&self.builds.targets);
        outcomes.filter_map(|(target, built)| Some(built.as_ref().err()?.clone().about(target)))
    }

    pub fn json(&self) -> Value {
        let row = |index: usize| {
            let target = &self.targets[index];
            let built = &self.builds.targets[index];
            let good = built.as_ref().ok();
            let artifact = good.map(|built| &built.artifact);
            let lineage = artifact.and_then(|artifact| artifact.lineage.as_ref());
            json!({
                "name": target.name(),
                "kind": target.kind(),
                "rev": lineage.map_or(target.rev(), |lineage| lineage.rev()),
                "lineage": lineage,
                "cached": good.is_some_and(|built| built.via == Via::Cache),
                "fetched": good.is_some_and(|built| built.via == Via::Store),
                "files": artifact.map_or(&[][..], |artifact| &artifact.files),
                "folder": artifact.filter(|artifact| artifact.is_cached()).map(|artifact| artifact.folder().display().to_string()),
                "provenance": artifact.and_then(Artifact::provenance).map(|path| path.display().to_string()),
                "changes": good.map_or(&[][..], |built| &built.changes),
                "pushed": self.pushed[index],
                "error": built.as_ref().err().map(|failure| &failure.message),
            })
        };
        let rows: Vec<_> = (0..self.targets.len()).map(row).collect();
        json!({"targets": rows})
    }

    pub fn text(&self) -> String {
        let mut rows = vec![["TARGET", "STATE", "FILE", "BYTES", "SHA-256"].map(String::from)];
        let mut changes = Vec::new();
        let mut notes = String::new();
        if let Some(image) = &self.builds.image {
            changes.push(("base image".to_owned(), &image.changes[..]));
        }
        for (target, built) in self.targets.iter().zip(&self.builds.targets) {
            let Ok(built) = built else {
                rows.push([&target.to_string(), "failed", "", "", ""].map(String::from));
                continue;
            };
            let state = match built.via {
                Via::Cache => "cached",
                Via::Store => "fetched",
                Via::Build => "built",
            };
            let mut heading = [target.to_string(), state.into()];
            for file in &built.artifact.files {
                let [name, state] = std::mem::take(&mut heading);
                let path = file.path.to_string();
                rows.push([name, state, path, size(Some(file)), file.sha256.short()]);
            }
            changes.push((target.to_string(), &built.changes));
            if let Some(lineage) = &built.artifact.lineage
                && let Some(commit) = &lineage.commit
            {
                let details = lineage
                    .details()
                    .into_iter()
                    .filter(|detail| !commit.starts_with(detail));
                let details: String = details.map(|detail| format!(", {detail}")).collect();
                notes += &format!("{target}: commit {commit}{details}\n");
            }
        }
        notes.extend(self.pushed.iter().flatten().map(pushed_line));
        let mut parts = vec![columns(&rows, &[3]), notes];
        if self.policy == Checksums::Update {
            parts.push(changes_table(&changes));
        }
        parts.retain(|part| !part.is_empty());
        parts.join("\n")
    }
}

pub fn pushed_line(pushed: &Pushed) -> String {
    let state = if pushed.new {
        "Pushed to"
    } else {
        "Already in"
    };
    let signed = if pushed.signed { ", signed" } else { "" };
    format!("{state} {}{signed}: {}\n", pushed.store, pushed.key)
}

fn size(file: Option<&FileDigest>) -> String {
    file.map_or("-".into(), |file| {
        file.bytes.map_or("?".into(), |bytes| bytes.to_string())
    })
}

/// The files whose checksums were rewritten, and by how much they grew.
pub fn changes_table(changes: &[(String, &[FileChange])]) -> String {
    let mut rows =
        vec![["CHANGED", "FILE", "OLD BYTES", "NEW BYTES", "DIFFERENCE"].map(String::from)];
    for (name, changes) in changes {
        for FileChange { path, old, new } in *changes {
            let difference = match (old, new) {
                (None, _) => "new".to_owned(),
                (_, None) => "removed".to_owned(),
                (Some(old), Some(new)) => (old.bytes.zip(new.bytes))
                    .map_or("?".into(), |(old, new)| {
                        format!("{:+}", i128::from(new) - i128::from(old))
                    }),
            };
            let [old, new] = [old, new].map(|file| size(file.as_ref()));
            rows.push([name.clone(), path.to_string(), old, new, difference]);
        }
    }
    match rows.len() {
        1 => "No checksum changed.\n".to_owned(),
        _ => columns(&rows, &[2, 3, 4]),
    }
}
