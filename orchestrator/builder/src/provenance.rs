//! In-toto statements with a SLSA v1 predicate. They hold no time and no host name, so that equal
//! builds have equal statements.

use std::collections::{BTreeMap, BTreeSet};

use etalon_model::Digest;
use etalon_support::{Failure, Result, without_credentials};
use etalon_workspace::{FileDigest, Input, InputKind, Kind, Layer, Origin, Package, Target};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::Session;
use crate::conditions::Conditions;
use crate::engine::BuiltEngine;
use crate::image::{self, BaseImage};
use crate::inputs::Inputs;

const BUILD_TYPE: &str = "urn:etalon:build:v1";

pub(crate) fn of_target(
    session: &Session,
    base: &BaseImage,
    inputs: &Inputs,
    engine: Option<&BuiltEngine>,
    files: &[FileDigest],
) -> String {
    let target = inputs.target;
    let fixed = Conditions::fixed();
    let mut environment = fixed.variables();
    environment.extend(base.environment_of(target, &format!("/build/{}", fixed.folders().0)));
    let mut external = json!({
        "kind": target.kind,
        "name": target.id(),
        "recipe": public_recipe(target),
        "build": crate::native::lines(target),
    });
    if let Some(engine) = engine {
        external["engine"] = json!(engine);
    }
    let internal = json!({"inputKey": inputs.key, "environment": environment});
    let locked = inputs
        .layer_lock
        .iter()
        .flat_map(|lock| lock.layers.values());
    let packages = base
        .packages()
        .chain(locked.flat_map(|layer| &layer.packages));
    let dependencies = dependencies(&inputs.list, &packages.collect::<Vec<_>>());
    statement(session, base, external, internal, dependencies, files)
}

/// Statements are published, so a password or a token in an address stays out.
fn public_recipe(target: &Target) -> String {
    let sources = target.recipe.sources.iter();
    let sources = sources.filter_map(|source| match &source.origin {
        Origin::Url { url, .. } | Origin::Git { url, .. } => Some(url),
        _ => None,
    });
    let layers = target.recipe.layers.iter();
    let archives = layers.filter_map(|layer| Some(&layer.archive.as_ref()?.url));
    let redact = |text: String, url: &String| text.replace(url, &without_credentials(url));
    sources
        .chain(archives)
        .fold(target.recipe_text.clone(), redact)
}

/// The image's layers, likewise.
fn public_layers(base: &BaseImage) -> Vec<Layer> {
    let mut layers = base.image.recipe.layers.clone();
    for archive in layers.iter_mut().flat_map(|layer| &mut layer.archive) {
        archive.url = without_credentials(&archive.url);
    }
    layers
}

pub(crate) fn of_image(session: &Session, base: &BaseImage, layers: &[FileDigest]) -> String {
    let external = json!({"kind": Kind::Image, "name": image::NAME});
    let internal = json!({"inputKey": base.key});
    let dependencies = dependencies(&base.inputs, &base.packages().collect::<Vec<_>>());
    statement(session, base, external, internal, dependencies, layers)
}

fn statement(
    session: &Session,
    base: &BaseImage,
    mut external: Value,
    internal: Value,
    dependencies: Value,
    files: &[FileDigest],
) -> String {
    external["platform"] = json!(session.workspace.settings.platform);
    external["image"] = json!({"layers": public_layers(base), "debianDate": base.image.lock.date});
    let statement = json!({
        "_type": "https://in-toto.io/Statement/v1",
        "subject": subjects(files),
        "predicateType": "https://slsa.dev/provenance/v1",
        "predicate": {
            "buildDefinition": {
                "buildType": BUILD_TYPE,
                "externalParameters": external,
                "internalParameters": internal,
                "resolvedDependencies": dependencies,
            },
            "runDetails": {
                "builder": {"id": "urn:etalon:builder", "version": {"etalon": env!("CARGO_PKG_VERSION")}},
            },
        },
    });
    format!("{statement:#}\n")
}

