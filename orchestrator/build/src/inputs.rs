//! Everything that can change a target's build, each by its digest.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use etalon_model::Digest;
use etalon_workspace::{
    Failure, Input, InputKind, IoContext, Kind, Origin, Releases, Result, Target,
};
use serde_json::json;
use walkdir::WalkDir;

use crate::conditions::Conditions;
use crate::image::BaseImage;
use crate::{Session, archive, native};

mod cargo;

pub(crate) use cargo::{DEFAULT_REGISTRY, GitSource, check_rust, crates_of_lock, rust_version};

/// Raise this when the same inputs would be laid out or run differently in the container.
const SANDBOX_VERSION: u32 = 1;
/// Folders of `/build` that a shared folder may not take the place of.
const RESERVED: [&str; 4] = ["src", "out", "vendor", "include"];

pub(crate) struct Inputs<'a> {
    pub(crate) target: &'a Target,
    pub(crate) files: Vec<LocalFile>,
    /// What its `Cargo.lock` files pin.
    pub(crate) crates: Vec<Origin>,
    pub(crate) list: Vec<Input>,
    pub(crate) key: Digest,
}

pub(crate) struct LocalFile {
    /// The folder of `/build` that it goes in; `None` for the one that the recipe runs in.
    pub(crate) folder: Option<String>,
    pub(crate) relative: PathBuf,
    pub(crate) path: PathBuf,
    pub(crate) content: Content,
}

pub(crate) enum Content {
    File { sha256: Digest, executable: bool },
    Link(PathBuf),
}

pub(crate) fn key(inputs: &[Input]) -> Digest {
    let fields = inputs
        .iter()
        .map(|input| json!([input.kind, input.name, input.version, input.digest]));
    Digest::of(fields.map(|line| format!("{line}\n")).collect::<String>())
}

impl<'a> Inputs<'a> {
    pub(crate) fn gather(session: &Session, base: &BaseImage, target: &'a Target) -> Result<Self> {
        let mut files = Vec::new();
        for (folder, path) in folders(session, target)? {
            list_files(folder, &path, &mut files)?;
        }
        let recipe_file = target.kind.recipe_file();
        files.retain(|file| file.folder.is_some() || file.relative != Path::new(recipe_file));
        if target.kind == Kind::Engine {
            files.retain(|file| {
                file.folder.is_some() || !file.relative.starts_with(Releases::FOLDER)
            });
        }
        // Expected output is recorded from a build, so it must not call for another.
        if !target
            .recipe
            .build
            .iter()
            .any(|line| line.contains("expected"))
        {
            files.retain(|file| !is_expected_output(&file.relative));
        }
        if let Some(path) = &target.lock {
            let relative = PathBuf::from("Cargo.lock");
            files.retain(|file| file.folder.is_some() || file.relative != relative);
            let sha256 = Digest::of_file(path).reading(path)?;
            files.push(LocalFile {
                folder: None,
                relative,
                path: path.clone(),
                content: Content::File {
                    sha256,
                    executable: false,
                },
            });
        }
        let crates = cargo::locked_crates(target.kind, &files)?;
        cargo::check_rust_version(&files, base)?;

        let mut list = base.inputs.clone();
        list.push(Input::new(
            InputKind::Recipe,
            recipe_file,
            Digest::of(&target.recipe_text),
        ));
        list.extend(files.iter().map(LocalFile::input));
        list.extend(
            target
                .recipe
                .sources
                .iter()
                .map(|source| pin(InputKind::Source, &source.origin)),
        );
        list.extend(crates.iter().map(|origin| pin(InputKind::Crate, origin)));
        let fixed = Conditions::fixed();
        let sandbox = json!([
            SANDBOX_VERSION,
            fixed.variables(),
            fixed.sandbox_variables()
        ]);
        list.push(Input::new(
            InputKind::Setting,
            "sandbox",
            Digest::of(sandbox.to_string()),
        ));
        for (name, value) in base.environment(target.kind, "{src}") {
            list.push(Input::new(InputKind::Setting, name, Digest::of(value)));
        }
        if target.kind == Kind::Native {
            list.push(native::input(base)?);
        }
        list.sort();
        Ok(Self {
            key: key(&list),
            target,
            files,
            crates,
            list,
        })
    }
}

