//! Streams packages or an archive into one layer. No maintainer script runs.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use etalon_workspace::{Layer, Origin};

use super::LABEL;
use crate::archive::{self, Member};
use crate::tree::{Tree, refusal};
use crate::{Session, conditions, pins};

pub(super) fn write(
    session: &Session,
    layer: &Layer,
    parts: &[(Origin, PathBuf)],
    is_first: bool,
    writer: impl Write,
) -> io::Result<()> {
    let interrupt = &session.workspace.interrupt;
    let mut tree = Tree::new(writer);
    session.step(LABEL, &format!("assembling layer {}", layer.name));
    for (origin, file) in parts {
        interrupt.check().map_err(io::Error::other)?;
        session.output(LABEL, origin.file_name());
        let added = match origin {
            Origin::Debian { .. } => add_package(&mut tree, layer, file),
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
    let into = layer
        .into
        .as_ref()
        .map_or(Path::new(""), |into| into.as_path());
    archive::for_each(tar, strip, |relative, member| {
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
    })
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
