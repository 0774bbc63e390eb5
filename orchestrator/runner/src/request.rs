//! What a caller asks to have measured.

use std::path::PathBuf;

use etalon_builder::{BuildOptions, Checksums, SourceOptions};
use etalon_measure::{Machine, fit_schedule};
use etalon_model::{
    COMMAND_PREFIX, Event, Finding, Invocation, Phase, RunSettings, Schedule, Status,
};
use etalon_support::{Failure, Result};
use etalon_workspace::{Base, ResolvedBenchmark, Variant, Workspace, existing_file};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::Bundle;

pub const DEFAULT_ENGINE: &str = "wasmtime";

/// It is serialised for shards and pull requests' jobs. A copy of the same binary reads it there,
/// so it has no version.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RunRequest {
    pub benchmarks: BenchmarkRequest,
    /// `None` for a caller that needs no engine, or that builds its own.
    pub engines: Option<EngineRequest>,
    /// Files that were built elsewhere. Its benchmarks take the place of `benchmarks`.
    pub bundle: Option<Bundle>,
    pub build: BuildOptions,
    /// Its `cpus` are ignored, since `host` chooses them.
    pub settings: RunSettings,
    pub host: HostRequest,
    pub executor: Executor,
    pub seed: Option<u64>,
    /// Whether to add rounds to the run file, instead of beginning it.
    pub resume: bool,
    /// Whether to keep what each guest last printed, in the current folder.
    pub keep_logs: bool,
    /// Whether to profile the last phase after measuring.
    pub profile: bool,
    /// Whether a check depends on the result, so that no other event may replace the deciding one.
    pub is_check: bool,
    /// Whether modules and libraries are called by their paths, as in Sightglass.
    pub names_by_path: bool,
    /// For a shard: how many benchmarks the whole run has.
    pub part_of: Option<usize>,
    /// The user's command line, for the report to state.
    pub command: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct BenchmarkRequest {
    /// Names, suites, globs and paths. With none of these three lists, it is the first variant that
    /// is a file, or else the default suite.
    pub targets: Vec<String>,
    /// Suite files, whatever their names end in.
    pub suites: Vec<String>,
    /// Benchmarks that the caller has found by itself.
    #[serde(skip)]
    pub resolved: Vec<ResolvedBenchmark>,
    /// The folder that modules given by path run in a copy of, if not each one's own.
    pub working_dir: Option<PathBuf>,
    /// Variants are held to none, whatever this says.
    pub checksums: Checksums,
    /// The first is the baseline. With none, each benchmark is built as its recipe says.
    pub variants: Vec<Variant>,
    /// What it gives takes the place of what recipes say.
    pub invocation: Invocation<PathBuf>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct EngineRequest {
    /// Each is `NAME`, `NAME@REV`, `native`, `cmd:LINE` or a path. With none, the default engine is run.
    pub names: Vec<String>,
    /// Flags for the engine in the same position. Several for one engine are compared.
    pub flags: Vec<String>,
    /// What results call the engine in the same position.
    pub labels: Vec<String>,
    /// The engine or variant to put first, by its label or its name.
    pub baseline: Option<String>,
    /// One more engine, which takes no flags. It is the baseline, and the history divides by it.
    pub reference: Option<String>,
    pub source: SourceOptions,
    pub checksums: Checksums,
}

/// A cluster's batch stores these fields, so their names must stay.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HostRequest {
    pub cpus: Option<Vec<usize>>,
    pub no_pin: bool,
    /// Whether to refuse a noisy host.
    pub strict: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Executor {
    #[default]
    Local,
    /// With `detach`, the jobs are submitted and not awaited.
    Slurm { detach: bool },
}

impl RunRequest {
    /// The settings with their CPUs chosen, unless they contradict each other.
    pub fn checked_settings(&self) -> Result<RunSettings> {
        let cpus = match self.executor {
            Executor::Local => self.host.choose_cpus()?,
            // Each node chooses its own core.
            Executor::Slurm { .. } => self
                .host
                .cpus
                .clone()
                .or((!self.host.no_pin).then(|| vec![0])),
        };
        let mut settings = RunSettings {
            cpus,
            ..self.settings.clone()
        };
        let engines = self.engines.iter();
        let mut names = engines.flat_map(|engines| engines.names.iter().chain(&engines.reference));
        if settings.stop_after == Phase::Process
            || names.any(|name| name.starts_with(COMMAND_PREFIX))
        {
            self.check_whole_process()?;
            settings = settings.only(Phase::Process);
        }
        if settings.schedule == Schedule::Duet && !matches!(settings.cpus.as_deref(), Some([_])) {
            return Err(Failure::input(
                "--schedule duet needs one core for all workers; drop --no-pin, or give --cpus a single CPU",
            ));
        }
        if settings.recompile && settings.start_at != Phase::Compilation {
            return Err(Failure::input(format!(
                "--recompile has no effect with --phase {0}, which compiles once; drop it, or give --stop-after {0}",
                settings.start_at
            )));
        }
        // The default schedule gives way to an event that it would distort.
        let mut fallback = settings.clone();
        fit_schedule(&mut fallback, []);
        let Some(event) = settings
            .measures
            .iter()
            .find(|event| !fallback.allows(event))
        else {
            return Ok(settings);
        };
        let obstacle = if *event == Event::CODE_BYTES {
            "only compilation has it"
        } else if settings.uses_callgrind() {
            "Callgrind would distort it"
        } else {
            "in a duet it is mostly the other workers' doing"
        };
        Err(Failure::input(format!(
            "--measure: this run cannot count {event}, since {obstacle}; measure it in a run of its own"
        )))
    }

    fn check_whole_process(&self) -> Result<()> {
        let settings = &self.settings;
        let is_all =
            settings.start_at == Phase::Compilation && settings.stop_after == Phase::Execution;
        let uncounted = [
            Event::CALLGRIND_INSTRUCTIONS,
            Event::PEAK_MEMORY_BYTES,
            Event::CODE_BYTES,
        ];
        let option = if !is_all && settings.stop_after != Phase::Process {
            "--phase or --stop-after".into()
        } else if settings.recompile {
            "--recompile".into()
        } else if self.profile {
            "--profile".into()
        } else if let Some(event) = uncounted
            .iter()
            .find(|event| settings.measures.contains(event))
        {
            format!("--measure {event}")
        } else {
            return Ok(());
        };
        Err(Failure::input(format!(
            "this run measures whole processes, and {option} needs to see inside an engine; drop it, or give only libraries"
        )))
    }
}

impl BenchmarkRequest {
    pub fn of(targets: Vec<String>) -> Self {
        Self {
            targets,
            ..Self::default()
        }
    }

    pub fn resolve(&self, workspace: &Workspace) -> Result<Vec<ResolvedBenchmark>> {
        if !self.resolved.is_empty() {
            Ok(self.resolved.clone())
        } else if self.targets.is_empty() && self.suites.is_empty() {
            let file = self
                .variants
                .iter()
                .find_map(|variant| match &variant.base {
                    Base::File(path) => Some(path),
                    _ => None,
                });
            match file {
                Some(path) => Ok(vec![ResolvedBenchmark::Module(existing_file(path)?)]),
                None => workspace.select_benchmarks(&["default".into()]),
            }
        } else {
            workspace.select_with_suites(&self.targets, &self.suites)
        }
    }
}

impl EngineRequest {
    /// One name for each engine of the run, with any reference last.
    pub fn expanded_names(&self) -> Result<Vec<String>> {
        let variants = self.flags.len().max(1);
        let mut names = match &self.names[..] {
            [] => vec![DEFAULT_ENGINE.to_owned(); variants],
            [only] => vec![only.clone(); variants],
            several => several.to_vec(),
        };
        for (option, count) in [
            ("--engine-flags", self.flags.len()),
            ("--name", self.labels.len()),
        ] {
            if count > names.len() {
                return Err(Failure::input(format!(
                    "{option} is given {count} times for {} engines; give it at most once for each -e",
                    names.len()
                )));
            }
        }
        names.extend(self.reference.clone());
        Ok(names)
    }

    pub(crate) fn source_options(&self) -> SourceOptions {
        SourceOptions {
            flags: self.flags.clone(),
            ..self.source.clone()
        }
    }

    /// The flags of the engine in this position, with single spaces between them.
    pub(crate) fn flags_at(&self, position: usize) -> Option<String> {
        let words = self.flags.get(position)?.split_whitespace().join(" ");
        (!words.is_empty()).then_some(words)
    }
}

impl HostRequest {
    pub const UNPINNED: Self = Self {
        cpus: None,
        no_pin: true,
        strict: false,
    };

    pub fn choose_cpus(&self) -> Result<Option<Vec<usize>>> {
        if self.no_pin && self.cpus.is_none() {
            return Ok(None);
        }
        Machine::this()?.choose_cpus(self.cpus.as_deref())
    }

    /// Fails if the request is strict and the host is noisy.
    pub fn accept(&self, findings: &[Finding]) -> Result<()> {
        let noisy = findings
            .iter()
            .filter(|finding| finding.status == Status::Noisy);
        let checks = noisy.map(|finding| finding.check.as_str()).join(", ");
        if self.strict && !checks.is_empty() {
            return Err(Failure::environment(format!(
                "--strict refuses this host for its {}; see `etalon doctor`, or leave out --strict",
                checks
            )));
        }
        Ok(())
    }
}
