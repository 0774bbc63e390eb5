//! The targets that `build` and `verify` take.

use etalon_workspace::{Benchmark, Engine, Kind, Target, Workspace};

use crate::Failure;

#[derive(clap::Args)]
pub(super) struct Selection {
    /// Benchmarks, by name, suite or glob [default: every benchmark, unless -e is given]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,

    /// An engine, by name; repeat for more
    #[arg(short, long = "engine", value_name = "ENGINE")]
    engines: Vec<String>,

    /// Every benchmark and every engine
    #[arg(long, conflicts_with_all = ["targets", "engines"])]
    pub(super) all: bool,
}

impl Selection {
    pub(super) fn is_default(&self) -> bool {
        self.targets.is_empty() && self.engines.is_empty()
    }

    pub(super) fn resolve(&self, workspace: &Workspace) -> Result<Vec<Target>, Failure> {
        let mut targets = Vec::new();
        if self.is_default() {
            targets.extend(workspace.every(Kind::Benchmark)?);
        }
        if self.all {
            targets.extend(workspace.every(Kind::Engine)?);
        }
        let prebuilt = |path: &std::path::Path| {
            Failure::input(format!(
                "{} has no recipe to build; measure it with `etalon run`",
                path.display()
            ))
        };
        for benchmark in workspace.select_benchmarks(&self.targets)? {
            match benchmark {
                Benchmark::Recipe(target) => targets.push(*target),
                Benchmark::Module(path) => return Err(prebuilt(&path)),
            }
        }
        for word in &self.engines {
            match workspace.select_engine(word)? {
                Engine::Recipe(target)
                    if targets.iter().any(|other| other.folder == target.folder) => {}
                Engine::Recipe(target) => targets.push(*target),
                Engine::Library(path) => return Err(prebuilt(&path)),
            }
        }
        Ok(targets)
    }
}