/// The host's folders that a build gets a copy of, each with its place in `/build`.
pub(crate) fn folders(
    session: &Session,
    target: &Target,
) -> Result<Vec<(Option<String>, PathBuf)>> {
    let mut folders = vec![(None, target.folder.clone())];
    for shared in &target.recipe.shared {
        if RESERVED.contains(&shared.name.as_str()) {
            return Err(Failure::input(format!(
                "a shared folder cannot be called `{}`, which the build container uses; rename it",
                shared.name
            )));
        }
        folders.push((
            Some(shared.name.clone()),
            target.folder.with_file_name(&shared.name),
        ));
    }
    if target.kind != Kind::Engine {
        let headers = session.workspace.locate("images/include")?;
        folders.extend(headers.map(|(path, _)| (Some("include".into()), path)));
    }
    Ok(folders)
}

fn is_expected_output(relative: &Path) -> bool {
    let name = relative.to_string_lossy();
    !name.contains('/')
        && (name.ends_with(".stdout.expected") || name.ends_with(".stderr.expected"))
}

/// Cargo marks its target folder with a CACHEDIR.TAG.
pub(crate) fn is_source(entry: &walkdir::DirEntry) -> bool {
    entry.file_name() != ".git" && !entry.path().join("CACHEDIR.TAG").exists()
}

fn list_files(folder: Option<String>, root: &Path, files: &mut Vec<LocalFile>) -> Result<()> {
    for entry in WalkDir::new(root)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_source)
    {
        let entry = entry.map_err(Failure::input)?;
        let path = entry.path();
        let relative = path.strip_prefix(root).unwrap_or(path).to_owned();
        let content = if entry.file_type().is_dir() {
            continue;
        } else if entry.file_type().is_symlink() {
            let target = fs::read_link(path).reading(path)?;
            archive::link_destination(&relative, &target).map_err(|error| {
                Failure::input(format!(
                    "{error}; copy the file, or list its folder under `shared`"
                ))
            })?;
            Content::Link(target)
        } else if entry.file_type().is_file() {
            Content::File {
                sha256: Digest::of_file(path).reading(path)?,
                executable: path.metadata().reading(path)?.permissions().mode() & 0o100 != 0,
            }
        } else {
            return Err(Failure::input(format!(
                "{} is not a regular file; remove it",
                path.display()
            )));
        };
        files.push(LocalFile {
            folder: folder.clone(),
            relative,
            path: path.to_owned(),
            content,
        });
    }
    Ok(())
}

impl LocalFile {
    fn input(&self) -> Input {
        let name = match &self.folder {
            Some(folder) => Path::new("..").join(folder).join(&self.relative),
            None => self.relative.clone(),
        };
        let input = |digest| Input::new(InputKind::File, name.display(), digest);
        match &self.content {
            Content::File {
                sha256,
                executable: false,
            } => input(*sha256),
            Content::File {
                sha256,
                executable: true,
            } => input(*sha256).at("executable"),
            Content::Link(target) => {
                input(Digest::of(target.as_os_str().as_encoded_bytes())).at("link")
            }
        }
    }
}

fn pin(kind: InputKind, origin: &Origin) -> Input {
    match origin {
        Origin::Crate {
            name,
            version,
            sha256,
        } => Input::new(kind, name, sha256).at(version),
        Origin::Debian { file, sha256, .. } => Input::new(kind, file, sha256),
        Origin::Url { url, sha256 } => Input::new(kind, without_credentials(url), sha256),
        Origin::Git { url, commit } => Input::new(kind, without_credentials(url), commit).at("git"),
        Origin::GitCrates { source, .. } => {
            let GitSource { url, commit, .. } = GitSource::of(source);
            Input::new(kind, without_credentials(url), commit).at("git")
        }
    }
}

/// Inputs are committed and published, so a password or a token in an address stays out.
pub(crate) fn without_credentials(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.to_owned();
    };
    let authority = rest.split('/').next().unwrap_or(rest);
    format!(
        "{scheme}://{}",
        &rest[authority.rfind('@').map_or(0, |at| at + 1)..]
    )
}
