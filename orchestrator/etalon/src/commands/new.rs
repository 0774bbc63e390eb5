use std::process::ExitCode;
use std::{env, fs};

use etalon_model::SCHEMA;
use etalon_workspace::{IoContext, Kind, Language, is_name, write_atomically};
use serde_json::json;

use crate::output::Printing;
use crate::{Context, Failure};

/// A file's name in the new folder, and its text.
macro_rules! template {
    ($name:literal, $file:literal) => {
        ($name, include_str!(concat!("../../templates/", $file)))
    };
}

const WORKLOADS: [(&str, &str); 2] = [("default.input", "300000\n"), ("small.input", "5000\n")];
const LONGEST_NAME: usize = 100;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The benchmark's name; it goes in benchmarks/NAME of the workspace, or else of this folder
    name: String,

    /// c, cpp or rust
    #[arg(
        long = "lang",
        alias = "language",
        value_name = "LANGUAGE",
        default_value = "c"
    )]
    language: Language,

    #[command(flatten)]
    printing: Printing,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    args.printing.check()?;
    let (workspace, name) = (&context.workspace, &args.name);
    if !is_name(name)
        || name.len() > LONGEST_NAME
        || name.ends_with(".wasm")
        || name.ends_with(".suite")
    {
        return Err(Failure::input(format!(
            "{name:?} cannot name a benchmark; use up to {LONGEST_NAME} letters, digits and `._+-`, start with a letter or digit, and do not end in .wasm or .suite"
        )));
    }
    if workspace.suite_names()?.contains(name) {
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
    if workspace.names(Kind::Benchmark)?.contains(name) {
        context.warn(format_args!(
            "in this workspace, it takes the place of the catalogue's `{name}`"
        ));
    }
    let sources: &[_] = match args.language {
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
    let files = Vec::from_iter(files.iter().map(|(file, _)| *file));
    let steps = [
        [
            format!("  etalon validate {name}"),
            "# build it, and check its markers, output and length".into(),
        ],
        [
            format!("  etalon build {name} --update-expected"),
            "# record its expected output and checksums".into(),
        ],
        [format!("  etalon run {name}"), "# measure it".into()],
    ];
    let text = format!(
        "Wrote {} in {}.\nIt runs as it is. Put your own work in it, and then:\n\n{}",
        files.join(", "),
        folder.display(),
        crate::output::columns(&steps, &[])
    );
    let document =
        json!({"schema": SCHEMA, "name": name, "folder": folder.to_string_lossy(), "files": files});
    args.printing.print(&text, &document)?;
    Ok(ExitCode::SUCCESS)
}
