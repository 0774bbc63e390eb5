//! Gets artifacts, perhaps pushes them, and tells what became of each.

use std::process::ExitCode;

use etalon_build::{
    Artifact, Builds, Built, Checksums, FileChange, Goal, Publisher, Pushed, Session, Via,
};
use etalon_model::SCHEMA;
use etalon_workspace::FileDigest;
use serde_json::{Value, json};

use crate::output::columns;
use crate::{Context, Failure};

pub(super) struct Obtained {
    goals: Vec<Goal>,
    builds: Builds,
    policy: Checksums,
    /// For each goal.
    pushed: Vec<Vec<Pushed>>,
}

impl Obtained {
    pub(super) fn new(
        session: &Session,
        goals: Vec<Goal>,
        policy: Checksums,
        publisher: Option<&Publisher>,
    ) -> Result<Self, Failure> {
        if let Some(publisher) = publisher {
            goals.iter().try_for_each(|goal| publisher.accept(goal))?;
        }
        let mut builds = etalon_build::build(session, &goals, policy)?;
        let push = |(goal, built): (&Goal, &mut Result<Built<Artifact>, Failure>)| {
            let pushed = publisher
                .zip(built.as_ref().ok())
                .map(|(publisher, built)| publisher.push(goal, &built.artifact));
            pushed.transpose().unwrap_or_else(|failure| {
                *built = Err(failure);
                None
            })
        };
        let pushed = goals
            .iter()
            .zip(&mut builds.targets)
            .map(push)
            .map(Option::unwrap_or_default)
            .collect();
        Ok(Self {
            goals,
            builds,
            policy,
            pushed,
        })
    }

    pub(super) fn artifacts(&self) -> impl Iterator<Item = &Artifact> {
        self.builds
            .targets
            .iter()
            .flatten()
            .map(|built| &built.artifact)
    }

    /// Prints each failure, and gives the worst one's code.
    pub(super) fn say_failures(&self, context: &Context) -> ExitCode {
        let mut worst = None;
        for (goal, built) in self.goals.iter().zip(&self.builds.targets) {
            if let Err(failure) = built {
                context
                    .progress
                    .say(format_args!("error: {goal}: {failure}"));
                worst = worst.max(Some(failure.fault));
            }
        }
        worst.map_or(ExitCode::SUCCESS, |fault| fault.exit_code().into())
    }

    pub(super) fn json(&self) -> Value {
        let row = |(index, goal): (usize, &Goal)| {
            let (built, pushed) = (&self.builds.targets[index], &self.pushed[index]);
            let good = built.as_ref().ok();
            let artifact = good.map(|built| &built.artifact);
            let lineage = artifact.and_then(|artifact| artifact.lineage.as_ref());
            json!({
                "name": goal.name(),
                "kind": goal.kind(),
                "rev": lineage.map_or(goal.rev(), |lineage| lineage.rev()),
                "lineage": lineage,
                "cached": good.is_some_and(|built| built.via == Via::Cache),
                "fetched": good.is_some_and(|built| built.via == Via::Store),
                "files": artifact.map_or(&[][..], |artifact| &artifact.files),
                "folder": artifact.filter(|artifact| artifact.is_cached()).map(|artifact| artifact.folder().display().to_string()),
                "provenance": artifact.and_then(Artifact::provenance).map(|path| path.display().to_string()),
                "changes": good.map_or(&[][..], |built| &built.changes),
                "pushed": pushed,
                "error": built.as_ref().err().map(|failure| &failure.message),
            })
        };
        let rows = self.goals.iter().enumerate().map(row);
        json!({"schema": SCHEMA, "targets": Vec::from_iter(rows)})
    }

    pub(super) fn text(&self) -> String {
        let mut rows = vec![["TARGET", "STATE", "FILE", "BYTES", "SHA-256"].map(String::from)];
        let (mut changes, mut notes) = (Vec::new(), String::new());
        changes.extend(
            self.builds
                .image
                .iter()
                .map(|image| ("base image".to_owned(), &image.changes[..])),
        );
        for (goal, built) in self.goals.iter().zip(&self.builds.targets) {
            let Ok(built) = built else {
                rows.push([&goal.to_string(), "failed", "", "", ""].map(String::from));
                continue;
            };
            let state = match built.via {
                Via::Cache => "cached",
                Via::Store => "fetched",
                Via::Build => "built",
            };
            let mut heading = [goal.to_string(), state.into()];
            for file in &built.artifact.files {
                let [name, state] = std::mem::take(&mut heading);
                rows.push([
                    name,
                    state,
                    file.path.to_string(),
                    size(Some(file)),
                    file.sha256.short(),
                ]);
            }
            changes.push((goal.to_string(), &built.changes));
            if let Some(lineage) = &built.artifact.lineage
                && let Some(commit) = &lineage.commit
            {
                let details = lineage
                    .details()
                    .into_iter()
                    .filter(|detail| !commit.starts_with(detail));
                let details = String::from_iter(details.map(|detail| format!(", {detail}")));
                notes += &format!("{goal}: commit {commit}{details}\n");
            }
        }
        notes.extend(self.pushed.iter().flatten().map(pushed_line));
        let updates = (self.policy == Checksums::Update).then(|| changes_table(&changes));
        let parts = [columns(&rows, &[3]), notes, updates.unwrap_or_default()];
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n")
    }
}

pub(super) fn pushed_line(
    Pushed {
        store,
        key,
        new,
        signed,
    }: &Pushed,
) -> String {
    let state = if *new { "Pushed to" } else { "Already in" };
    format!(
        "{state} {store}{}: {key}\n",
        if *signed { ", signed" } else { "" }
    )
}

fn size(file: Option<&FileDigest>) -> String {
    file.map_or("-".into(), |file| {
        file.bytes.map_or("?".into(), |bytes| bytes.to_string())
    })
}

/// The files whose checksums were rewritten, and by how much they grew.
pub(super) fn changes_table(changes: &[(String, &[FileChange])]) -> String {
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
            rows.push([
                name.clone(),
                path.to_string(),
                size(old.as_ref()),
                size(new.as_ref()),
                difference,
            ]);
        }
    }
    match rows.len() {
        1 => "No checksum changed.\n".to_owned(),
        _ => columns(&rows, &[2, 3, 4]),
    }
}
