//! Writes a new benchmark from a template.

use std::path::PathBuf;
use std::{env, fs};

use etalon_support::{Failure, IoContext, Result, write_atomically};
use etalon_workspace::{Context, Kind, Language, is_name};

/// A file's name in the new folder, and its text.
macro_rules! template {
    ($name:literal, $file:literal) => {
        ($name, include_str!(concat!("../templates/", $file)))
    };
}

const WORKLOADS: [(&str, &str); 2] = [("default.input", "300000\n"), ("small.input", "5000\n")];
const LONGEST_NAME: usize = 100;

pub struct NewBenchmark {
    pub folder: PathBuf,
    pub files: Vec<&'static str>,
}

pub fn write_benchmark(context: &Context, name: &str, language: Language) -> Result<NewBenchmark> {
    let workspace = &context.workspace;
    if !is_name(name)
        || name.len() > LONGEST_NAME
        || name.ends_with(".wasm")
        || name.ends_with(".suite")
    {
        return Err(Failure::input(format!(
            "{name:?} cannot name a benchmark; use up to {LONGEST_NAME} letters, digits and `._+-`, start with a letter or digit, and do not end in .wasm or .suite"
        )));
    }
    if workspace.suite_names()?.contains(&name.to_owned()) {
        return Err(Failure::input(format!(
            "a suite is called `{name}`; choose another name"
        )));
    }
    let root = workspace
        .root()
        .map_or_else(|| env::current_dir().unwrap_or_default(), Into::into);
    let folder = root.join(Kind::Benchmark.folder()).join(name);
    if folder.symlink_metadata().is_ok() {
        return Err(Failure::input(format!(
            "{} exists already; choose another name, or remove it",
            folder.display()
        )));
    }
    if workspace.names(Kind::Benchmark)?.contains(&name.to_owned()) {
        context.warn(format_args!(
            "in this workspace, it takes the place of the catalogue's `{name}`"
        ));
    }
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
    };
    let files = [sources, &WORKLOADS].concat();
    fs::create_dir_all(&folder).writing(&folder)?;
    for (file, text) in &files {
        write_atomically(&folder.join(file), text)?;
    }
    let files = files.iter().map(|(file, _)| *file).collect();
    Ok(NewBenchmark { folder, files })
}
