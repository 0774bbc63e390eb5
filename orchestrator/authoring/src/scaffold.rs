//! Writes a new benchmark or adapter from a template.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use etalon_model::NATIVE;
use etalon_support::{Failure, IoContext, Result, write_atomically};
use etalon_workspace::{Context, Kind, Language, is_name};
use walkdir::WalkDir;

/// A file's name in the new folder, and its text.
type Template = (&'static str, &'static str);

macro_rules! template {
    ($name:literal, $file:literal) => {
        ($name, include_str!(concat!("../templates/", $file)))
    };
}

const WORKLOADS: [Template; 2] = [("default.input", "300000\n"), ("small.input", "5000\n")];
const LONGEST_NAME: usize = 100;

pub struct NewRecipe {
    pub folder: PathBuf,
    pub files: Vec<&'static str>,
}

pub fn write_benchmark(context: &Context, name: &str, language: Language) -> Result<NewRecipe> {
    let sources: &[_] = match language {
        Language::C => &[
            template!("benchmark.yaml", "c/benchmark.yaml"),
            template!("main.c", "c/main.c"),
        ],
        Language::Cpp => &[
            template!("benchmark.yaml", "cpp/benchmark.yaml"),
            template!("main.cpp", "cpp/main.cpp"),
        ],
        Language::Rust => &[
            template!("benchmark.yaml", "rust/benchmark.yaml"),
            template!("Cargo.toml", "rust/Cargo.toml"),
            template!("Cargo.lock", "rust/Cargo.lock"),
            template!("src/main.rs", "rust/src/main.rs"),
        ],
        Language::Go | Language::Ocaml | Language::Zig => {
            return Err(Failure::input(
                "--lang: there are templates for c, cpp and rust; for another language, copy a benchmark that `etalon list` shows in it",
            ));
        }
    };
    if context.workspace.suite_names()?.contains(&name.to_owned()) {
        return Err(Failure::input(format!(
            "a suite is called `{name}`; choose another name"
        )));
    }
    write(
        context,
        Kind::Benchmark,
        name,
        &[sources, &WORKLOADS].concat(),
    )
}

/// It also gives the workspace a copy of the code that the catalogue's adapters share.
pub fn write_engine(context: &Context, name: &str, language: Language) -> Result<NewRecipe> {
    let (shared, files): (_, &[_]) = match language {
        Language::C => (
            "common",
            &[
                template!("engine.yaml", "engine-c/engine.yaml"),
                template!("etalon_adapter.c", "engine-c/etalon_adapter.c"),
            ],
        ),
        Language::Rust => (
            "abi",
            &[
                template!("engine.yaml", "engine-rust/engine.yaml"),
                template!("Cargo.toml", "engine-rust/Cargo.toml"),
                template!("Cargo.lock", "engine-rust/Cargo.lock"),
                template!("src/lib.rs", "engine-rust/src/lib.rs"),
            ],
        ),
        _ => {
            return Err(Failure::input(
                "--lang: an adapter's template is in c or rust; choose one of those",
            ));
        }
    };
    if [NATIVE, "abi", "common"].contains(&name) || !name.is_ascii() {
        return Err(Failure::input(format!(
            "{name:?} cannot name an engine; choose another name"
        )));
    }
    let new = write(context, Kind::Engine, name, files)?;
    let copy = new.folder.with_file_name(shared);
    let original = context
        .workspace
        .locate(Path::new(Kind::Engine.folder()).join(shared))?;
    if let Some((original, _)) = original.filter(|_| !copy.exists()) {
        copy_folder(&original, &copy).writing(&copy)?;
    }
    Ok(new)
}

fn write(context: &Context, kind: Kind, name: &str, files: &[Template]) -> Result<NewRecipe> {
    let workspace = &context.workspace;
    let is_file_name = [".wasm", ".suite"].iter().any(|end| name.ends_with(end));
    if !is_name(name) || name.len() > LONGEST_NAME || is_file_name {
        let what = if kind == Kind::Engine {
            "an engine"
        } else {
            "a benchmark"
        };
        return Err(Failure::input(format!(
            "{name:?} cannot name {what}; use up to {LONGEST_NAME} letters, digits and `._+-`, start with a letter or digit, and do not end in .wasm or .suite"
        )));
    }
    let root = workspace
        .root()
        .map_or_else(|| env::current_dir().unwrap_or_default(), Into::into);
    let folder = root.join(kind.folder()).join(name);
    if folder.symlink_metadata().is_ok() {
        return Err(Failure::input(format!(
            "{} exists already; choose another name, or remove it",
            folder.display()
        )));
    }
    if workspace.names(kind)?.contains(&name.to_owned()) {
        context.warn(format_args!(
            "in this workspace, it takes the place of the catalogue's `{name}`"
        ));
    }
    fs::create_dir_all(&folder).writing(&folder)?;
    for (file, text) in files {
        // A Rust template lies where its own path to the shared crate can be linted.
        write_atomically(
            &folder.join(file),
            text.replace("../../../../engines/abi", "../abi"),
        )?;
    }
    let files = files.iter().map(|(file, _)| *file).collect();
    Ok(NewRecipe { folder, files })
}

fn copy_folder(original: &Path, copy: &Path) -> io::Result<()> {
    for entry in WalkDir::new(original) {
        let path = entry?.into_path();
        let target = copy.join(path.strip_prefix(original).map_err(io::Error::other)?);
        if path.is_dir() {
            fs::create_dir_all(target)?;
        } else {
            fs::copy(&path, target)?;
        }
    }
    Ok(())
}
