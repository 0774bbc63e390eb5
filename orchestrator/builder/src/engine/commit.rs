//! From a tag, a branch or a prefix to a full commit, and the repository to ask.

use etalon_support::{Complaint, Failure, Git, Result, did_you_mean, is_commit};
use etalon_workspace::Kind;
use itertools::{Itertools, chain};

use super::mirror::Depth;
use super::repository::{Refs, Repository};
use super::{Source, cached, release};
use crate::{BuildPolicy, Session};

impl Source {
    /// The repository that the user chose, else the one that the engine's published crate names.
    pub(super) fn find_repository(&self, session: &Session) -> Result<Repository> {
        self.check_has_source()?;
        if let Some(repository) = &self.repository {
            return Ok(repository.clone());
        }
        let tried = if session.stores()?.is_empty() {
            ""
        } else {
            "no store has that commit, and "
        };
        let lacking = || {
            Failure::input(format!(
                "{tried}{} has no known repository; give one with --repo, or under `repositories` in etalon.yaml",
                self.name
            ))
        };
        let Some(recipe) = &self.recipe else {
            return self.check_name(session).and(Err(lacking()));
        };
        let address = release::repository_of(session, recipe)?.ok_or_else(lacking)?;
        Repository::parse(&address, &recipe.folder)
    }

    fn check_has_source(&self) -> Result<()> {
        match &self.recipe {
            Some(engine) if engine.recipe.prebuilt => Err(Failure::input(format!(
                "{engine} is a pinned build, and its recipe builds no other revision; give `{}` alone, \
                 or measure your own build with -e 'cmd:PROGRAM {{wasm}}'",
                self.name
            ))),
            _ => Ok(()),
        }
    }

    /// Fails if no recipe, repository, cached build or store knows this name.
    pub(crate) fn check_name(&self, session: &Session) -> Result<()> {
        if self.recipe.is_some()
            || self.repository.is_some()
            || !cached::all(session, Some(&self.name))?.is_empty()
            || !crate::stores::engine_ids(session, &self.name)?.is_empty()
        {
            return Ok(());
        }
        Err(self.unknown_name(session)?)
    }

    pub(super) fn unknown_name(&self, session: &Session) -> Result<Failure> {
        let mut names = session.workspace.names(Kind::Engine)?;
        names.extend(session.workspace.settings.repositories.keys().cloned());
        let next = did_you_mean(&self.name, &names).unwrap_or_else(|| {
            format!(
                "give its repository with --repo or under `repositories` in etalon.yaml, a library's path, or one of {}",
                names.join(", ")
            )
        });
        let stores = session.stores()?.iter().join(" or ");
        let place = if stores.is_empty() {
            stores
        } else {
            format!(" here or in store {stores}")
        };
        Ok(Failure::input(format!(
            "no engine named `{}`{place}; {next}",
            self.name
        )))
    }

    /// Asks the network only for what can have changed, or is not known here.
    pub(super) fn commit_of(&self, session: &Session, rev: &str) -> Result<String> {
        self.check_has_source()?;
        let hex = rev.to_ascii_lowercase();
        if is_commit(&hex) {
            return Ok(hex);
        }
        let prefix = Some(hex.as_str())
            .filter(|hex| hex.len() >= 4 && hex.bytes().all(|b| b.is_ascii_hexdigit()));
        if let Some(repository @ Repository::Local(path)) = &self.repository
            && path.exists()
            && let Some(git) = repository.in_place(session)?
            && let Some(commit) = look_up(&git, rev, prefix)?
        {
            return Ok(commit);
        }
        // A name that only a store knows has no repository.
        let repository = (self.recipe.is_some() || self.repository.is_some())
            .then(|| self.find_repository(session).ok())
            .flatten();
        let noted = repository
            .as_ref()
            .map(|repository| repository.cached_refs(session))
            .transpose()?;
        let last_seen = noted.as_ref().and_then(|refs| refs.moving(rev));
        let tagged = |refs: &Refs| {
            refs.tag(rev).or_else(|| {
                refs.tag(&version_tag(rev)?)
                    .filter(|_| refs.moving(rev).is_none())
            })
        };
        if let Some(commit) = noted.as_ref().and_then(tagged) {
            return Ok(commit);
        }
        if let Some(prefix) = prefix.filter(|_| last_seen.is_none())
            && let Some(commit) = self.known_commit(session, repository.as_ref(), prefix)?
        {
            return Ok(commit);
        }
        let repository = repository.map_or_else(|| self.find_repository(session), Ok)?;
        if session.policy == BuildPolicy::Offline && !repository.is_on_this_machine() {
            let commit = last_seen.ok_or_else(|| {
                Failure::environment(
                    "that revision is not known here; drop --offline, or give a full commit",
                )
            })?;
            session.warn(&format!(
                "`{rev}` is taken as it was last seen, because of --offline"
            ));
            return Ok(commit);
        }
        let refs = repository.refs(session)?;
        // The mirror has no `HEAD`, so `HEAD~2` is asked of it by commit.
        let (start, steps) = rev.split_at(rev.find(['~', '^']).unwrap_or(rev.len()));
        let named = tagged(&refs)
            .or_else(|| refs.tag(start))
            .or_else(|| refs.moving(start));
        if let Some(commit) = named.as_ref().filter(|_| steps.is_empty()) {
            return Ok(commit.clone());
        }
        let complaint = if let Some(git) = repository.in_place(session)? {
            unknown_to(&git, rev)?
        } else if prefix.is_some() || !steps.is_empty() {
            let mirror = repository.mirror(session, Depth::Full)?;
            mirror.update()?;
            if let Some(commit) = &named {
                mirror
                    .obtain(commit)?
                    .map_err(|complaint| repository.lacks(commit, &complaint))?;
            }
            let rev = format!("{}{steps}", named.as_deref().unwrap_or(start));
            if let Some(commit) = look_up(&mirror.git(), &rev, prefix)? {
                return Ok(commit);
            }
            unknown_to(&mirror.git(), &rev)?
        } else {
            repository
                .mirror(session, Depth::Shallow)?
                .refusal_of(rev)?
        };
        let next = did_you_mean(rev, refs.names())
            .unwrap_or_else(|| "check it, or give another --repo".into());
        Err(Failure::input(format!(
            "{repository} has no such commit, tag or branch; {next}{complaint}"
        )))
    }

