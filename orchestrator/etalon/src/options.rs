//! Options that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use etalon_build::{Choice, Publisher, Reach, Session, Sourcing};
use etalon_model::Features;

use crate::{Context, Failure};

/// All the options of `T`, for a rule that holds for each of them.
pub(crate) fn group_of<T: clap::Args>(name: &'static str) -> clap::ArgGroup {
    let command = T::augment_args(clap::Command::new(name));
    let ids = command
        .get_arguments()
        .map(|option| option.get_id().clone());
    clap::ArgGroup::new(name).multiple(true).args(ids)
}

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Building")]
pub(crate) struct BuildOptions {
    /// How many targets to build at once [default: the number of CPUs]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    /// A folder, https:// site or oci:// registry; repeat for more [default: `stores` in etalon.yaml]
    #[arg(long = "store", value_name = "STORE")]
    pub(crate) stores: Vec<String>,
}

/// For commands that build at most one thing, and so have no use for `--jobs`.
#[derive(clap::Args)]
pub(crate) struct StoreOptions {
    /// A folder, https:// site or oci:// registry; repeat for more [default: `stores` in etalon.yaml]
    #[arg(long = "store", value_name = "STORE")]
    pub(crate) stores: Vec<String>,
}

impl StoreOptions {
    pub(crate) fn with_session<T>(
        &self,
        context: &Context,
        reach: Reach,
        work: impl FnOnce(&Session) -> T,
    ) -> T {
        let options = BuildOptions {
            jobs: None,
            stores: self.stores.clone(),
        };
        options.with_session(context, reach, work)
    }
}

impl BuildOptions {
    /// Runs `work` with progress shown. Builds stop holding the host when it returns.
    pub(crate) fn with_session<T>(
        &self,
        context: &Context,
        reach: Reach,
        work: impl FnOnce(&Session) -> T,
    ) -> T {
        let on_event = |event: etalon_build::Event| context.progress.on_build_event(event);
        let jobs = self.jobs.unwrap_or(context.workspace.settings.jobs);
        work(&Session::new(
            &context.workspace,
            jobs,
            (reach, &self.stores),
            &on_event,
        ))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Building")]
pub(crate) struct ReachOptions {
    /// Use only the cache: no store, no remote repository and no build
    #[arg(long, conflicts_with = "stores")]
    offline: bool,

    /// Use the cache and the stores, but build nothing
    #[arg(long)]
    no_build: bool,
}

impl ReachOptions {
    pub(crate) fn reach(&self) -> Reach {
        match (self.offline, self.no_build) {
            (true, _) => Reach::Cache,
            (_, true) => Reach::Stores,
            _ => Reach::Build,
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Engines from source")]
pub(crate) struct SourceOptions {
    /// The git repository of NAME@REV [default: `repositories` in etalon.yaml, else its published crate's]
    #[arg(long = "repo", value_name = "URL_OR_PATH")]
    repository: Option<String>,

    #[command(flatten)]
    library: LibraryOptions,
}

/// Which of a repository's libraries to build.
#[derive(clap::Args)]
#[command(next_help_heading = "Engines from source")]
pub(crate) struct LibraryOptions {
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

impl SourceOptions {
    pub(crate) fn sourcing(&self) -> Sourcing {
        self.library.sourcing(self.repository.clone())
    }
}

impl LibraryOptions {
    pub(crate) fn sourcing(&self, repository: Option<String>) -> Sourcing {
        let named = self.features.iter().flat_map(|list| list.split([',', ' ']));
        Sourcing {
            repository,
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
pub(crate) struct PushOptions {
    /// Sign with this minisign secret key; ETALON_KEY_PASSWORD holds its password, if it has one
    #[arg(long, value_name = "KEY")]
    pub(crate) sign: Option<PathBuf>,

    /// Replace another build that the store has under the same name
    #[arg(long)]
    pub(crate) replace: bool,
}

impl PushOptions {
    pub(crate) fn publisher<'a>(&self, session: &'a Session) -> Result<Publisher<'a>, Failure> {
        Publisher::new(session, self.sign.as_deref(), self.replace)
    }
}
