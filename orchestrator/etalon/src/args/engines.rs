//! Which engines run, with which flags and under which names.

use etalon_runner::{BenchmarkRequest, DEFAULT_ENGINE, EngineRequest, RunRequest};

use super::building::{BuildArgs, LibraryArgs, PolicyArgs, SourceArgs};

#[derive(clap::Args)]
#[command(next_help_heading = "Engines")]
pub(crate) struct EngineArgs {
    /// An engine: NAME, NAME@REV, `native`, 'cmd:PROGRAM {wasm}', or the path of a working tree or a library; repeat for more [default: wasmtime]
    #[arg(short, long = "engine", value_name = "ENGINE")]
    engines: Vec<String>,

    /// Flags, or a configuration's name, for the engine in the same position; several for one engine compare them
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    engine_flags: Vec<String>,

    /// What results call the engine in the same position, or with one engine the variant
    #[arg(short, long = "name", value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    names: Vec<String>,

    #[command(flatten)]
    source: SourceArgs,

    #[command(flatten)]
    build: BuildArgs,

    #[command(flatten)]
    policy: PolicyArgs,
}

impl EngineArgs {
    /// A request to measure these targets on the engines, with default settings.
    pub(crate) fn request(&self, targets: &[String]) -> RunRequest {
        RunRequest {
            benchmarks: BenchmarkRequest::of(targets.to_vec()),
            engines: Some(EngineRequest {
                names: self.engines.clone(),
                flags: self.engine_flags.clone(),
                labels: self.names.clone(),
                source: self.source.options(),
                ..EngineRequest::default()
            }),
            build: self.build.options(self.policy.policy()),
            ..RunRequest::default()
        }
    }
}

/// For commands that build one engine at many commits.
#[derive(clap::Args)]
#[command(next_help_heading = "Engines from source")]
pub(crate) struct CommitArgs {
    /// The engine that the repository holds
    #[arg(short, long, value_name = "NAME", default_value = DEFAULT_ENGINE)]
    engine: String,

    /// Flags, or a configuration's name, for every commit
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    engine_flags: Option<String>,

    #[command(flatten)]
    library: LibraryArgs,

    #[command(flatten)]
    build: BuildArgs,

    #[command(flatten)]
    policy: PolicyArgs,
}

impl CommitArgs {
    pub(crate) fn request(&self, targets: &[String], repository: Option<String>) -> RunRequest {
        RunRequest {
            benchmarks: BenchmarkRequest::of(targets.to_vec()),
            engines: Some(EngineRequest {
                names: vec![self.engine.clone()],
                flags: self.engine_flags.iter().cloned().collect(),
                source: self.library.options(repository),
                ..EngineRequest::default()
            }),
            build: self.build.options(self.policy.policy()),
            ..RunRequest::default()
        }
    }
}
