//! Builds a working tree with a recipe's own lines, as its commits are built.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use etalon_support::{Failure, Result};
use etalon_workspace::{Kind, Target, Workspace};
use itertools::Itertools;

use super::Checkout;
use crate::conditions::Conditions;
use crate::inputs::Inputs;
use crate::{Artifact, Session, sandbox};

/// The name under which the settings list this folder as a repository.
pub(super) fn listed_name<'a>(session: &'a Session, root: &Path) -> Option<&'a str> {
    let settings = &session.workspace.settings;
    let is_here = |address: &String| {
        let path = settings.folder.join(address).canonicalize();
        path.is_ok_and(|path| path == root)
    };
    let mut repositories = settings.repositories.iter();
    let (name, _) = repositories.find(|(_, address)| is_here(address))?;
    Some(name)
}

/// The recipe that the settings give the tree, else the one in its `engines/`, else its folder's namesake.
pub(super) fn find(session: &Session, root: &Path) -> Result<Option<Target>> {
    let builds_trees =
        |engine: &Target| engine.recipe.crate_name.is_none() && !engine.recipe.prebuilt;
    let named = |name: Option<&str>| {
        let engine = session
            .workspace
            .target(Kind::Engine, name.unwrap_or_default())?;
        Ok(engine.filter(builds_trees))
    };
    if let Some(listed) = named(listed_name(session, root))? {
        return Ok(Some(listed));
    }
    let mut recipes = Workspace::engines_in(root)?;
    recipes.retain(builds_trees);
    match recipes.len() {
        0 => named(root.file_name().and_then(OsStr::to_str)),
        1 => Ok(recipes.pop()),
        _ => Err(Failure::input(format!(
            "it has the recipes {}; list the folder under `repositories` in etalon.yaml by one of those names",
            recipes.iter().map(|engine| &engine.name).format(", ")
        ))),
    }
}

/// Whether the recipe's manifest hides the tree's, so that the tree's lock would not suit it.
pub(super) fn is_own_package(recipe: &Target) -> bool {
    ["Cargo.toml", "Cargo.lock"]
        .iter()
        .all(|name| recipe.folder.join(name).is_file())
}

/// An unchanged tree is not built again.
pub(super) fn build(session: &Session, checkout: &Checkout, recipe: &Target) -> Result<Artifact> {
    let root = &checkout.root;
    let mut target = recipe.clone();
    // Progress and logs take their name from it.
    let label = checkout.to_string();
    target.recipe.release = label.split_once('@').map(|(_, rev)| rev.to_owned());
    target.lock =
        Some(root.join("Cargo.lock")).filter(|lock| lock.is_file() && !is_own_package(recipe));
    let mut inputs = Inputs::gather(session, &target)?;
    inputs.add_tree(root, &source_paths(session, root)?)?;
    let _lock = session.lock_build(&label, inputs.key)?;
    if let Some(artifact) = Artifact::find(session, &inputs)? {
        return Ok(artifact);
    }
    sandbox::run(session, &inputs, &Conditions::fixed(), None, "building")?.store(session, &inputs)
}

/// What a commit of everything would hold, so that the user's own build products stay out.
/// Outside git, that is the whole folder.
fn source_paths(session: &Session, root: &Path) -> Result<Vec<PathBuf>> {
    let git = session.context.git(root);
    let Ok(names) = git.run(&[
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
    ])?
    else {
        return Ok(vec![root.to_owned()]);
    };
    Ok(git
        .paths(&names)
        .filter(|path| path.symlink_metadata().is_ok())
        .sorted()
        .collect())
}
