//! What `etalon run` is asked to do.

use std::path::PathBuf;

use etalon_measure::{Benchmark, Engine};
use etalon_model::RunSettings;
use etalon_workspace::{IoContext, did_you_mean};

use crate::farming::FarmOptions;
use crate::host::HostOptions;
use crate::lineup::Staging;
use crate::presenting::ReportOptions;
use crate::sampling::Sampling;
use crate::{Context, Failure};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Benchmarks, by name, suite, glob, or path of a .wasm or .suite file [default: the default suite]
    #[arg(value_name = "TARGET")]
    pub(super) targets: Vec<String>,

    /// A suite file, whatever its name ends in; repeat for more
    #[arg(long = "suite", value_name = "FILE")]
    pub(super) suites: Vec<String>,

    /// Write the run file here [default: a new file in the data folder]
    #[arg(long, value_name = "RUN_FILE")]
    pub(super) save: Option<PathBuf>,

    /// Add rounds to the run in --save, or else to the latest run; on a cluster, wait for its shards and run those that are lost
    #[arg(long)]
    pub(super) resume: bool,

    /// The folder that modules given by path run in a copy of [default: each one's folder]
    #[arg(long, value_name = "DIR")]
    pub(crate) working_dir: Option<PathBuf>,

    /// Keep what each guest last printed, in the current folder
    #[arg(long)]
    pub(super) keep_logs: bool,

    /// Afterwards, profile the last phase in workers of its own, and show the hottest functions
    #[arg(long)]
    pub(super) profile: bool,

    /// Take the benchmarks from this parcel
    #[arg(long, hide = true, value_name = "FILE", env = "ETALON_PARCEL")]
    pub(super) parcel: Option<PathBuf>,

    #[command(flatten)]
    pub(super) staging: Staging,

    #[command(flatten)]
    pub(super) sampling: Sampling,

    #[command(flatten)]
    pub(super) host: HostOptions,

    #[command(flatten)]
    pub(super) farm: FarmOptions,

    #[command(flatten)]
    pub(crate) report: ReportOptions,

    /// Call modules and libraries by their paths, as Sightglass does.
    #[arg(skip)]
    pub(crate) names_by_path: bool,
}

impl Args {
    pub(super) fn settings(&self, cpus: Option<Vec<usize>>) -> Result<RunSettings, Failure> {
        (self.sampling).settings(cpus, self.report.threshold.unwrap_or_default())
    }

    /// Gives the engines their flags and labels, and puts the baseline first.
    pub(super) fn dress_engines(
        &mut self,
        context: &Context,
        engines: &mut [Engine],
    ) -> Result<(), Failure> {
        let words = self.staging.lineup.words()?;
        for (engine, word) in engines
            .iter_mut()
            .zip(&words)
            .filter(|_| self.names_by_path)
        {
            engine.identity.label.clone_from(word);
        }
        self.staging.lineup.dress(context, engines)?;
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
        if folder.is_some() && benchmarks.iter().all(|own| !own.identity.files.is_empty()) {
            return Err(Failure::input(
                "--working-dir is for modules that are given by path, and a built benchmark has its own files; drop it",
            ));
        }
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
