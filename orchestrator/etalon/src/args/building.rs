//! What to build, from where, and where to put it.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use etalon_builder::{
    BuildOptions, BuildPolicy, Checksums, Choice, Publisher, Selection, Session, SourceOptions,
};
use etalon_model::Features;
use etalon_support::Result;

#[derive(clap::Args)]
#[command(next_help_heading = "Building")]
pub(crate) struct BuildArgs {
    /// How many targets to build at once [default: the number of CPUs]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    #[command(flatten)]
    stores: StoreArgs,
}

#[derive(clap::Args)]
pub(crate) struct StoreArgs {
    /// A folder, https:// site or oci:// registry; repeat for more [default: `stores` in etalon.yaml]
    #[arg(long = "store", value_name = "STORE")]
    pub(crate) stores: Vec<String>,
}

impl StoreArgs {
    pub(crate) fn options(&self, policy: BuildPolicy) -> BuildOptions {
        BuildOptions {
            policy,
            jobs: None,
            stores: self.stores.clone(),
        }
    }
}

impl BuildArgs {
    pub(crate) fn options(&self, policy: BuildPolicy) -> BuildOptions {
        BuildOptions {
            jobs: self.jobs,
            ..self.stores.options(policy)
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Building")]
pub(crate) struct PolicyArgs {
    /// Use only the cache: no store, no remote repository and no build
    #[arg(long, conflicts_with = "stores")]
    offline: bool,

    /// Use the cache and the stores, but build nothing
    #[arg(long)]
    no_build: bool,
}

impl PolicyArgs {
    pub(crate) fn policy(&self) -> BuildPolicy {
        match (self.offline, self.no_build) {
            (true, _) => BuildPolicy::Offline,
            (_, true) => BuildPolicy::NoBuild,
            _ => BuildPolicy::Build,
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Engines from source")]
pub(crate) struct SourceArgs {
    /// The git repository of NAME@REV [default: `repositories` in etalon.yaml, else its published crate's]
    #[arg(long = "repo", value_name = "URL_OR_PATH")]
    repository: Option<String>,

    #[command(flatten)]
    library: LibraryArgs,
}

/// Which of a repository's libraries to build.
#[derive(clap::Args)]
#[command(next_help_heading = "Engines from source")]
pub(crate) struct LibraryArgs {
    /// The cdylib package to build [default: the one whose name ends in `bench-api`, else our adapter]
    #[arg(short, long, value_name = "NAME", conflicts_with = "adapter")]
    package: Option<String>,

    /// Build our adapter, even if the source has a library of its own
    #[arg(long)]
    adapter: bool,

    /// Cargo features of that package, or of the crate that the adapter wraps
    #[arg(long, value_name = "LIST")]
    features: Vec<String>,

    /// Leave out its default features
    #[arg(long)]
    no_default_features: bool,
}

impl SourceArgs {
    pub(crate) fn options(&self) -> SourceOptions {
        self.library.options(self.repository.clone())
    }
}

impl LibraryArgs {
    pub(crate) fn options(&self, repository: Option<String>) -> SourceOptions {
        let named = self.features.iter().flat_map(|list| list.split([',', ' ']));
        SourceOptions {
            repository,
            flags: Vec::new(),
            choice: Choice {
                package: self.package.clone(),
                adapter: self.adapter,
                features: Features {
                    features: named
                        .filter(|name| !name.is_empty())
                        .map(String::from)
                        .collect(),
                    no_default_features: self.no_default_features,
                },
            },
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Pushing")]
pub(crate) struct PushArgs {
    /// Sign with this minisign secret key; ETALON_KEY_PASSWORD holds its password, if it has one
    #[arg(long, value_name = "KEY")]
    pub(crate) sign: Option<PathBuf>,

    /// Replace another build that the store has under the same name
    #[arg(long)]
    pub(crate) replace: bool,
}

impl PushArgs {
    pub(crate) fn publisher<'a>(&self, session: &'a Session) -> Result<Publisher<'a>> {
        Publisher::new(session, self.sign.as_deref(), self.replace)
    }
}

#[derive(clap::Args)]
pub(crate) struct ChecksumArgs {
    /// Record what was built in checksums/, instead of checking it against them
    #[arg(long)]
    update_checksums: bool,
}

impl ChecksumArgs {
    pub(crate) fn policy(&self) -> Checksums {
        if self.update_checksums {
            Checksums::Update
        } else {
            Checksums::Check
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct SelectionArgs {
    /// Benchmarks, by name, suite or glob [default: every benchmark, unless -e is given]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,

    /// An engine, as NAME or NAME@REV, or `native` for the targets as programs for the host; repeat for more
    #[arg(short, long = "engine", value_name = "ENGINE")]
    engines: Vec<String>,

    /// Every benchmark, every native program that has checksums, and every engine's default release
    #[arg(long, conflicts_with_all = ["targets", "engines"])]
    all: bool,

    /// Every catalogued release of every engine
    #[arg(long)]
    all_releases: bool,

    #[command(flatten)]
    source: SourceArgs,
}

impl SelectionArgs {
    pub(crate) fn selection(&self) -> Selection {
        Selection {
            benchmarks: self.targets.clone(),
            engines: self.engines.clone(),
            all: self.all,
            all_releases: self.all_releases,
            source: self.source.options(),
        }
    }
}
