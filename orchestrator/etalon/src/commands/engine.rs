use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use etalon_authoring::{EngineCheck, check_engines};
use etalon_builder::{
    BuildOptions, BuildPolicy, BuildReport, BuildTarget, Checksums, Listed, Session, add_engines,
    key_password, list_engines, lock_release,
};
use etalon_runner::DEFAULT_ENGINE;
use etalon_store::SigningKey;
use etalon_support::{Failure, Fault, IoContext, Result, check_writable, columns, short_rev};
use etalon_workspace::Context;
use serde_json::json;

use super::build::present;
use crate::args::{BuildArgs, EngineArgs, PolicyArgs, PushArgs, SourceArgs, StoreArgs};
use crate::output::{Format, OutputArgs, exit_code, print, write_file};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Get an engine from the cache or a store, or else build it
    Build {
        #[command(flatten)]
        output: LibraryOutputArgs,
        #[command(flatten)]
        engines: EnginesArgs,
        #[command(flatten)]
        policy: PolicyArgs,
    },
    /// Get an engine from the cache or a store, and never build it
    Fetch {
        /// Use only the cache
        #[arg(long, conflicts_with = "stores")]
        offline: bool,
        #[command(flatten)]
        output: LibraryOutputArgs,
        #[command(flatten)]
        engines: EnginesArgs,
    },
    /// Put an engine in a store, building it first if need be
    Push {
        #[command(flatten)]
        engines: EnginesArgs,
        #[command(flatten)]
        policy: PolicyArgs,
        #[command(flatten)]
        pushing: PushArgs,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Run small probes on an engine, and name each rule of etalon_engine.h that it breaks
    Check {
        /// NAME, NAME@REV, or the path of a working tree or a library [default: wasmtime]
        #[arg(id = "checked", value_name = "ENGINE")]
        names: Vec<String>,
        #[command(flatten)]
        engines: EngineArgs,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// List the engines of the catalogue, the cache and the stores; with --store, of that store alone
    List {
        /// Only this engine, and only revisions that start so
        #[arg(value_name = "NAME[@REV]")]
        filter: Option<String>,
        /// Ask no store
        #[arg(long, conflicts_with = "stores")]
        offline: bool,
        #[command(flatten)]
        stores: StoreArgs,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Add a published release to the workspace's catalogue
    Lock {
        #[arg(required = true, value_name = "NAME@VERSION")]
        releases: Vec<String>,
    },
    /// Make a minisign key pair, KEY and KEY.pub; ETALON_KEY_PASSWORD, if set, encrypts it
    Keygen {
        #[arg(value_name = "KEY")]
        path: PathBuf,
    },
}

#[derive(clap::Args)]
pub(crate) struct EnginesArgs {
    /// NAME, NAME@REV or the path of a working tree [default: wasmtime]
    #[arg(value_name = "ENGINE")]
    names: Vec<String>,

    /// The same, as other commands take it
    #[arg(short, long = "engine", value_name = "ENGINE")]
    engines: Vec<String>,

    #[command(flatten)]
    source: SourceArgs,

    #[command(flatten)]
    build: BuildArgs,
}

#[derive(clap::Args)]
pub(crate) struct LibraryOutputArgs {
    /// Write the engine's library to this file
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    file: Option<PathBuf>,

    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(crate) fn run(context: &Context, command: Command) -> Result<ExitCode> {
    let fetch_policy = |offline| {
        if offline {
            BuildPolicy::Offline
        } else {
            BuildPolicy::NoBuild
        }
    };
    match command {
        Command::Build {
            output,
            engines,
            policy,
        } => {
            output.check(&engines)?;
            let session = Session::new(context, &engines.build.options(policy.policy()));
            output.build(context, &session, engines.targets(&session)?)
        }
        Command::Fetch {
            offline,
            output,
            engines,
        } => {
            output.check(&engines)?;
            let session = Session::new(context, &engines.build.options(fetch_policy(offline)));
            let targets = engines.targets(&session)?;
            if let Some(tree) = targets
                .iter()
                .find(|target| matches!(target, BuildTarget::Checkout(_)))
            {
                return Err(Failure::input(format!(
                    "{tree} is a working tree, which is in no store; use `etalon engine build`"
                )));
            }
            output.build(context, &session, targets)
        }
        Command::Push {
            engines,
            policy,
            pushing,
            output,
        } => {
            output.check(&[])?;
            let session = Session::new(context, &engines.build.options(policy.policy()));
            let publisher = pushing.publisher(&session)?;
            let targets = engines.targets(&session)?;
            let report = BuildReport::build(&session, targets, Checksums::Check, Some(&publisher))?;
            present(context, &report, &output)
        }
        Command::Check {
            names,
            engines,
            output,
        } => {
            output.check(&[])?;
            let mut request = engines.request(&[]);
            if let Some(engines) = &mut request.engines {
                engines.names.splice(..0, names);
            }
            let checks = check_engines(context, request)?;
            let text: String = checks.iter().map(EngineCheck::text).collect();
            output.print(&text, &json!({"engines": checks}))?;
            Ok(exit_code(
                checks
                    .iter()
                    .any(|check| !check.passed)
                    .then_some(Fault::Check),
            ))
        }
        Command::List {
            filter,
            offline,
            stores,
            output,
        } => {
            output.check(&[])?;
            let session = Session::new(context, &stores.options(fetch_policy(offline)));
            let listed = list_engines(&session, filter.as_deref(), !stores.stores.is_empty())?;
            output.print(&table(&listed), &json!({"engines": listed}))?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Lock { releases } => {
            let session = Session::new(context, &BuildOptions::default());
            for release in releases {
                let index = lock_release(&session, &release)?;
                print(&format!(
                    "Wrote {}. Next: etalon build -e {release} --update-checksums\n",
                    index.display()
                ))?;
            }
            Ok(ExitCode::SUCCESS)
        }
        Command::Keygen { path } => {
            let public = SigningKey::generate(&path, key_password()?.as_deref())?;
            print(&format!(
                "Wrote {0} and {0}.pub. Sign with `etalon engine push --sign {0}`.\n\
                 Whoever fetches adds this to etalon.yaml:\n\ntrusted_keys:\n  - {public}\n",
                path.display()
            ))?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

impl EnginesArgs {
    fn targets(&self, session: &Session) -> Result<Vec<BuildTarget>> {
        let mut names = [&self.names[..], &self.engines[..]].concat();
        if names.is_empty() {
            names.push(DEFAULT_ENGINE.into());
        }
        let mut targets = Vec::new();
        add_engines(&mut targets, session, &names, &self.source.options())?;
        Ok(targets)
    }
}

impl LibraryOutputArgs {
    fn check(&self, engines: &EnginesArgs) -> Result<()> {
        match &self.file {
            Some(_) if engines.names.len() + engines.engines.len() > 1 => {
                Err(Failure::input("-o writes one library; name one engine"))
            }
            Some(file) => check_writable(file),
            None => Ok(()),
        }
    }

    fn build(
        &self,
        context: &Context,
        session: &Session,
        targets: Vec<BuildTarget>,
    ) -> Result<ExitCode> {
        let report = BuildReport::build(session, targets, Checksums::Check, None)?;
        for (file, (_, artifact)) in self.file.iter().zip(report.artifacts()) {
            let (library, _) = artifact.library()?;
            // A link's target is replaced, since writing into it would crash whoever has it loaded.
            let file = file.canonicalize().unwrap_or_else(|_| file.clone());
            write_file(&file, fs::read(&library).reading(&library)?)?;
        }
        present(context, &report, &OutputArgs::to_stdout(self.format))
    }
}

fn table(listed: &[Listed]) -> String {
    if listed.is_empty() {
        return "No engine found.\n".into();
    }
    let mut rows = vec![["ENGINE", "BUILD", "SHA-256", "TRUST", "PLACE"].map(String::from)];
    rows.extend(listed.iter().map(|engine| {
        let rev = engine
            .rev
            .as_deref()
            .map(|rev| format!("@{}", short_rev(rev)));
        let trust = match (engine.trusted, engine.signers.is_empty()) {
            (true, true) => "trusted",
            (true, false) => "signed",
            (false, true) => "unsigned",
            (false, false) => "unknown key",
        };
        [
            format!("{}{}", engine.name, rev.unwrap_or_default()),
            engine.lineage.details().join(", "),
            engine.sha256.map_or("-".into(), |sha256| sha256.short()),
            trust.into(),
            engine.place.clone(),
        ]
    }));
    columns(&rows, &[])
}
