//! Finds an engine's git repository, and orders the engine's revisions by it.

use std::path::{Path, PathBuf};
use std::process::Command;

use etalon_builder::{BuildOptions, Session, Source, SourceOptions};
use etalon_support::{Failure, Fault, Git, Result, process};
use etalon_workspace::Context;
use rusqlite::Connection;

use crate::branch::{Branch, followed, unplaced_engines};
use crate::{Database, Sql, site};

/// Opens the history, orders its new revisions, and detects changes.
pub fn open_updated(context: &Context, is_full: bool) -> Result<Database> {
    let settings = &context.workspace.settings;
    let mut database = Database::open(&settings.database())?;
    database.detect(settings.history.threshold, is_full, |database| {
        Ok(place_new_revisions(context, database)?)
    })?;
    Ok(database)
}

/// Who is at the command line, for the logs.
pub fn current_user(context: &Context) -> String {
    let asked = || process::run(Command::new("id").arg("-un"), &[], &context.interrupt).ok();
    ["SUDO_USER", "USER", "LOGNAME"]
        .into_iter()
        .filter_map(|variable| std::env::var(variable).ok())
        .find(|name| !name.is_empty())
        .or_else(|| Some(asked()?.text()))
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
) -> crate::Result<Option<String>> {
    let written = context.workspace.settings.repositories.get(engine);
    Ok(written.cloned().or(db.mark(&mark(engine))?))
}

/// A known repository that fails is only warned of, so that it costs no results.
fn with_known_repository(
    context: &Context,
    engine: &str,
    address: Option<String>,
    work: impl FnOnce(&Repository) -> Result<()>,
) -> Result<()> {
    let Some(address) = address else {
        return Ok(());
    };
    let base = &context.workspace.settings.folder;
    let opened = Repository::open(context, engine, &address, base);
    match opened.and_then(|repository| work(&repository)) {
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
pub fn place_new_revisions(context: &Context, database: &mut Database) -> Result<()> {
    for engine in database.read(unplaced_engines)? {
        let address = database.read(|db| known_address(context, db, &engine))?;
        with_known_repository(context, &engine, address, |repository| {
            Ok(database.write(|db| Ok(repository.place_revisions(context, db, &engine)?))?)
        })?;
    }
    Ok(())
}

/// Orders one engine's new revisions, within the caller's transaction.
pub(crate) fn place_engine_revisions(
    context: &Context,
    db: &Connection,
    engine: &str,
) -> Result<()> {
    if !unplaced_engines(db)?.iter().any(|name| name == engine) {
        return Ok(());
    }
    let address = known_address(context, db, engine)?;
    with_known_repository(context, engine, address, |repository| {
        repository.place_revisions(context, db, engine)
    })
}

pub(crate) struct Repository {
    folder: PathBuf,
    /// This is set if the folder is a mirror in the cache.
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
    ) -> Result<Self> {
        let Ok(folder) = base.join(address).canonicalize() else {
            return Self::fetch(context, engine, address);
        };
        if context.git(&folder).commit("HEAD")?.is_none() {
            return Err(Failure::input(format!(
                "{address} is no git repository with a commit; give the engine's"
            )));
        }
        Ok(Self {
            folder,
            remote: None,
        })
    }

    fn fetch(context: &Context, engine: &str, address: &str) -> Result<Self> {
        let options = SourceOptions {
            repository: Some(address.to_owned()),
            ..SourceOptions::default()
        };
        let branch = context.workspace.settings.history.branches.get(engine);
        let session = &Session::new(context, &BuildOptions::default());
        let source = Source::open(session, engine, &options)?;
        let tip = source.commit(session, branch.map_or("HEAD", |name| name))?;
        Ok(Self {
            folder: source.mirror(session, &[&tip])?,
            remote: Some(Remote {
                address: address.to_owned(),
                branch: branch.cloned(),
                tip,
            }),
        })
    }

    pub(crate) fn git<'a>(&'a self, context: &'a Context) -> Git<'a> {
        context.git(&self.folder)
    }

    /// Gives the tip of the named or the default branch, and not of whichever happens to be checked out.
    fn tip(&self, context: &Context, named: Option<&String>) -> Result<String> {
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
        if tip.is_none() && named.is_none() {
            tip = git.commit("HEAD")?;
        }
        tip.ok_or_else(|| {
            Failure::input(format!(
                "{} lacks the branch to follow; check `history.branches`",
                self.folder.display()
            ))
        })
    }

    pub(crate) fn place_revisions(
        &self,
        context: &Context,
        db: &Connection,
        engine: &str,
    ) -> Result<()> {
        let written = context.workspace.settings.history.branches.get(engine);
        // `import` fetches before the files have told it their engine, and so its branch.
        if let Some(remote) = &self.remote
            && remote.branch.as_ref() != written
        {
            return Self::fetch(context, engine, &remote.address)?
                .place_revisions(context, db, engine);
        }
        let git = self.git(context);
        if git.is_shallow()? {
            return Err(Failure::input(format!(
                "{} is a shallow clone; run `git fetch --unshallow` there",
                self.folder.display()
            )));
        }
        let origin = match &self.remote {
            Some(remote) => Some(remote.address.clone()),
            None => git.line(&["config", "remote.origin.url"])?.ok(),
        };
        if let Some(pages) = origin.as_deref().and_then(site::commit_pages) {
            db.set_mark(&site::mark(engine), &pages)?;
        }
        let remembered = followed(db, engine)?.filter(|_| self.remote.is_none());
        let name = written.cloned().or(remembered);
        let tip = self.tip(context, name.as_ref())?;
        Ok(Branch { git, name, tip }.place_revisions(db, engine)?)
    }

    /// A remote address may hold a password, and so is not kept.
    pub(crate) fn remember(&self, db: &Connection, engine: &str) -> Result<()> {
        let folder = self.folder.to_str().filter(|_| self.remote.is_none());
        Ok(folder.map_or(Ok(()), |folder| db.set_mark(&mark(engine), folder))?)
    }
}
