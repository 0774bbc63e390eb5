//! The history, and the repositories that put it in order.

use std::path::{Path, PathBuf};

use etalon_build::{Reach, Source, Sourcing};
use etalon_history::{Branch, Database, Sql};
use etalon_model::Fault;
use etalon_workspace::Git;

use crate::options::BuildOptions;
use crate::{Context, Failure};

pub(crate) fn open(context: &Context) -> Result<Database, Failure> {
    Database::open(&context.workspace.settings.database())
}

/// With what the repositories and detection have to say of the latest results.
pub(crate) fn up_to_date(context: &Context, is_full: bool) -> Result<Database, Failure> {
    let mut database = open(context)?;
    learn_known(context, &mut database)?;
    database.detect(context.workspace.settings.history.threshold, is_full)?;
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

/// From those of `etalon.yaml`, or else of an earlier `--repo`. One that fails is only warned of.
pub(crate) fn learn_known(context: &Context, database: &mut Database) -> Result<(), Failure> {
    let settings = &context.workspace.settings;
    for engine in database.unplaced_engines()? {
        let written = settings.repositories.get(&engine).cloned();
        let Some(address) = written.or(database.read(|db| db.mark(&mark(&engine)))?) else {
            continue;
        };
        let learnt = Repository::open(context, &engine, &address, &settings.folder);
        match learnt.and_then(|own| own.teach(context, database, &engine)) {
            Err(failure) if failure.fault != Fault::Interrupted => {
                context.warn(format_args!(
                    "new commits of {engine} are ordered by date for now: {failure}"
                ));
            }
            outcome => outcome?,
        }
    }
    Ok(())
}

pub(crate) struct Repository {
    folder: PathBuf,
    /// Of a remote one, whose folder is our mirror.
    tip: Option<String>,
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
                Some(_) => Ok(Self { folder, tip: None }),
                None => Err(Failure::input(format!(
                    "{address} is no git repository with a commit; give the engine's"
                ))),
            };
        }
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
                tip: Some(tip),
            })
        })
    }

    pub(crate) fn git<'a>(&'a self, context: &'a Context) -> Git<'a> {
        Git::new(&context.workspace, &self.folder)
    }

    /// The default branch, and not whichever happens to be checked out.
    fn tip(&self, context: &Context, named: Option<&String>) -> Result<String, Failure> {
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
        let mut tip = self.tip.clone();
        for name in names.iter().filter(|_| self.tip.is_none()) {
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
        database: &mut Database,
        engine: &str,
    ) -> Result<(), Failure> {
        let git = self.git(context);
        if git.checked_text(&["rev-parse", "--is-shallow-repository"])? == "true" {
            return Err(Failure::input(format!(
                "{} is a shallow clone; run `git fetch --unshallow` there",
                self.folder.display()
            )));
        }
        let remembered = database.followed(engine)?.filter(|_| self.tip.is_none());
        let written = context.workspace.settings.history.branches.get(engine);
        let name = written.cloned().or(remembered);
        let tip = self.tip(context, name.as_ref())?;
        Ok(database.learn(engine, &Branch { git, name, tip })?)
    }

    /// A remote address may hold a password, and so is not kept.
    pub(crate) fn remember(&self, database: &mut Database, engine: &str) -> Result<(), Failure> {
        let folder = self.folder.to_str().filter(|_| self.tip.is_none());
        Ok(folder.map_or(Ok(()), |folder| {
            database.write(|db| db.set_mark(&mark(engine), folder))
        })?)
    }
}
