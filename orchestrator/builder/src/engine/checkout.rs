//! An engine from a working tree, built by the user's cargo or by a recipe. Nobody else can rebuild it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, thread};

use etalon_model::{Builder, Digest, Lineage};
use etalon_support::process::{self, Finished};
use etalon_support::{Failure, Fault, IoContext, Result, disk, write_atomically};
use etalon_workspace::{CacheKind, Kind, Target};
use serde_json::Value;

use super::adapter::Adapter;
use super::packages::{Library, Package, Packages};
use super::{Choice, SourceOptions, check_files, tree_recipe};
use crate::artifact::Output;
use crate::{Artifact, BuildPolicy, Session, estimate};

#[derive(Clone, Debug, derive_more::Display)]
#[display("{}", lineage.label(name))]
pub struct Checkout {
    pub(crate) name: String,
    /// The top of its Cargo workspace, or the folder that its recipe runs in.
    pub(crate) root: PathBuf,
    pub(crate) lineage: Lineage,
    method: Method,
}

#[derive(Clone, Debug)]
enum Method {
    Cargo(Packages, Library),
    /// The recipe's lines run in the image, in the tree's files.
    Recipe(Box<Target>),
}

impl Checkout {
    pub(super) fn open(session: &Session, path: &Path, options: &SourceOptions) -> Result<Self> {
        Self::choose(session, path, options)
            .map_err(|failure| failure.about(format!("working tree {}", path.display())))
    }

    /// Cargo comes first, since it builds incrementally.
    fn choose(session: &Session, path: &Path, options: &SourceOptions) -> Result<Self> {
        let by_cargo = if path.join("Cargo.toml").is_file() {
            Self::of_cargo(session, path, options)
        } else {
            Err(Failure::input(
                "it has no Cargo.toml, and no recipe in engines/; write one with `etalon new NAME --engine`, \
                 or list the folder under `repositories` in etalon.yaml by its engine's name",
            ))
        };
        let has_no_library = by_cargo
            .as_ref()
            .is_err_and(|failure| failure.fault == Fault::Input);
        if !has_no_library || options.choice != Choice::default() {
            return by_cargo;
        }
        let root = path.canonicalize().reading(path)?;
        let Some(recipe) = tree_recipe::find(session, &root)? else {
            return by_cargo;
        };
        let lineage = Lineage {
            image: Some(session.base()?.key),
            ..Lineage::new(Builder::Recipe)
        };
        Ok(Self {
            name: recipe.name.clone(),
            lineage: with_state(session, &root, lineage)?,
            root,
            method: Method::Recipe(Box::new(recipe)),
        })
    }

    fn of_cargo(session: &Session, path: &Path, options: &SourceOptions) -> Result<Self> {
        let arguments = ["metadata", "--no-deps", "--format-version=1"].map(String::from);
        let metadata = messages(&cargo(session, path, &arguments, &|_| {})?)
            .map_err(|complaint| Failure::input(format!("cargo cannot read it{complaint}")))?;
        let metadata = metadata.first().unwrap_or(&Value::Null);
        let root = PathBuf::from(metadata["workspace_root"].as_str().unwrap_or_default());
        let members = metadata["packages"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|package| {
                let manifest = Path::new(package["manifest_path"].as_str()?);
                Package::of_manifest(manifest, &fs::read_to_string(manifest).ok()?)
            });
        let packages = Packages::new(members);
        let engines = session.workspace.reachable(Kind::Engine)?;
        let (library, _) = packages.choose(&options.choice, &engines)?;

        let folder = root.file_name().unwrap_or_default().to_string_lossy();
        let names = [
            tree_recipe::listed_name(session, &root),
            packages.engine(&engines).map(|engine| engine.name.as_str()),
            Some(&folder),
        ];
        let name = names
            .into_iter()
            .flatten()
            .find(|name| packages.may_be_named(name, &engines))
            .map_or_else(|| format!("{folder}-tree"), String::from);

        let lineage = library.lineage(&options.choice_for(session, &name)?);
        Ok(Self {
            name,
            lineage: with_state(session, &root, lineage)?,
            root,
            method: Method::Cargo(packages, library),
        })
    }

    pub(crate) fn needs_image(&self) -> bool {
        matches!(self.method, Method::Recipe(_))
    }

    /// The library is copied, so that the user may go on building while it is measured.
    pub(crate) fn build(&self, session: &Session) -> Result<Artifact> {
        if session.policy == BuildPolicy::NoBuild {
            return Err(Failure::input(
                "a working tree is in no store, and has to be built; drop --no-build",
            ));
        }
        let built = match &self.method {
            Method::Cargo(packages, library) => {
                return self.build_with_cargo(session, packages, library);
            }
            Method::Recipe(recipe) => tree_recipe::build(session, self, recipe)?,
        };
        self.copy(session, &built.library()?.0)
    }

