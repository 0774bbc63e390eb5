//! Streams packages or an archive into one layer. No maintainer script runs.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use etalon_workspace::{Input, InputKind, Layer, LayerLock, Origin, Package};

use crate::archive::{self, Member};
use crate::tree::{Tree, refusal};
use crate::{Session, conditions, pins};

/// It brings the links from /bin and /lib into /usr, which other packages may write through.
pub(super) const BASE_FILES: &str = "base-files";

/// What the layers hold, each by its digest.
pub(crate) fn inputs(layers: &[Layer], lock: &LayerLock) -> Vec<Input> {
    let mut inputs = Vec::new();
    for layer in layers {
        for package in lock.packages(layer) {
            let name = format!("{}/{}", layer.name, package.name);
            inputs.push(Input::new(InputKind::Package, name, package.sha256).at(&package.version));
        }
        if let Some(archive) = &layer.archive {
            inputs.push(Input::new(InputKind::Package, &layer.name, archive.sha256));
        }
    }
    inputs
}

/// The layer's files to download, in the order in which they are unpacked.
pub(super) fn origins<'a>(
    layer: &Layer,
    packages: impl IntoIterator<Item = &'a Package>,
) -> Vec<Origin> {
    let mut packages: Vec<_> = packages.into_iter().collect();
    packages.sort_by_key(|package| (package.name != BASE_FILES, &package.name));
    let packages = packages.into_iter().map(|package| match layer.pypi {
        Some(_) => Origin::Wheel {
            name: package.name.clone(),
            version: package.version.clone(),
            sha256: package.sha256,
        },
        None => Origin::Debian {
            file: package.file.clone(),
            date: None,
            sha256: package.sha256,
        },
    });
    let archive = layer.archive.iter().map(|archive| Origin::Url {
        url: archive.url.clone(),
        sha256: archive.sha256,
    });
    packages.chain(archive).collect()
}

/// Progress is reported under `label`. Only the image's first layer has the accounts.
pub(super) fn write(
    session: &Session,
    label: &str,
    layer: &Layer,
    parts: &[(Origin, PathBuf)],
    is_first: bool,
    writer: impl Write,
) -> io::Result<()> {
    let interrupt = &session.workspace.interrupt;
    let mut tree = Tree::new(writer);
    session.step(label, &format!("assembling layer {}", layer.name));
    for (origin, file) in parts {
        interrupt.check().map_err(io::Error::other)?;
        session.output(label, origin.file_name());
        let added = match origin {
            Origin::Debian { .. } => add_package(&mut tree, layer, file),
            Origin::Wheel { .. } => archive::for_each_zipped(File::open(file)?, |path, member| {
                add_member(&mut tree, layer, path, member)
            }),
            _ => {
                let tar = File::open(file)?;
                add(&mut tree, layer, tar, archive::wrapping_folders(file)?)
            }
        };
        added.map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => io::Error::other(format!("{}: {error}", pins::describe(origin))),
        })?;
    }
    for (path, target) in &layer.links {
        tree.link(path.as_path(), Path::new(target))?;
    }
    if is_first {
        let (passwd, group) = conditions::accounts();
        tree.text("etc/passwd", &passwd)?;
        tree.text("etc/group", &group)?;
    }
    tree.finish().map(drop)
}

fn add_package(tree: &mut Tree<impl Write>, layer: &Layer, package: &Path) -> io::Result<()> {
    let mut members = ar::Archive::new(File::open(package)?);
    while let Some(member) = members.next_entry().transpose()? {
        if member.header().identifier().starts_with(b"data.tar") {
            return add(tree, layer, member, 0);
        }
    }
    Err(refusal(
        Path::new("data.tar"),
        "is missing, so this is no Debian package",
    ))
}

fn add(tree: &mut Tree<impl Write>, layer: &Layer, tar: impl Read, strip: usize) -> io::Result<()> {
    archive::for_each(tar, strip, |relative, member| {
        add_member(tree, layer, relative, member)
    })
}

fn add_member(
    tree: &mut Tree<impl Write>,
    layer: &Layer,
    relative: &Path,
    member: Member,
) -> io::Result<()> {
    let into = layer
        .into
        .as_ref()
        .map_or(Path::new(""), |into| into.as_path());
    let mut excluded = layer.exclude.iter();
    if excluded.any(|folder| relative.starts_with(folder.as_path())) {
        return Ok(());
    }
    let path = through_top_link(tree, &into.join(relative));
    match member {
        Member::Folder { mode } => tree.folder(&path, mode),
        Member::File {
            executable,
            size,
            data,
        } => tree.file(&path, executable, size, data),
        // A package's absolute links start from its root, which `into` has moved.
        Member::Link(target) if target.is_absolute() && layer.debian.is_some() => {
            let moved: PathBuf = into
                .components()
                .chain(target.components().skip(1))
                .collect();
            tree.link(&path, &Path::new("/").join(moved))
        }
        Member::Link(target) => {
            if layer.archive.is_some() {
                archive::link_destination(relative, &target)?;
            }
            tree.link(&path, &target)
        }
        Member::HardLink(original) => {
            let original = through_top_link(tree, &into.join(original));
            tree.hard_link(&path, &original)
        }
    }
}

/// `lib/x` becomes `usr/lib/x` once `lib` is a link to `usr/lib`.
fn through_top_link(tree: &Tree<impl Write>, path: &Path) -> PathBuf {
    let mut parts = path.components();
    let target = parts.next().and_then(|top| tree.link_target(top.as_ref()));
    let is_name = |part| matches!(part, Component::Normal(_));
    match target.filter(|target| target.components().all(is_name)) {
        Some(target) => target.components().chain(parts).collect(),
        None => path.to_owned(),
    }
}
