//! Writes the tar that Docker loads: the layers, a config and a manifest.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use etalon_model::HashingWriter;
use etalon_support::{Fault, Result};
use etalon_workspace::FileDigest;
use serde_json::json;
use tempfile::TempDir;

use super::base::{LABEL, REPOSITORY, layer_file};
use super::layer;
use crate::docker::OWNER_LABEL;
use crate::tree::Tree;
use crate::{Session, archive, conditions, download};

pub(crate) struct Assembled {
    pub(crate) tar: PathBuf,
    pub(crate) layers: Vec<FileDigest>,
    /// The image's tag until it has passed the smoke test.
    pub(super) trial_tag: String,
    _folder: TempDir,
}

pub(super) fn assemble(session: &Session) -> Result<Assembled> {
    let base = session.base()?;
    let mut parts = Vec::new();
    for layer in &base.image.recipe.layers {
        let origins = layer::origins(layer, base.image.lock.packages(layer));
        let files = download::fetch(session, LABEL, &origins, &base.image.lock.date)?;
        parts.push((layer, origins.into_iter().zip(files).collect::<Vec<_>>()));
    }
    write(session, |index, writer| {
        let (layer, parts) = &parts[index];
        layer::write(session, LABEL, layer, parts, index == 0, writer)
    })
}

/// `fill` writes the layer with the index that it is given.
pub(super) fn write(
    session: &Session,
    fill: impl Fn(usize, &mut dyn io::Write) -> io::Result<()>,
) -> Result<Assembled> {
    let base = session.base()?;
    let folder = session.cache()?.scratch()?;
    let tar = folder.path().join("image.tar");
    let trial_tag = format!(
        "{REPOSITORY}:untested-{}-{}",
        base.key.short(),
        std::process::id()
    );
    let write = || -> io::Result<Vec<FileDigest>> {
        let mut tree = Tree::new(BufWriter::with_capacity(1 << 18, File::create(&tar)?));
        let mut layers = Vec::new();
        for (index, layer) in base.image.recipe.layers.iter().enumerate() {
            tree.open_file(Path::new(&format!("{}.tar", layer.name)), |entry| {
                let mut writer = HashingWriter::new(entry);
                fill(index, &mut writer)?;
                let (sha256, bytes) = writer.finish();
                let file = layer_file(layer, sha256, Some(bytes));
                layers.push(file.map_err(io::Error::other)?);
                Ok(())
            })?;
        }
        let names: Vec<_> = layers.iter().map(|layer| &layer.path).collect();
        let manifest = json!([{"Config": "config.json", "RepoTags": [trial_tag], "Layers": names}]);
        tree.text("config.json", &config(session, &layers))?;
        tree.text("manifest.json", &manifest.to_string())?;
        tree.finish()?;
        Ok(layers)
    };
    let layers = write();
    session.workspace.interrupt.check()?;
    Ok(Assembled {
        layers: archive::blame(layers, Fault::Input, &tar)?,
        tar,
        trial_tag,
        _folder: folder,
    })
}

fn config(session: &Session, layers: &[FileDigest]) -> String {
    let digests: Vec<_> = layers
        .iter()
        .map(|layer| format!("sha256:{}", layer.sha256))
        .collect();
    let config = json!({
        "architecture": session.workspace.settings.platform.architecture(),
        "os": "linux",
        "created": "2000-01-01T00:00:00Z",
        "config": {
            "Env": [format!("PATH={}", conditions::PATH)],
            "Cmd": ["/bin/sh"],
            "Labels": {OWNER_LABEL: "image"},
        },
        "rootfs": {"type": "layers", "diff_ids": digests},
    });
    config.to_string()
}
