//! The history, and the repositories that put it in order.

use std::path::{Path, PathBuf};

use etalon_build::{Reach, Source, Sourcing};
use etalon_history::{Branch, Connection, Database, Sql, followed, unplaced_engines};
use etalon_model::Fault;
use etalon_workspace::Git;

use crate::options::BuildOptions;
use crate::output::{Printing, check_apart};
use crate::{Context, Failure};

pub(crate) fn open(context: &Context) -> Result<Database, Failure> {
    Database::open(&context.workspace.settings.database())
}

/// Refuses a hopeless `-o`, and one that would write over the database.
pub(crate) fn check_printing(context: &Context, printing: &Printing) -> Result<(), Failure> {
    printing.check()?;
    let database = context.workspace.settings.database();
    check_apart(printing.destination.file.as_deref(), &[database])
}

/// With what the repositories and detection have to say of the latest results.
pub(crate) fn up_to_date(context: &Context, is_full: bool) -> Result<Database, Failure> {
    let mut database = open(context)?;
    let least = context.workspace.settings.history.threshold;
    database.detect(least, is_full, |database| {
        Ok(learn_known(context, database)?)
    })?;
    Ok(database)
}

/// Who is at the command line, for the logs.
pub(crate) fn actor() -> String {
    let mut named = ["SUDO_USER", "USER", "LOGNAME"]
        .into_iter()
        .filter_map(|name| std::env::var(name).ok());
    let asked = || {
        let printed = std::process::Command::new("id")
            .arg("-un")
            .output()
            .ok()?
            .stdout;
        Some(String::from_utf8_lossy(&printed).trim().to_owned())
    };
    named
        .find(|name| !name.is_empty())
        .or_else(asked)
        .unwrap_or("unknown".into())
}

fn mark(engine: &str) -> String {
    format!("repository {engine}")
}

/// The engine's repository in `etalon.yaml`, or else that of an earlier `--repo`.
fn known_address(
    context: &Context,
    db: &Connection,
    engine: &str,
) -> etalon_history::Result<Option<String>> {
    let written = context.workspace.settings.repositories.get(engine);
    Ok(written.cloned().or(db.mark(&mark(engine))?))
}

/// A known repository that fails is only warned of, so that it costs no results.
fn learn_from(
    context: &Context,
    engine: &str,
    address: Option<String>,
    teach: impl FnOnce(&Repository) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let Some(address) = address else {
        return Ok(());
    };
    let opened = Repository::open(
        context,
        engine,
        &address,
        &context.workspace.settings.folder,
    );
    match opened.and_then(|own| teach(&own)) {
        Err(failure) if failure.fault != Fault::Interrupted => {
            context.warn(format_args!(
                "new commits of {engine} are ordered by date for now: {failure}"
            ));
            Ok(())
        }
        outcome => outcome,
    }
}

/// Orders every engine's new revisions by its known repository.
pub(crate) fn learn_known(context: &Context, database: &mut Database) -> Result<(), Failure> {
    for engine in database.read(unplaced_engines)? {
        let address = database.read(|db| known_address(context, db, &engine))?;
        learn_from(context, &engine, address, |repository| {
            Ok(database.write(|db| Ok(repository.teach(context, db, &engine)?))?)
        })?;
    }
    Ok(())
}

/// The same for one engine, within the caller's transaction.
pub(crate) fn learn_engine(
    context: &Context,
    db: &Connection,
    engine: &str,
) -> Result<(), Failure> {
    if !unplaced_engines(db)?.iter().any(|own| own == engine) {
        return Ok(());
    }
    let address = known_address(context, db, engine)?;
    learn_from(context, engine, address, |repository| {
        repository.teach(context, db, engine)
    })
}

pub(crate) struct Repository {
    folder: PathBuf,
    /// With this, the folder is our mirror.
    remote: Option<Remote>,
}

struct Remote {
    address: String,
    /// The branch that was fetched, if not the default one, and its commit.
    branch: Option<String>,
    tip: String,
}