    /// The one commit with this prefix in the catalogue, the cache and the mirrors, or else in the stores.
    fn known_commit(
        &self,
        session: &Session,
        repository: Option<&Repository>,
        prefix: &str,
    ) -> Result<Option<String>> {
        let catalogued = self
            .recipe
            .iter()
            .flat_map(|recipe| recipe.releases.commits.values().cloned());
        let cached = cached::all(session, Some(&self.name))?
            .into_iter()
            .map(|cached| cached.identity.lineage.commit);
        let mut commits: Vec<_> = catalogued.chain(cached).flatten().collect();
        for depth in [Depth::Full, Depth::Shallow] {
            if let Some(repository) = repository
                && let Some(git) = repository.mirror(session, depth)?.existing()
            {
                commits.extend(commits_with(&git, prefix)?);
            }
        }
        if let Some(commit) = only(commits, prefix)? {
            return Ok(Some(commit));
        }
        let ids = crate::stores::engine_ids(session, &self.name)?;
        let commits = ids.iter().filter_map(|id| id.split('-').next());
        let commits = commits.filter(|id| is_commit(id)).map(String::from);
        only(commits.collect(), prefix)
    }
}

/// How a version such as `1.2.3` is usually tagged.
fn version_tag(rev: &str) -> Option<String> {
    semver::Version::parse(rev)
        .is_ok()
        .then(|| format!("v{rev}"))
}

/// Whatever git itself takes for a commit, such as `HEAD~2`; a branch of `origin` serves too.
fn look_up(git: &Git, rev: &str, prefix: Option<&str>) -> Result<Option<String>> {
    for spelling in chain!([rev.to_owned(), format!("origin/{rev}")], version_tag(rev)) {
        if let Some(commit) = git.commit(&spelling)? {
            return Ok(Some(commit));
        }
    }
    prefix.map_or(Ok(None), |prefix| only(commits_with(git, prefix)?, prefix))
}

/// What git says of a revision that it does not have.
fn unknown_to(git: &Git, rev: &str) -> Result<Complaint> {
    let listed = git.run(&["rev-list", "--max-count=0", "--end-of-options", rev, "--"])?;
    Ok(listed.err().unwrap_or_default())
}

fn commits_with(git: &Git, prefix: &str) -> Result<Vec<String>> {
    let objects = git
        .line(&["rev-parse", &format!("--disambiguate={prefix}")])?
        .unwrap_or_default();
    let mut commits = Vec::new();
    for id in objects.lines() {
        if git.has_commit(id)? {
            commits.push(id.to_owned());
        }
    }
    Ok(commits)
}

fn only(mut commits: Vec<String>, prefix: &str) -> Result<Option<String>> {
    commits.retain(|commit| commit.starts_with(prefix));
    commits.sort();
    commits.dedup();
    match commits.len() {
        0 | 1 => Ok(commits.pop()),
        _ => Err(Failure::input(format!(
            "that prefix is ambiguous; give more digits of one of these:\n    {}",
            commits.join("\n    ")
        ))),
    }
}
