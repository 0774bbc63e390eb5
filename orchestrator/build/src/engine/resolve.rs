//! From the words after `-e` to engines, each at a release or a full commit.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use etalon_model::NATIVE;
use etalon_workspace::{Failure, Kind, Result, Target, existing_file, is_name};

use super::repository::Repository;
use super::{Checkout, Choice, Point, Revision};
use crate::{Goal, Session};

pub enum Engine {
    Goal(Goal),
    /// A shared library, by its absolute path.
    Library(PathBuf),
    /// No engine: each benchmark is built for the host.
    Native,
}

/// The options that say where an engine's source is, and what of it to build.
#[derive(Clone, Debug, Default)]
pub struct Sourcing {
    pub repository: Option<String>,
    pub choice: Choice,
}

impl Sourcing {
    /// Whether these options could mean nothing for a published release.
    fn needs_repository(&self) -> bool {
        let Choice {
            package, features, ..
        } = &self.choice;
        self.repository.is_some() || package.is_some() || !features.arguments().is_empty()
    }
}

enum Word<'a> {
    Native,
    Path(&'a Path),
    Named(Box<Named<'a>>),
}

struct Named<'a> {
    name: &'a str,
    rev: Option<&'a str>,
    recipe: Option<Target>,
}

/// One engine for each word, in order.
///
/// The options go to the engines that must come from source: working trees, commits and names that
/// are not catalogued. Where a command has none of those, they go to every named engine.
pub fn resolve_engines(
    session: &Session,
    words: &[String],
    sourcing: &Sourcing,
) -> Result<Vec<Engine>> {
    let words: Vec<_> = words
        .iter()
        .map(|word| parse(session, word))
        .collect::<Result<_>>()?;
    let is_source = |word: &Word| match word {
        Word::Native => false,
        Word::Path(path) => path.is_dir(),
        Word::Named(named) => {
            named.recipe.is_none() || named.rev.is_some_and(|rev| named.version(rev).is_none())
        }
    };
    let any_source = words.iter().any(is_source);
    let takes_options =
        |word: &Word| is_source(word) || (!any_source && matches!(word, Word::Named(_)));
    let names = BTreeSet::from_iter(words.iter().filter(|word| takes_options(word)).filter_map(
        |word| match word {
            Word::Named(named) => Some(named.name),
            _ => None,
        },
    ));
    if sourcing.repository.is_some() && names.len() != 1 {
        return Err(Failure::input(
            "--repo is for the engines of one name, as in `-e NAME@REV --repo URL`; with several \
             names, list their repositories under `repositories` in etalon.yaml",
        ));
    }
    if sourcing.choice != Choice::default() && !words.iter().any(takes_options) {
        return Err(Failure::input(
            "--package, --adapter and features need an engine to build; add `-e NAME@REV` or `-e CHECKOUT`",
        ));
    }
    let plain = Sourcing::default();
    let resolve = |word: &Word| {
        let sourcing = if takes_options(word) {
            sourcing
        } else {
            &plain
        };
        match word {
            Word::Native => Ok(Engine::Native),
            Word::Path(path) if path.is_dir() => {
                let checkout = Checkout::open(session, path, &sourcing.choice)?;
                Ok(Engine::Goal(Goal::Checkout(Box::new(checkout))))
            }
            Word::Path(path) => existing_file(path).map(Engine::Library),
            Word::Named(named) => named.resolve(session, sourcing).map(Engine::Goal),
        }
    };
    let engines = words.iter().map(resolve).collect::<Result<_>>()?;
    // A full commit resolves with no word to the repository, whose path may be a typing mistake.
    if let Some(address) = &sourcing.repository {
        given_repository(address)?.in_place(session)?;
    }
    Ok(engines)
}

fn parse<'a>(session: &Session, word: &'a str) -> Result<Word<'a>> {
    let (name, rev) = word
        .split_once('@')
        .map_or((word, None), |(name, rev)| (name, Some(rev)));
    match (name, rev) {
        (NATIVE, None) => return Ok(Word::Native),
        (NATIVE, Some(_)) => {
            return Err(Failure::input(format!(
                "{word:?}: native code has no revisions; give `native` alone"
            )));
        }
        _ => {}
    }
    let recipe = session.workspace.target(Kind::Engine, name)?;
    let is_known = recipe.is_some() || session.workspace.settings.repositories.contains_key(name);
    let is_path =
        Path::new(word).exists() || name.contains('/') || (rev.is_none() && word.ends_with(".so"));
    if is_path && !is_known {
        return Ok(Word::Path(Path::new(word)));
    }
    check_name(name)?;
    rev.map_or(Ok(()), |rev| check_rev(word, rev))?;
    Ok(Word::Named(Box::new(Named { name, rev, recipe })))
}

