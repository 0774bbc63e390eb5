//! Writes the tar that a build container starts from.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use etalon_model::{Digest, HashingWriter};
use etalon_support::{Fault, Result};
use etalon_workspace::{Kind, Origin, Source};

use crate::cargo::GitSource;
use crate::conditions::{Conditions, Variation};
use crate::engine::reuse::IncrementalBuild;
use crate::inputs::{Content, Inputs, LocalFile};
use crate::tree::{Tree, refusal};
use crate::{Session, archive, download, native, pins};

const CARGO_CONFIG: &str = r#"[source.crates-io]
replace-with = "vendored"

[source.vendored]
directory = "/build/vendor"

[net]
offline = true
"#;

pub(crate) fn pack(
    session: &Session,
    inputs: &Inputs,
    conditions: &Conditions,
    reuse: Option<&IncrementalBuild>,
    tar: &Path,
) -> Result<()> {
    let name = inputs.target.to_string();
    let recipe = &inputs.target.recipe;
    let interrupt = &session.workspace.interrupt;
    let date = &session.base()?.image.lock.date;
    let fetch = |origins: &[Origin]| download::fetch(session, &name, origins, date);
    let origins: Vec<_> = recipe
        .sources
        .iter()
        .map(|source| source.origin.clone())
        .collect();
    let sources = fetch(&origins)?;
    let crates = fetch(&inputs.crates)?;
    let write = || -> io::Result<()> {
        let mut outer = Tree::new(BufWriter::with_capacity(1 << 18, File::create(tar)?));
        outer.folder(Path::new("output"), 0o777)?;
        if conditions.varies(Variation::Locale) {
            outer.folder(Path::new("usr/lib/locale"), 0o777)?;
        }
        outer.text("input/sandbox.sh", include_str!("../scripts/sandbox.sh"))?;
        outer.text("input/recipe.sh", &script(&native::lines(inputs.target))?)?;
        if inputs.target.kind == Kind::Native {
            outer.text("input/markers.c", native::MARKERS)?;
        }
        if let Some(reuse) = reuse {
            outer.folder(Path::new("kept"), 0o777)?;
            let stale = reuse.earlier.iter().flat_map(|(_, stale)| stale);
            let stale: String = stale.map(|path| format!("{path}\0")).collect();
            outer.text("input/stale", &stale)?;
        }
        // One file travels far faster than thousands, and only the container can fill its tmpfs.
        outer.open_file(Path::new("input/files.tar"), |writer| {
            let mut tree = Tree::new(writer);
            add_files(&mut tree, inputs, conditions, &sources)?;
            for (origin, file) in inputs.crates.iter().zip(&crates) {
                interrupt.check().map_err(io::Error::other)?;
                vendor(&mut tree, origin, file)?;
            }
            tree.finish().map(drop)
        })?;
        outer.finish().map(drop)
    };
    let written = write();
    interrupt.check()?;
    archive::blame(written, Fault::Input, tar)
}

/// The lines share one shell. Each is echoed, and the first to fail ends the build, even where
/// `set -e` alone would go on, as after `a && b`.
fn script(lines: &[&str]) -> io::Result<String> {
    let mut script = String::new();
    for line in lines {
        let line = shlex::try_quote(line).map_err(io::Error::other)?;
        script += &format!("printf '+ %s\\n' {line}\neval {line}\n");
    }
    Ok(script)
}

fn add_files(
    tree: &mut Tree<impl Write>,
    inputs: &Inputs,
    conditions: &Conditions,
    sources: &[PathBuf],
) -> io::Result<()> {
    let (src, out) = conditions.folders();
    let src = Path::new(src);
    for folder in [src, Path::new(out), Path::new("vendor")] {
        tree.folder(folder, 0o755)?;
    }
    tree.text(".cargo/config.toml", &cargo_config(&inputs.crates))?;
    for (source, file) in inputs.target.recipe.sources.iter().zip(sources) {
        add_source(tree, src, source, file).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => io::Error::other(format!(
                "{} is refused: {error}",
                pins::describe(&source.origin)
            )),
        })?;
    }
    tree.text(
        src.join(inputs.target.kind.recipe_file()),
        &inputs.target.recipe_text,
    )?;
    for file in &inputs.files {
        let folder = file.folder.as_ref().map_or(src, Path::new);
        let path = folder.join(&file.relative);
        match &file.content {
            Content::Link(target) => tree.link(&path, target)?,
            Content::File { sha256, executable } => {
                add_local(tree, &path, file, *sha256, *executable)?
            }
        }
    }
    Ok(())
}

/// An archive is unpacked; any other file is put in the folder as it is.
fn add_source(
    tree: &mut Tree<impl Write>,
    src: &Path,
    source: &Source,
    file: &Path,
) -> io::Result<()> {
    let into: PathBuf = src.join(source.into.as_path()).components().collect();
    let strip = match source.origin {
        Origin::Crate { .. } | Origin::Git { .. } => 1,
        _ if archive::is_tar(file)? => archive::wrapping_folders(file)?,
        _ => {
            let data = File::open(file)?;
            let size = data.metadata()?.len();
            return tree.file(&into.join(source.origin.file_name()), false, size, data);
        }
    };
    archive::repack(file, strip, &into, tree)
}

/// Hashes the bytes as they are packed, so that the input key describes what is built.
fn add_local(
    tree: &mut Tree<impl Write>,
    path: &Path,
    file: &LocalFile,
    sha256: Digest,
    executable: bool,
) -> io::Result<()> {
    const EDITED: &str = "changed while the build was starting; build again";
    let edited = || refusal(&file.path, EDITED);
    let data = File::open(&file.path).map_err(|_| edited())?;
    let size = data.metadata()?.len();
    let mut hasher = HashingWriter::new(io::sink());
    tree.file(path, executable, size, Tee(data, &mut hasher))?;
    if hasher.finish().0 != sha256 {
        return Err(edited());
    }
    Ok(())
}

/// Where a git dependency goes below `/build`. Two commits may hold one version of a package, so
/// each gets a folder.
fn git_crates_folder(source: &str) -> String {
    format!(".cargo/vendor-git/{}", Digest::of(source).short())
}

fn cargo_config(crates: &[Origin]) -> String {
    let mut config = String::from(CARGO_CONFIG);
    for (index, origin) in crates.iter().enumerate() {
        if let Origin::GitCrates { source, .. } = origin {
            let original = GitSource::of(source).table();
            let folder = git_crates_folder(source);
            config += &format!(
                "[source.git-{index}]\n{original}replace-with = \"vendored-{index}\"\n\
                 [source.vendored-{index}]\ndirectory = \"/build/{folder}\"\n"
            );
        }
    }
    config
}

fn vendor(tree: &mut Tree<impl Write>, origin: &Origin, file: &Path) -> io::Result<()> {
    if let Origin::GitCrates { source, .. } = origin {
        return archive::repack(file, 1, Path::new(&git_crates_folder(source)), tree);
    }
    let Origin::Crate {
        name,
        version,
        sha256,
    } = origin
    else {
        return Ok(());
    };
    let folder = Path::new("vendor").join(format!("{name}-{version}"));
    archive::repack(file, 1, &folder, tree)?;
    tree.text(
        folder.join(".cargo-checksum.json"),
        &format!(r#"{{"files":{{}},"package":"{sha256}"}}"#),
    )
}

struct Tee<R, W>(R, W);

impl<R: Read, W: Write> Read for Tee<R, W> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.write_all(&buffer[..count])?;
        Ok(count)
    }
}