impl Repository {
    /// A path is relative to `base`.
    pub(crate) fn open(
        context: &Context,
        engine: &str,
        address: &str,
        base: &Path,
    ) -> Result<Self, Failure> {
        if let Ok(folder) = base.join(address).canonicalize() {
            return match Git::new(&context.workspace, &folder).commit("HEAD")? {
                Some(_) => Ok(Self {
                    folder,
                    remote: None,
                }),
                None => Err(Failure::input(format!(
                    "{address} is no git repository with a commit; give the engine's"
                ))),
            };
        }
        Self::fetch(context, engine, address)
    }

    fn fetch(context: &Context, engine: &str, address: &str) -> Result<Self, Failure> {
        let sourcing = Sourcing {
            repository: Some(address.to_owned()),
            ..Sourcing::default()
        };
        let branch = context.workspace.settings.history.branches.get(engine);
        BuildOptions::default().with_session(context, Reach::Build, |session| {
            let source = Source::open(session, engine, &sourcing)?;
            let tip = source.commit(session, branch.map_or("HEAD", |own| own))?;
            Ok(Self {
                folder: source.mirror(session, &[&tip])?,
                remote: Some(Remote {
                    address: address.to_owned(),
                    branch: branch.cloned(),
                    tip,
                }),
            })
        })
    }

    pub(crate) fn git<'a>(&'a self, context: &'a Context) -> Git<'a> {
        Git::new(&context.workspace, &self.folder)
    }

    /// The default branch, and not whichever happens to be checked out.
    fn tip(&self, context: &Context, named: Option<&String>) -> Result<String, Failure> {
        if let Some(remote) = &self.remote {
            return Ok(remote.tip.clone());
        }
        let git = self.git(context);
        let names = match named {
            Some(name) => vec![format!("origin/{name}"), name.clone()],
            None => [
                "origin/HEAD",
                "origin/main",
                "origin/master",
                "main",
                "master",
            ]
            .map(String::from)
            .to_vec(),
        };
        let mut tip: Option<String> = None;
        for name in &names {
            if let Some(commit) = git.commit(name)?
                && tip
                    .as_ref()
                    .map_or(Ok(true), |tip| git.descends(&commit, tip))?
            {
                tip = Some(commit);
            }
        }
        let tip = if tip.is_none() && named.is_none() {
            git.commit("HEAD")?
        } else {
            tip
        };
        tip.ok_or_else(|| {
            Failure::input(format!(
                "{} lacks the branch to follow; check `history.branches`",
                self.folder.display()
            ))
        })
    }

    pub(crate) fn teach(
        &self,
        context: &Context,
        db: &Connection,
        engine: &str,
    ) -> Result<(), Failure> {
        let written = context.workspace.settings.history.branches.get(engine);
        // `import` fetches before the files have told it their engine, and so its branch.
        if let Some(remote) = &self.remote
            && remote.branch.as_ref() != written
        {
            return Self::fetch(context, engine, &remote.address)?.teach(context, db, engine);
        }
        let git = self.git(context);
        if git.checked_text(&["rev-parse", "--is-shallow-repository"])? == "true" {
            return Err(Failure::input(format!(
                "{} is a shallow clone; run `git fetch --unshallow` there",
                self.folder.display()
            )));
        }
        let remembered = followed(db, engine)?.filter(|_| self.remote.is_none());
        let name = written.cloned().or(remembered);
        let tip = self.tip(context, name.as_ref())?;
        Ok(Branch { git, name, tip }.learn(db, engine)?)
    }

    /// A remote address may hold a password, and so is not kept.
    pub(crate) fn remember(&self, db: &Connection, engine: &str) -> Result<(), Failure> {
        let folder = self.folder.to_str().filter(|_| self.remote.is_none());
        Ok(folder.map_or(Ok(()), |folder| db.set_mark(&mark(engine), folder))?)
    }
}
