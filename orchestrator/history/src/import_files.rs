//! Imports files that a user names, and orders their revisions by the engine's repository.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use etalon_support::{Failure, Result, is_commit, one_line, short_rev};
use etalon_workspace::Context;
use rusqlite::Connection;

use crate::repository::{Repository, current_user, place_engine_revisions};
use crate::{Database, Imported, Labels, Moment, Upload, view};

/// How many revisions that are in no series get a warning each.
const MOST_WARNINGS: usize = 20;

pub struct FileImport<'a> {
    context: &'a Context,
    /// What the user says of every file.
    labels: Labels,
    repository: Option<Repository>,
    /// Whether the repository has turned the revision into a commit.
    is_resolved: bool,
}

impl<'a> FileImport<'a> {
    /// `address` is that of the engine's repository, if the user gave one.
    pub fn new(context: &'a Context, mut labels: Labels, address: Option<&str>) -> Result<Self> {
        let engine = labels.engine.as_deref().unwrap_or("engine");
        let repository =
            address.map(|address| Repository::open(context, engine, address, Path::new(".")));
        let repository = repository
            .transpose()
            .map_err(|failure| failure.about("--repo"))?;
        let mut is_resolved = false;
        // `HEAD` and branches move, so their commit is what is kept.
        if let (Some(repository), Some(revision)) = (&repository, &mut labels.revision)
            && let Some(commit) = repository.git(context).commit(revision)?
        {
            let is_version = revision
                .trim_start_matches(['v', 'r'])
                .starts_with(|c: char| c.is_ascii_digit());
            // A commit's id may begin with a digit too.
            is_resolved = !is_version || commit.starts_with(revision.as_str());
            if !is_version {
                *revision = commit;
            }
        }
        Ok(Self {
            context,
            labels,
            repository,
            is_resolved,
        })
    }

    /// Whether a repository was given that serves only to order commits, which a server does itself.
    pub fn has_unused_repository(&self) -> bool {
        self.repository.is_some() && !self.is_resolved
    }

    pub fn labels(&self, file: &Path) -> Labels {
        let changed = file.metadata().and_then(|metadata| metadata.modified());
        let host = rustix::system::uname();
        Labels {
            name: Some(one_line(&file.to_string_lossy())),
            default_machine: Some(host.nodename().to_string_lossy().into_owned()),
            default_date: Some(changed.map_or_else(|_| Moment::now(), Moment::from)),
            ..self.labels.clone()
        }
    }

    /// Adds the files to this machine's history: all of them, or none.
    pub fn store(&self, files: &[PathBuf]) -> Result<Vec<Imported>> {
        let context = self.context;
        let given = self.repository.as_ref();
        let mut database = Database::open(&context.workspace.settings.database())?;
        let uploads = files
            .iter()
            .map(|file| Upload::read(file, &self.labels(file)));
        let imported =
            database.import_and_order(&current_user(context), uploads, |db, imported| {
                Ok(order(context, db, &runs(db, imported), given)?)
            })?;
        let runs = database.read(|db| Ok(runs(db, &imported)))?;
        let is_unknown =
            |run: &&view::Run| is_commit(&run.revision) && run.subject.is_none() && !run.aside;
        if let Some(run) = runs.iter().find(is_unknown).filter(|_| given.is_some()) {
            context.warn(format_args!(
            "--repo lacks {}@{}, and commits that it lacks go by their date until it has them; run `git fetch` there",
            run.engine,
            short_rev(&run.revision)
        ));
        }
        let aside: BTreeSet<_> = (runs.iter().filter(|run| run.aside))
            .map(|run| (&run.engine, &run.revision))
            .collect();
        for (engine, revision) in aside.into_iter().take(MOST_WARNINGS) {
            context.warn(format_args!(
            "{engine}@{} is kept, but is in no series, since it is not a commit of the branch that is followed; see `history.branches`",
            short_rev(revision)
        ));
        }
        Ok(imported)
    }
}

/// A file may have been replaced by a later one of the same command, and then has no runs.
fn runs(db: &Connection, imported: &[Imported]) -> Vec<view::Run> {
    let ids = imported.iter().flat_map(|file| &file.runs);
    ids.filter_map(|id| view::run(db, *id).ok()).collect()
}

/// Orders each engine by the `given` repository if that is the engine's, or else by its known one.
fn order(
    context: &Context,
    db: &Connection,
    runs: &[view::Run],
    given: Option<&Repository>,
) -> Result<()> {
    let engines: BTreeSet<&String> = runs.iter().map(|run| &run.engine).collect();
    let mut is_used = false;
    for engine in &engines {
        match given {
            Some(repository)
                if engines.len() == 1 || has_commit_of(context, repository, engine, runs)? =>
            {
                let placed = repository.place_revisions(context, db, engine);
                placed.map_err(|failure| failure.about("--repo"))?;
                repository.remember(db, engine)?;
                is_used = true;
            }
            _ => place_engine_revisions(context, db, engine)?,
        }
    }
    if given.is_some() && !engines.is_empty() && !is_used {
        return Err(Failure::input(format!(
            "--repo: it has no commit of any of the {} engines; leave it out, and name each one's under `repositories` in etalon.yaml",
            engines.len()
        )));
    }
    Ok(())
}

/// Whether the repository has a commit of this engine's runs.
fn has_commit_of(
    context: &Context,
    repository: &Repository,
    engine: &str,
    runs: &[view::Run],
) -> Result<bool> {
    let mut engine_runs = runs.iter().filter(|run| run.engine == engine);
    match engine_runs.find(|run| is_commit(&run.revision)) {
        Some(run) => Ok(repository.git(context).commit(&run.revision)?.is_some()),
        None => Ok(false),
    }
}