    fn build_with_cargo(
        &self,
        session: &Session,
        packages: &Packages,
        library: &Library,
    ) -> Result<Artifact> {
        session.occupy_host()?;
        let cache = session.cache()?;
        let label = self.to_string();
        let name = format!(
            "checkout-{}",
            Digest::of(self.root.as_os_str().as_encoded_bytes()).short()
        );
        let _lock = session.lock_build(&label, &name)?;
        let log = cache.claim(CacheKind::Logs, &format!("{name}.log"))?;
        session.step(&label, "building with your own cargo");
        // Later builds are incremental.
        if !log.exists() {
            let lock = fs::read_to_string(self.root.join("Cargo.lock")).unwrap_or_default();
            let cpus = thread::available_parallelism().map_or(1, usize::from);
            estimate::announce(session, &label, lock.matches("\nsource = ").count(), cpus);
        }
        let mut arguments = [
            "build",
            "--release",
            "--lib",
            "--message-format=json-render-diagnostics",
        ]
        .map(String::from)
        .to_vec();
        if session.policy == BuildPolicy::Offline {
            arguments.push("--offline".into());
        }
        let manifest = match library {
            Library::Package(package) => {
                arguments.extend(self.lineage.features.arguments());
                package.folder.join("Cargo.toml")
            }
            Library::Adapter(engine) => {
                let folder = cache.claim(CacheKind::Compiled, &name)?;
                self.write_adapter(Adapter::of(engine)?, packages, &folder)?;
                arguments.push(format!("--target-dir={}", folder.join("target").display()));
                folder.join("src/Cargo.toml")
            }
        };
        arguments.push(format!("--manifest-path={}", manifest.display()));
        let finished = cargo(session, &self.root, &arguments, &|line| {
            session.output(&label, line)
        })?;
        write_atomically(&log, &finished.stderr)?;
        if finished.code != 0 {
            // A linker that finds the disk full may die of SIGBUS, and say nothing of the cause.
            disk::check_room(&self.root)?;
        }
        let messages = messages(&finished).map_err(|complaint| {
            Failure::check(format!(
                "the build failed{complaint}\n  full log: {}",
                log.display()
            ))
        })?;
        // The package that was asked for is the last to be built.
        let files = messages
            .iter()
            .filter_map(|message| message["filenames"].as_array())
            .flatten();
        let built = files
            .filter_map(Value::as_str)
            .rfind(|file| file.ends_with(".so"));
        let built = built.ok_or_else(|| {
            Failure::check("cargo built no shared library; check the package's `crate-type`")
        })?;
        self.copy(session, Path::new(built))
    }

    fn copy(&self, session: &Session, built: &Path) -> Result<Artifact> {
        let scratch = session.cache()?.scratch()?;
        let copy = Output::files_folder(&scratch).join("libengine.so");
        fs::create_dir_all(Output::files_folder(&scratch))
            .and_then(|()| fs::copy(built, &copy))
            .writing(&copy)?;
        let output = Output::new(scratch, vec!["libengine.so".into()])?;
        check_files(session, &output.folder(), &output.files)?;
        Ok(output.into_temporary(self.lineage.clone()))
    }

    /// Files that are as they should be are left alone, so that cargo need not rebuild them.
    fn write_adapter(
        &self,
        mut adapter: Adapter,
        packages: &Packages,
        folder: &Path,
    ) -> Result<()> {
        let read = |name| fs::read_to_string(self.root.join(name)).unwrap_or_default();
        adapter.point_at(
            &self.root,
            packages,
            &read("Cargo.toml"),
            &self.lineage.features,
        );
        let seed = adapter.seed(Some(&read("Cargo.lock")))?;
        let is_reseeded = write_if_changed(&folder.join("seed.lock"), seed.as_bytes())?;
        for (path, bytes) in adapter.files()? {
            if path != Path::new("src/Cargo.lock") {
                write_if_changed(&folder.join(path), &bytes)?;
            } else if is_reseeded {
                write_atomically(&folder.join(path), &seed)?;
            }
        }
        Ok(())
    }
}

/// Adds the tree's commit to a lineage, and whether it has been edited since.
fn with_state(session: &Session, root: &Path, lineage: Lineage) -> Result<Lineage> {
    let git = session.context.git(root);
    let commit = git.line(&["rev-parse", "--verify", "HEAD"])?.ok();
    let changes = git.line(&[
        "status",
        "--porcelain",
        "--untracked-files=normal",
        "--",
        ":/",
        ":!target",
    ])?;
    Ok(Lineage {
        dirty: commit.is_none() || changes.as_deref() != Ok(""),
        commit,
        hermetic: false,
        ..lineage
    })
}

fn write_if_changed(path: &Path, bytes: &[u8]) -> Result<bool> {
    let differs = !fs::read(path).is_ok_and(|present| present == bytes);
    if differs {
        write_atomically(path, bytes)?;
    }
    Ok(differs)
}

/// Runs in the checkout, whose toolchain file and settings then apply.
fn cargo(
    session: &Session,
    folder: &Path,
    arguments: &[String],
    on_line: &dyn Fn(&str),
) -> Result<Finished> {
    let mut command = Command::new("cargo");
    command
        .args(arguments)
        .current_dir(folder)
        .env("CARGO_TERM_COLOR", "never")
        .envs(estimate::CARGO_PROGRESS);
    process::run_watched(&mut command, &[], &session.workspace.interrupt, on_line)
}

/// The JSON that cargo printed, or the end of its complaint.
fn messages(cargo: &Finished) -> Result<Vec<Value>, String> {
    if cargo.code != 0 {
        return Err(cargo.complaint());
    }
    let lines = cargo.stdout.split(|&byte| byte == b'\n');
    Ok(lines
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect())
}
