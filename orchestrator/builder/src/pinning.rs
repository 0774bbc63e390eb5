//! Fills in what pins a recipe: its sources' hashes, and the lock of its layers.

use std::path::Path;

use etalon_model::Digest;
use etalon_support::{Failure, Result, did_you_mean, text, write_atomically};
use etalon_workspace::{Kind, LayerLock, Target, UnpinnedRecipe, WASM_OPT_FOLDER};
use serde::Serialize;

use crate::image::lock_layers;
use crate::{PackageChange, Session, download, pins};

/// What pinning changed in one recipe.
#[derive(Serialize)]
pub struct Pinned {
    pub name: String,
    pub sources: Vec<PinnedSource>,
    pub packages: Vec<PackageChange>,
}

#[derive(Serialize)]
pub struct PinnedSource {
    pub source: String,
    pub sha256: Digest,
}

/// Pins the workspace's recipes of these names, or all of them. A hash that is there already stays,
/// and so does a locked layer, unless `update` asks for today's packages.
pub fn pin_recipes(session: &Session, names: &[String], update: bool) -> Result<Vec<Pinned>> {
    let root = session.workspace.writable_root()?;
    let mut recipes = Vec::new();
    for kind in [Kind::Benchmark, Kind::Engine] {
        for name in session.workspace.names(kind)? {
            let path = root
                .join(kind.folder())
                .join(&name)
                .join(kind.recipe_file());
            recipes.extend(path.exists().then_some((kind, name, path)));
        }
    }
    let wasm_opt = root
        .join(WASM_OPT_FOLDER)
        .join(Kind::Benchmark.recipe_file());
    recipes.extend(
        wasm_opt
            .exists()
            .then(|| (Kind::Benchmark, "wasm-opt".into(), wasm_opt)),
    );
    let known: Vec<_> = recipes.iter().map(|(_, name, _)| name).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(name)) {
        let next =
            did_you_mean(name, &known).unwrap_or_else(|| "write one with `etalon new`".into());
        return Err(Failure::input(format!(
            "the workspace has no recipe named `{name}`; {next}"
        )));
    }
    recipes.retain(|(_, name, _)| names.is_empty() || names.contains(name));
    let mut all = Vec::new();
    for (kind, name, path) in recipes {
        let pinned = pin(session, kind, &name, &path, update);
        if !pinned.as_ref().is_ok_and(Pinned::is_empty) {
            session.finish(&name, &pinned, "pinned");
            all.push(pinned.map_err(|failure| failure.about(&name))?);
        }
    }
    Ok(all)
}

impl Pinned {
    fn is_empty(&self) -> bool {
        self.sources.is_empty() && self.packages.is_empty()
    }
}

fn pin(session: &Session, kind: Kind, name: &str, path: &Path, update: bool) -> Result<Pinned> {
    let written = text::read(path)?;
    let UnpinnedRecipe { mut text, missing } = UnpinnedRecipe::parse(path, &written)?;
    let mut sources = Vec::new();
    for (origin, placeholder) in missing {
        let sha256 = download::digest_of(session, name, &origin, placeholder)?;
        text = text.replace(&placeholder.to_string(), &sha256.to_string());
        let source = pins::describe(&origin);
        sources.push(PinnedSource { source, sha256 });
    }
    if !sources.is_empty() {
        if text::read(path)? != written {
            return Err(Failure::input(
                "it was edited during the download; pin it again",
            ));
        }
        write_atomically(path, text)?;
    }
    let mut packages = Vec::new();
    let target = Target::load(kind, name, path.parent().unwrap_or(path), false)?;
    if !target.recipe.layers.is_empty() {
        let lock = LayerLock::path(&target.folder, &session.workspace.settings.platform);
        packages = lock_layers(
            session,
            name,
            &target.recipe.layers,
            &lock,
            "etalon source pin",
            update,
        )?;
    }
    Ok(Pinned {
        name: name.to_owned(),
        sources,
        packages,
    })
}
