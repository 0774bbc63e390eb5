//! What `etalon run` is asked to do.

use std::path::PathBuf;

use etalon_measure::{Benchmark, Engine};
use etalon_workspace::{Benchmark as Selected, IoContext, Workspace, did_you_mean};

use super::sampling::Sampling;
use crate::commands::doctor::HostOptions;
use crate::lineup::Lineup;
use crate::options::{BuildOptions, ReachOptions, SourceOptions};
use crate::presenting::ReportOptions;
use crate::{Context, Failure};

const DEFAULT_SUITE: &str = "default";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Benchmarks, by name, suite, glob, or path of a .wasm or .suite file [default: the default suite]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,

    /// A suite file, whatever its name ends in; repeat for more
    #[arg(long = "suite", value_name = "FILE")]
    suites: Vec<String>,

    #[command(flatten)]
    pub(super) lineup: Lineup,

    /// Write the run file here [default: a new file in the data folder]
    #[arg(long, value_name = "RUN_FILE")]
    pub(super) save: Option<PathBuf>,

    /// Add rounds to the run in --save, or else to the latest run
    #[arg(long)]
    pub(super) resume: bool,

    /// The working directory of modules that are given by path [default: each one's folder]
    #[arg(long, value_name = "DIR")]
    pub(crate) working_dir: Option<PathBuf>,

    /// Keep what each guest last printed, in the current folder
    #[arg(long)]
    pub(super) keep_logs: bool,

    #[command(flatten)]
    pub(super) build: BuildOptions,

    #[command(flatten)]
    pub(super) reach: ReachOptions,

    #[command(flatten)]
    pub(super) source: SourceOptions,

    #[command(flatten)]
    pub(super) sampling: Sampling,

    #[command(flatten)]
    pub(super) host: HostOptions,

    #[command(flatten)]
    pub(crate) report: ReportOptions,

    /// Call modules and libraries by their paths, as Sightglass does.
    #[arg(skip)]
    pub(crate) names_by_path: bool,
}

impl Args {
    pub(super) fn benchmarks(&self, workspace: &Workspace) -> Result<Vec<Selected>, Failure> {
        match self.targets.is_empty() && self.suites.is_empty() {
            true => workspace.select_benchmarks(&[DEFAULT_SUITE.into()]),
            false => workspace.select_with_suites(&self.targets, &self.suites),
        }
    }

    /// Gives the engines their flags and labels, and puts the baseline first.
    pub(super) fn dress_engines(
        &mut self,
        context: &Context,
        engines: &mut [Engine],
    ) -> Result<(), Failure> {
        let words = self.lineup.words()?;
        for (engine, word) in engines
            .iter_mut()
            .zip(&words)
            .filter(|_| self.names_by_path)
        {
            engine.identity.label.clone_from(word);
        }
        self.lineup.dress(context, engines)?;
        let Some(wanted) = self.report.baseline.take() else {
            return Ok(());
        };
        let labels = Vec::from_iter(engines.iter().map(|engine| &engine.identity.label));
        let index = labels
            .iter()
            .position(|label| **label == wanted)
            .or(words.iter().position(|word| *word == wanted));
        let index = index.ok_or_else(|| {
            let next = did_you_mean(&wanted, &labels)
                .unwrap_or_else(|| format!("choose among {labels:?}"));
            Failure::input(format!(
                "--baseline {wanted}: there is no such engine; {next}"
            ))
        })?;
        engines[..=index].rotate_right(1);
        Ok(())
    }

    /// Applies the options that concern modules given by path.
    pub(super) fn dress_benchmarks(&self, benchmarks: &mut [Benchmark]) -> Result<(), Failure> {
        let folder = self
            .working_dir
            .as_ref()
            .map(|folder| {
                folder
                    .read_dir()
                    .and_then(|_| folder.canonicalize())
                    .reading(folder)
            })
            .transpose()?;
        let here = std::env::current_dir().unwrap_or_default();
        for benchmark in benchmarks
            .iter_mut()
            .filter(|benchmark| benchmark.identity.files.is_empty())
        {
            if let Some(folder) = &folder {
                benchmark.working_dir.clone_from(folder);
            }
            if self.names_by_path {
                benchmark.identity.name = benchmark
                    .module
                    .strip_prefix(&here)
                    .unwrap_or(&benchmark.module)
                    .display()
                    .to_string();
            }
        }
        Ok(())
    }
}
