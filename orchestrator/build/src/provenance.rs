//! In-toto statements with a SLSA v1 predicate. They hold no time and no host name, so that equal
//! builds have equal statements.

use std::fs;
use std::path::Path;

use etalon_workspace::{FileDigest, Input, InputKind, Kind};
use serde_json::{Value, json};

use crate::Session;
use crate::conditions::Conditions;
use crate::image::{self, BaseImage};
use crate::inputs::Inputs;

pub(crate) fn of_target(
    session: &Session,
    base: &BaseImage,
    inputs: &Inputs,
    files: &[FileDigest],
) -> Value {
    let (target, fixed) = (inputs.target, Conditions::fixed());
    let mut environment = fixed.variables();
    environment.extend(base.environment(target.kind, &format!("/build/{}", fixed.folders().0)));
    let external =
        json!({"kind": target.kind, "name": target.to_string(), "recipe": target.recipe_text});
    let internal = json!({"inputKey": inputs.key, "environment": environment});
    statement(session, base, [external, internal], &inputs.list, files)
}

pub(crate) fn of_image(session: &Session, base: &BaseImage, layers: &[FileDigest]) -> Value {
    let external = json!({"kind": Kind::Image, "name": image::NAME});
    statement(
        session,
        base,
        [external, json!({"inputKey": base.key})],
        &base.inputs,
        layers,
    )
}

fn statement(
    session: &Session,
    base: &BaseImage,
    parameters: [Value; 2],
    inputs: &[Input],
    files: &[FileDigest],
) -> Value {
    let [mut external, internal] = parameters;
    external["platform"] = json!(session.workspace.settings.platform);
    external["image"] =
        json!({"layers": base.image.recipe.layers, "debianDate": base.image.lock.date});
    json!({
        "_type": "https://in-toto.io/Statement/v1",
        "subject": subjects(files),
        "predicateType": "https://slsa.dev/provenance/v1",
        "predicate": {
            "buildDefinition": {
                "buildType": "urn:etalon:build:v1",
                "externalParameters": external,
                "internalParameters": internal,
                "resolvedDependencies": Vec::from_iter(inputs.iter().map(|input| dependency(base, input))),
            },
            "runDetails": {
                "builder": {"id": "urn:etalon:builder", "version": {"etalon": env!("CARGO_PKG_VERSION")}},
            },
        },
    })
}

fn subjects(files: &[FileDigest]) -> Value {
    files
        .iter()
        .map(|file| json!({"name": file.path, "digest": {"sha256": file.sha256}}))
        .collect()
}

/// A resource descriptor. Packages and crates get a package URL, which names no mirror.
fn dependency(base: &BaseImage, input: &Input) -> Value {
    let version = input.version.as_deref();
    let is_git = input.kind == InputKind::Source && version == Some("git");
    let mut descriptor = json!({
        "name": input.name,
        "digest": {(if is_git { "gitCommit" } else { "sha256" }): input.digest},
        "annotations": {"kind": input.kind, "version": version},
    });
    let escaped = version.map(|version| version.replace('+', "%2B"));
    let mut packages = base
        .image
        .lock
        .layers
        .values()
        .flat_map(|layer| &layer.packages);
    match (input.kind, escaped) {
        (InputKind::Source, _) if is_git => {
            descriptor["uri"] = json!(format!("git+{}", input.name))
        }
        (InputKind::Source, None) if input.name.contains("://") => {
            descriptor["uri"] = json!(input.name)
        }
        (InputKind::Source | InputKind::Crate, Some(version)) => {
            descriptor["uri"] = json!(format!("pkg:cargo/{}@{version}", input.name));
        }
        (InputKind::Package, Some(version)) => {
            if let Some(package) =
                packages.find(|package| package.sha256.to_string() == input.digest)
            {
                descriptor["uri"] = json!(format!(
                    "pkg:deb/debian/{}@{version}",
                    package.name.replace('+', "%2B")
                ));
                descriptor["annotations"]["file"] = json!(package.file);
            }
        }
        _ => {}
    }
    descriptor
}

/// Whether the statement in this file is about exactly these files.
pub(crate) fn covers(statement: &Path, files: &[FileDigest]) -> bool {
    let statement = fs::read(statement)
        .ok()
        .and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
    statement.is_some_and(|statement| statement["subject"] == subjects(files))
}