fn subjects(files: &[FileDigest]) -> Value {
    files
        .iter()
        .map(|file| json!({"name": file.path, "digest": {"sha256": file.sha256}}))
        .collect()
}

fn dependencies(inputs: &[Input], packages: &[&Package]) -> Value {
    inputs
        .iter()
        .map(|input| dependency(packages, input))
        .collect()
}

/// A resource descriptor. Packages and crates get a package URL, which names no mirror.
fn dependency(packages: &[&Package], input: &Input) -> Value {
    let version = input.version.as_deref();
    let is_git =
        matches!(input.kind, InputKind::Source | InputKind::Crate) && version == Some("git");
    let mut descriptor = json!({
        "name": input.name,
        "digest": {(if is_git { "gitCommit" } else { "sha256" }): input.digest},
        "annotations": {"kind": input.kind, "version": version},
    });
    let escaped = version.map(|version| version.replace('+', "%2B"));
    let mut packages = packages.iter();
    match (input.kind, escaped) {
        _ if is_git => descriptor["uri"] = json!(format!("git+{}", input.name)),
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
                let is_wheel = package.file.as_str().ends_with(".whl");
                descriptor["uri"] = json!(format!(
                    "pkg:{}/{}@{version}",
                    if is_wheel { "pypi" } else { "deb/debian" },
                    package.name.replace('+', "%2B")
                ));
                descriptor["annotations"]["file"] = json!(package.file);
            }
        }
        _ => {}
    }
    descriptor
}

/// What is read back from a statement.
pub(crate) struct Statement {
    pub(crate) name: String,
    pub(crate) platform: String,
    pub(crate) input_key: Digest,
    pub(crate) engine: Option<BuiltEngine>,
    pub(crate) files: Vec<FileDigest>,
    pub(crate) inputs: Vec<Input>,
    pub(crate) recipe: Option<String>,
    pub(crate) environment: BTreeMap<String, String>,
}

impl Statement {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let parsed = serde_json::from_str(text)
            .ok()
            .and_then(|value| Self::read(&value));
        parsed.ok_or_else(|| {
            Failure::check(
                "its provenance is malformed, or from a later Etalon; push it again, or upgrade",
            )
        })
    }

    fn read(statement: &Value) -> Option<Self> {
        fn get<T: DeserializeOwned>(value: &Value) -> Option<T> {
            T::deserialize(value).ok()
        }
        let definition = &statement["predicate"]["buildDefinition"];
        let external = &definition["externalParameters"];
        let file = |subject: &Value| {
            Some(FileDigest {
                path: get(&subject["name"])?,
                sha256: get(&subject["digest"]["sha256"])?,
                bytes: None,
            })
        };
        let input = |dependency: &Value| {
            Some(Input {
                kind: get(&dependency["annotations"]["kind"])?,
                name: get(&dependency["name"])?,
                version: get(&dependency["annotations"]["version"])?,
                digest: get(dependency["digest"].as_object()?.values().next()?)?,
            })
        };
        let files: Vec<_> = statement["subject"]
            .as_array()?
            .iter()
            .map(file)
            .collect::<Option<_>>()?;
        // A second file of one name would be written over the first, which is the one that is checked.
        let names: BTreeSet<_> = files.iter().map(|file| &file.path).collect();
        if definition["buildType"] != BUILD_TYPE || names.len() != files.len() {
            return None;
        }
        Some(Self {
            name: get(&external["name"])?,
            platform: get(&external["platform"])?,
            input_key: get(&definition["internalParameters"]["inputKey"])?,
            engine: get(&external["engine"])?,
            files,
            recipe: get(&external["recipe"]),
            environment: get(&definition["internalParameters"]["environment"]).unwrap_or_default(),
            inputs: definition["resolvedDependencies"]
                .as_array()?
                .iter()
                .map(input)
                .collect::<Option<_>>()?,
        })
    }
}
