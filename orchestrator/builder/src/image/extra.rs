//! A recipe's own layers. They are unpacked over the image in its container, so no other build sees them.

use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use etalon_support::{Fault, Result};
use etalon_workspace::{Layer, Package};
use itertools::{Itertools, chain};

use super::BaseImage;
use super::layer::{self, BASE_FILES};
use crate::inputs::Inputs;
use crate::{Session, archive, download};

/// Writes a tar for each of the target's layers into `folder`, and lists them in order.
pub(crate) fn write_recipe_layers(
    session: &Session,
    inputs: &Inputs,
    folder: &Path,
) -> Result<Vec<PathBuf>> {
    let Some(lock) = &inputs.layer_lock else {
        return Ok(Vec::new());
    };
    let label = inputs.target.to_string();
    let mut tars = Vec::new();
    for layer in &inputs.target.recipe.layers {
        let packages = to_unpack(session.base()?, layer, lock.packages(layer));
        let origins = layer::origins(layer, packages);
        let files = download::fetch(session, &label, &origins, lock.date_of(layer))?;
        let parts: Vec<_> = origins.into_iter().zip(files).collect();
        let tar = folder.join(format!("layer-{}.tar", layer.name));
        let written = File::create(&tar).and_then(|file| {
            let writer = BufWriter::with_capacity(1 << 18, file);
            layer::write(session, &label, layer, &parts, false, writer)
        });
        session.workspace.interrupt.check()?;
        archive::blame(written, Fault::Input, &tar)?;
        tars.push(tar);
    }
    Ok(tars)
}

/// At the root, a package that the image has already is left out. Its `base-files` comes again,
/// since a folder `lib` would otherwise replace the image's link.
fn to_unpack<'a>(base: &'a BaseImage, layer: &Layer, packages: &'a [Package]) -> Vec<&'a Package> {
    if layer.into.is_some() || layer.debian.is_none() {
        return packages.iter().collect();
    }
    let at_root = base
        .image
        .recipe
        .layers
        .iter()
        .filter(|layer| layer.into.is_none());
    let present: Vec<_> = at_root
        .flat_map(|layer| base.image.lock.packages(layer))
        .collect();
    let new = packages.iter().filter(|package| !present.contains(package));
    let links = present
        .iter()
        .copied()
        .filter(|package| package.name == BASE_FILES);
    chain!(new, links)
        .unique_by(|package| &package.name)
        .collect()
}
