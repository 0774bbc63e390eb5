use std::process::ExitCode;

use etalon_build::{Artifact, Builds, Built, Checksums, FileChange};
use etalon_model::SCHEMA;
use etalon_workspace::{FileDigest, Target};
use serde_json::{Value, json};

use super::selection::Selection;
use crate::output::{Printing, columns};
use crate::prepare::BuildOptions;
use crate::{Context, Failure};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    checksums: ChecksumOptions,

    #[command(flatten)]
    options: BuildOptions,

    #[command(flatten)]
    printing: Printing,
}

#[derive(clap::Args)]
pub(super) struct ChecksumOptions {
    /// Record what was built in checksums/, instead of checking it against them
    #[arg(long)]
    update_checksums: bool,
}

impl ChecksumOptions {
    pub(super) fn policy(&self) -> Checksums {
        if self.update_checksums {
            Checksums::Update
        } else {
            Checksums::Check
        }
    }
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    args.printing.check()?;
    let targets = args.selection.resolve(&context.workspace)?;
    if targets.is_empty() {
        return Err(Failure::input(
            "there is nothing to build; add benchmarks/NAME/benchmark.yaml",
        ));
    }
    let policy = args.checksums.policy();
    let builds = args.options.with_session(context, |session| {
        etalon_build::build(session, &targets, policy)
    })?;
    let mut worst = None;
    for (target, built) in targets.iter().zip(&builds.targets) {
        if let Err(failure) = built {
            context
                .progress
                .say(format_args!("error: {target}: {failure}"));
            worst = worst.max(Some(failure.fault));
        }
    }
    let rows = Vec::from_iter(targets.iter().zip(&builds.targets).map(target_json));
    args.printing.print(
        &text(&targets, &builds, policy),
        &json!({"schema": SCHEMA, "targets": rows}),
    )?;
    Ok(worst.map_or(ExitCode::SUCCESS, |fault| fault.exit_code().into()))
}

fn target_json((target, built): (&Target, &Result<Built<Artifact>, Failure>)) -> Value {
    let good = built.as_ref().ok();
    json!({
        "name": target.name,
        "kind": target.kind,
        "rev": target.recipe.release,
        "cached": good.is_some_and(|built| built.cached),
        "files": good.map_or(&[][..], |built| &built.artifact.files),
        "folder": good.map(|built| built.artifact.folder().display().to_string()),
        "provenance": good.map(|built| built.artifact.provenance().display().to_string()),
        "changes": good.map_or(&[][..], |built| &built.changes),
        "error": built.as_ref().err().map(|failure| &failure.message),
    })
}

fn text(targets: &[Target], builds: &Builds, policy: Checksums) -> String {
    let mut rows = vec![["TARGET", "STATE", "FILE", "BYTES", "SHA-256"].map(String::from)];
    let mut changes = Vec::new();
    changes.extend(
        builds
            .image
            .iter()
            .map(|image| ("base image".to_owned(), &image.changes[..])),
    );
    for (target, built) in targets.iter().zip(&builds.targets) {
        let Ok(built) = built else {
            rows.push([&target.to_string(), "failed", "", "", ""].map(String::from));
            continue;
        };
        let mut heading = [
            target.to_string(),
            if built.cached { "cached" } else { "built" }.into(),
        ];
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
        changes.push((target.to_string(), &built.changes));
    }
    match policy {
        Checksums::Check => columns(&rows, &[3]),
        Checksums::Update => format!("{}\n{}", columns(&rows, &[3]), changes_table(&changes)),
    }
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