pub(super) fn check_name(name: &str) -> Result<()> {
    if !is_name(name) || !name.is_ascii() {
        return Err(Failure::input(format!(
            "{name:?} is no engine's name, which holds only letters, digits and `._+-`; give NAME@REV or a path, and any flags with --engine-flags"
        )));
    }
    Ok(())
}

/// `word` is what the user wrote.
pub(super) fn check_rev(word: &str, rev: &str) -> Result<()> {
    if rev.is_empty() || rev.starts_with(['-', '^']) || rev.contains(char::is_control) {
        return Err(Failure::input(format!(
            "{word:?} has no usable revision; give a release, commit, tag or branch, which cannot \
             start with a dash"
        )));
    }
    Ok(())
}

/// The one on the command line, else the one that `etalon.yaml` names.
pub(super) fn chosen_repository(
    session: &Session,
    name: &str,
    sourcing: &Sourcing,
) -> Result<Option<Repository>> {
    let settings = &session.workspace.settings;
    match &sourcing.repository {
        Some(address) => given_repository(address).map(Some),
        None => (settings.repositories.get(name))
            .map(|address| Repository::parse(address, &settings.folder))
            .transpose(),
    }
}

fn given_repository(address: &str) -> Result<Repository> {
    Repository::parse(address, &env::current_dir().unwrap_or_default())
}

impl Named<'_> {
    /// The published release that a revision spells, if the engine wraps a crate.
    fn version<'a>(&self, rev: &'a str) -> Option<&'a str> {
        let (recipe, version) = (
            &self.recipe.as_ref()?.recipe,
            rev.strip_prefix('v').unwrap_or(rev),
        );
        let is_published = recipe.crate_name.is_some() && semver::Version::parse(version).is_ok();
        (is_published || recipe.release.as_deref() == Some(version)).then_some(version)
    }

    fn resolve(&self, session: &Session, sourcing: &Sourcing) -> Result<Goal> {
        let repository = chosen_repository(session, self.name, sourcing)?;
        let may_be_release = !sourcing.needs_repository();
        let releases = self
            .recipe
            .iter()
            .filter(|_| may_be_release)
            .flat_map(Target::every_release);
        let releases = Vec::from_iter(releases);
        let mut revision = Revision {
            name: self.name.to_owned(),
            point: Point::Commit(String::new()),
            choice: sourcing.choice.clone(),
            recipe: self.recipe.clone(),
            repository,
            takes_release: false,
        };
        let rev = match (self.rev, releases.first()) {
            (Some(rev), _) => rev,
            // A recipe that only has lines for a repository's files cannot build without them.
            (None, Some(default))
                if default.recipe.release.is_some() || revision.repository.is_none() =>
            {
                return Ok(default.clone().into());
            }
            (None, _) => "HEAD",
        };
        // A name that only a store knows may have releases too.
        let bare = rev.strip_prefix('v').unwrap_or(rev);
        let is_stray = self.recipe.is_none()
            && revision.repository.is_none()
            && semver::Version::parse(bare).is_ok();
        if let Some(version) = self
            .version(rev)
            .or(is_stray.then_some(bare))
            .filter(|_| may_be_release)
        {
            let is_it = |target: &&Target| target.recipe.release.as_deref() == Some(version);
            if let Some(target) = releases.iter().find(is_it) {
                return Ok(target.clone().into());
            }
            revision.point = Point::Release(version.to_owned());
            revision.choice = Choice::default();
            return Ok(Goal::Revision(Box::new(revision)));
        }
        let commit = revision
            .commit_of(session, rev)
            .map_err(|failure| failure.about(format!("{}@{rev}", self.name)))?;
        if commit != rev {
            session.note(&format!("{}@{rev} is commit {commit}", self.name));
        }
        if let Some(target) = releases
            .iter()
            .find(|target| target.commit() == Some(&commit))
        {
            return Ok(target.clone().into());
        }
        revision.point = Point::Commit(commit);
        revision.takes_release = may_be_release;
        Ok(Goal::Revision(Box::new(revision)))
    }
}
