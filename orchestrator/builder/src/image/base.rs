//! Describes the base image: its inputs, its key and the environment that it gives to builds.

use std::collections::BTreeMap;

use etalon_model::Digest;
use etalon_support::{Failure, Result};
use etalon_workspace::Workspace;
use etalon_workspace::{
    ChecksumKey, FileDigest, Image, Input, InputKind, Kind, Layer, Package, Target,
};
use serde_json::json;

use crate::pins::input_key;

pub(crate) const REPOSITORY: &str = "etalon-base";
pub(crate) const NAME: &str = "base";
/// The image's name in progress reports and errors.
pub(crate) const LABEL: &str = "base image";

/// Raise this when the same recipe and lock would give other layers.
const ASSEMBLER_VERSION: u32 = 1;

pub(crate) struct BaseImage {
    pub(crate) image: Image,
    pub(crate) inputs: Vec<Input>,
    /// The digest of the inputs. Docker's id for an image differs between its image stores.
    pub(crate) key: Digest,
}

impl BaseImage {
    pub(crate) fn of(workspace: &Workspace) -> Result<Self> {
        let image = workspace.image()?;
        let mut inputs = super::layer::inputs(&image.recipe.layers, &image.lock);
        let shape = |layer: &Layer| json!([layer.name, layer.into, layer.exclude, layer.links]);
        let shapes: Vec<_> = image.recipe.layers.iter().map(shape).collect();
        let platform = &workspace.settings.platform;
        let layout = Digest::of(json!([ASSEMBLER_VERSION, platform, shapes]).to_string());
        inputs.push(Input::new(InputKind::Setting, "image layout", layout));
        inputs.sort();
        Ok(Self {
            key: input_key(&inputs),
            image,
            inputs,
        })
    }

    pub(crate) fn pinned(&self) -> ChecksumKey {
        ChecksumKey {
            kind: Kind::Image,
            name: NAME.into(),
            embedded: self.image.recipe.embedded,
        }
    }

    /// Whether checksums/ has a sound record of these very inputs.
    pub(crate) fn is_recorded(&self, workspace: &Workspace) -> bool {
        let record = workspace.record(&self.pinned()).ok().flatten();
        record.and_then(|record| record.inputs).as_ref() == Some(&self.inputs)
    }

    pub(super) fn version(&self) -> String {
        self.key.to_string()[..32].to_owned()
    }

    pub(crate) fn tag(&self) -> String {
        format!("{REPOSITORY}:{}", self.version())
    }

    /// The recipe's variables for this kind of target, for a build that runs in `src`.
    pub(crate) fn environment(&self, kind: Kind, src: &str) -> BTreeMap<String, String> {
        let written = &self.image.recipe.environment;
        let written = match kind {
            Kind::Engine => &written.engines,
            Kind::Native => &written.native,
            _ => &written.benchmarks,
        };
        written
            .iter()
            .map(|(name, value)| (name.clone(), value.replace("{src}", src)))
            .collect()
    }

    /// The same, as the target's variant changes them.
    pub(crate) fn environment_of(&self, target: &Target, src: &str) -> BTreeMap<String, String> {
        let mut environment = self.environment(target.kind, src);
        for variable in &target.variables {
            variable.apply(&mut environment);
        }
        environment
    }

    pub(crate) fn packages(&self) -> impl Iterator<Item = &Package> {
        let layers = self.image.lock.layers.values();
        layers.flat_map(|layer| &layer.packages)
    }

    /// Fails if the image's Rust is older than the version that `what` needs.
    pub(crate) fn check_rust(&self, what: &str, needed: &str) -> Result<()> {
        let numbers = |version: &str| -> Vec<u64> {
            let parts = version.split('.');
            parts.map_while(|part| part.parse().ok()).collect()
        };
        if let Some(rustc) = self.packages().find(|package| package.name == "rustc")
            && let Some(present) = rustc.version.split(['+', '-', '~']).next()
            && numbers(needed) > numbers(present)
        {
            return Err(Failure::check(format!(
                "{what} needs Rust {needed}, and the image has Rust {present}; choose an older \
                 release, or update the image with `etalon image lock`"
            )));
        }
        Ok(())
    }
}

pub(super) fn layer_file(layer: &Layer, sha256: Digest, bytes: Option<u64>) -> Result<FileDigest> {
    let path = format!("{}.tar", layer.name)
        .try_into()
        .map_err(Failure::input)?;
    Ok(FileDigest {
        path,
        sha256,
        bytes,
    })
}
