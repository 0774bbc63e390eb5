use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use etalon_build::{Checksums, Goal, Listed, Reach};
use etalon_model::{SCHEMA, short_rev};
use etalon_store::SigningKey;
use etalon_workspace::{IoContext, write_atomically};
use serde_json::json;

use super::obtained::Obtained;
use super::selection::add_engines;
use crate::options::{BuildOptions, PushOptions, ReachOptions, SourceOptions, StoreOptions};
use crate::output::{Destination, Format, Printing, check_file, columns};
use crate::prepare::DEFAULT_ENGINE;
use crate::{Context, Failure};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Get an engine from the cache or a store, or else build it
    Build {
        #[command(flatten)]
        delivery: Delivery,
        #[command(flatten)]
        engines: Engines,
        #[command(flatten)]
        reach: ReachOptions,
    },
    /// Get an engine from the cache or a store, and never build it
    Fetch {
        /// Use only the cache
        #[arg(long, conflicts_with = "stores")]
        offline: bool,
        #[command(flatten)]
        delivery: Delivery,
        #[command(flatten)]
        engines: Engines,
    },
    /// Put an engine in a store, building it first if need be
    Push {
        #[command(flatten)]
        engines: Engines,
        #[command(flatten)]
        reach: ReachOptions,
        #[command(flatten)]
        pushing: PushOptions,
        #[command(flatten)]
        printing: Printing,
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
        options: StoreOptions,
        #[command(flatten)]
        printing: Printing,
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
struct Engines {
    /// NAME, NAME@REV or the path of a working tree [default: wasmtime]
    #[arg(value_name = "ENGINE")]
    words: Vec<String>,

    /// The same, as other commands take it
    #[arg(short, long = "engine", value_name = "ENGINE")]
    engines: Vec<String>,

    #[command(flatten)]
    source: SourceOptions,

    #[command(flatten)]
    options: BuildOptions,
}

#[derive(clap::Args)]
struct Delivery {
    /// Write the engine's library to this file
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    file: Option<PathBuf>,

    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy)]
enum Purpose<'a> {
    Build,
    Fetch,
    Push(&'a PushOptions),
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    match args.action {
        Action::Build {
            delivery,
            engines,
            reach,
        } => delivery.deliver(context, &engines, reach.reach(), Purpose::Build),
        Action::Fetch {
            offline,
            delivery,
            engines,
        } => delivery.deliver(
            context,
            &engines,
            if offline { Reach::Cache } else { Reach::Stores },
            Purpose::Fetch,
        ),
        Action::Push {
            engines,
            reach,
            pushing,
            printing,
        } => {
            printing.check()?;
            let obtained = engines.obtain(context, reach.reach(), Purpose::Push(&pushing))?;
            let code = obtained.say_failures(context);
            printing
                .print(&obtained.text(), &obtained.json())
                .map(|()| code)
        }
        Action::List {
            filter,
            offline,
            options,
            printing,
        } => {
            printing.check()?;
            let reach = if offline { Reach::Cache } else { Reach::Stores };
            let listed = options.with_session(context, reach, |session| {
                etalon_build::list_engines(session, filter.as_deref(), !options.stores.is_empty())
            })?;
            printing.print(
                &table(&listed),
                &json!({"schema": SCHEMA, "engines": listed}),
            )?;
            Ok(ExitCode::SUCCESS)
        }
        Action::Lock { releases } => {
            for word in releases {
                let index =
                    BuildOptions::default().with_session(context, Reach::Build, |session| {
                        etalon_build::lock_release(session, &word)
                    })?;
                let text = format!(
                    "Wrote {}. Next: etalon build -e {word} --update-checksums\n",
                    index.display()
                );
                Destination::default().write(&text)?;
            }
            Ok(ExitCode::SUCCESS)
        }
        Action::Keygen { path } => {
            let public = SigningKey::generate(&path, etalon_build::key_password()?.as_deref())?;
            Destination::default().write(&format!(
                "Wrote {0} and {0}.pub. Sign with `etalon engine push --sign {0}`.\n\
                 Whoever fetches adds this to etalon.yaml:\n\ntrusted_keys:\n  - {public}\n",
                path.display()
            ))?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

impl Engines {
    fn words(&self) -> Vec<String> {
        let words = [&self.words[..], &self.engines[..]].concat();
        if words.is_empty() {
            vec![DEFAULT_ENGINE.into()]
        } else {
            words
        }
    }

    fn obtain(
        &self,
        context: &Context,
        reach: Reach,
        purpose: Purpose,
    ) -> Result<Obtained, Failure> {
        self.options.with_session(context, reach, |session| {
            let publisher = match purpose {
                Purpose::Push(pushing) => Some(pushing.publisher(session)?),
                Purpose::Build | Purpose::Fetch => None,
            };
            let mut goals = Vec::new();
            add_engines(&mut goals, session, &self.words(), &self.source)?;
            if let Purpose::Fetch = purpose
                && let Some(tree) = goals.iter().find(|goal| matches!(goal, Goal::Checkout(_)))
            {
                return Err(Failure::input(format!(
                    "{tree} is a working tree, which is in no store; use `etalon engine build`"
                )));
            }
            Obtained::new(session, goals, Checksums::Check, publisher.as_ref())
        })
    }
}

impl Delivery {
    fn deliver(
        &self,
        context: &Context,
        engines: &Engines,
        reach: Reach,
        purpose: Purpose,
    ) -> Result<ExitCode, Failure> {
        if let Some(file) = &self.file {
            check_file(file)?;
            if engines.words().len() > 1 {
                return Err(Failure::input("-o writes one library; name one engine"));
            }
        }
        let obtained = engines.obtain(context, reach, purpose)?;
        for (file, artifact) in self.file.iter().zip(obtained.artifacts()) {
            copy(&artifact.library()?.0, file)?;
        }
        let code = obtained.say_failures(context);
        Printing::to_stdout(self.format).print(&obtained.text(), &obtained.json())?;
        Ok(code)
    }
}

/// By rename where it can, since writing into a library would crash whoever has it loaded.
fn copy(library: &Path, file: &Path) -> Result<(), Failure> {
    let bytes = fs::read(library).reading(library)?;
    let file = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    match file.metadata() {
        Ok(existing) if !existing.is_file() => fs::write(&file, bytes).writing(&file),
        _ => write_atomically(&file, bytes),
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
