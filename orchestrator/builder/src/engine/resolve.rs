//! From the words after `-e` to engines, each at a release or a full commit.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use etalon_model::{COMMAND_PREFIX, NATIVE};
use etalon_support::{Failure, Result};
use etalon_workspace::{Kind, Target, existing_file, is_name};
use serde::{Deserialize, Serialize};

use super::repository::Repository;
use super::{Checkout, Choice, Rev, Revision, Source};
use crate::{BuildTarget, Session};

pub enum ResolvedEngine {
    Target(BuildTarget),
    /// A shared library, by its absolute path.
    Library(PathBuf),
    /// No engine: each benchmark is built for the host.
    Native,
    /// A command line, with its prefix.
    Command(String),
}

/// The options that say where an engine's source is, and what of it to build.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SourceOptions {
    pub repository: Option<String>,
    pub choice: Choice,
    /// The flags that the command's engines will run with, of which some need a Cargo feature.
    pub flags: Vec<String>,
}

impl SourceOptions {
    /// Takes the repository from these options, else from `etalon.yaml`.
    pub(super) fn source(
        &self,
        session: &Session,
        name: &str,
        recipe: Option<Target>,
    ) -> Result<Source> {
        let settings = &session.workspace.settings;
        let repository = match (&self.repository, settings.repositories.get(name)) {
            (Some(address), _) => Some(given_repository(address)?),
            (None, Some(address)) => Some(Repository::parse(address, &settings.folder)?),
            (None, None) => None,
        };
        Ok(Source {
            name: name.to_owned(),
            choice: self.choice_for(session, name)?,
            recipe,
            repository,
        })
    }

    /// Adds the features that the flags need. Every build of one command gets the same, so that only
    /// the flags differ. Our adapter has them all, and another package's are unknown.
    pub(super) fn choice_for(&self, session: &Session, name: &str) -> Result<Choice> {
        let mut choice = self.choice.clone();
        if choice.package.is_none() && !choice.adapter {
            for flags in &self.flags {
                let needed = session.workspace.needed_features(name, flags)?;
                choice.features.features.extend(needed);
            }
        }
        Ok(choice)
    }

    /// Whether these options could mean nothing for a published release.
    fn needs_repository(&self) -> bool {
        let has_features = !self.choice.features.arguments().is_empty();
        self.repository.is_some() || self.choice.package.is_some() || has_features
    }
}

/// One value of `-e`, parsed.
enum Argument<'a> {
    Native,
    Command(&'a str),
    Path(&'a Path),
    Named(Box<NamedEngine<'a>>),
}

impl<'a> Argument<'a> {
    fn name(&self) -> Option<&'a str> {
        match self {
            Self::Named(named) => Some(named.name),
            _ => None,
        }
    }
}

/// An engine as the user named it: `NAME` or `NAME@REV`.
struct NamedEngine<'a> {
    name: &'a str,
    rev: Option<&'a str>,
    recipe: Option<Target>,
}

/// One engine for each word, in order.
///
/// The options go to the engines that must come from source: working trees, commits and names that
/// are not catalogued. They also go to a version of the same name, so that both have one builder.
/// Where a command has none of those, they go to every named engine.
pub fn resolve_engines(
    session: &Session,
    words: &[String],
    options: &SourceOptions,
) -> Result<Vec<ResolvedEngine>> {
    let words: Vec<_> = words
        .iter()
        .map(|word| parse(session, word))
        .collect::<Result<_>>()?;
    let is_source = |word: &Argument| match word {
        Argument::Native | Argument::Command(_) => false,
        Argument::Path(path) => path.is_dir(),
        Argument::Named(named) => {
            named.recipe.is_none() || named.rev.is_some_and(|rev| named.version(rev).is_none())
        }
    };
    let any_source = words.iter().any(is_source);
    let names_of = |is_wanted: &dyn Fn(&Argument) -> bool| -> BTreeSet<_> {
        let wanted = words.iter().filter(|word| is_wanted(word));
        wanted.filter_map(Argument::name).collect()
    };
    let source_names = names_of(&is_source);
    // Beside working trees alone, `--repo` can only be meant for a version.
    let is_repo_spare = source_names.is_empty() && options.repository.is_some();
    let takes_options = |word: &Argument| match word {
        Argument::Named(named) if !is_source(word) => {
            !any_source
                || (named.rev.is_some() && (is_repo_spare || source_names.contains(named.name)))
        }
        _ => is_source(word),
    };
    let names = names_of(&takes_options);
    if options.repository.is_some() && names.len() != 1 {
        return Err(Failure::input(
            "--repo is for the engines of one name, as in `-e NAME@REV --repo URL`; with several \
             names, list their repositories under `repositories` in etalon.yaml",
        ));
    }
    if options.choice != Choice::default() && !words.iter().any(takes_options) {
        return Err(Failure::input(
            "--package, --adapter and features need an engine to build; add `-e NAME@REV` or `-e CHECKOUT`",
        ));
    }
    let plain = SourceOptions::default();
    let resolve = |word: &Argument| {
        let options = if takes_options(word) { options } else { &plain };
        match word {
            Argument::Native => Ok(ResolvedEngine::Native),
            Argument::Command(word) => Ok(ResolvedEngine::Command((*word).to_owned())),
            Argument::Path(path) if path.is_dir() => {
                let checkout = Checkout::open(session, path, options)?;
                let target = BuildTarget::Checkout(Box::new(checkout));
                Ok(ResolvedEngine::Target(target))
            }
            Argument::Path(path) => existing_file(path).map(ResolvedEngine::Library),
            Argument::Named(named) => named.resolve(session, options).map(ResolvedEngine::Target),
        }
    };
    let engines = words.iter().map(resolve).collect::<Result<_>>()?;
    // Resolving a full commit never opens `--repo`, so its path is checked here.
    if let Some(address) = &options.repository {
        given_repository(address)?.in_place(session)?;
    }
    Ok(engines)
}

fn parse<'a>(session: &Session, word: &'a str) -> Result<Argument<'a>> {
    if word.starts_with(COMMAND_PREFIX) {
        return Ok(Argument::Command(word));
    }
    let (name, rev) = word
        .split_once('@')
        .map_or((word, None), |(name, rev)| (name, Some(rev)));
    match (name, rev) {
        (NATIVE, None) => return Ok(Argument::Native),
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
        return Ok(Argument::Path(Path::new(word)));
    }
    check_name(name)?;
    if let Some(rev) = rev {
        check_rev(word, rev)?;
    }
    Ok(Argument::Named(Box::new(NamedEngine { name, rev, recipe })))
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

fn given_repository(address: &str) -> Result<Repository> {
    Repository::parse(address, &env::current_dir().unwrap_or_default())
}

impl NamedEngine<'_> {
    /// The published release that a revision spells, if the engine wraps a crate.
    fn version<'a>(&self, rev: &'a str) -> Option<&'a str> {
        let recipe = &self.recipe.as_ref()?.recipe;
        let version = rev.strip_prefix('v').unwrap_or(rev);
        let is_published = recipe.crate_name.is_some() && semver::Version::parse(version).is_ok();
        (is_published || recipe.release.as_deref() == Some(version)).then_some(version)
    }

    fn resolve(&self, session: &Session, options: &SourceOptions) -> Result<BuildTarget> {
        let mut source = options.source(session, self.name, self.recipe.clone())?;
        let may_be_release = !options.needs_repository();
        let releases: Vec<_> = match &self.recipe {
            Some(recipe) if may_be_release => recipe.every_release().into_iter().collect(),
            _ => Vec::new(),
        };
        let rev = match (self.rev, releases.first()) {
            (Some(rev), _) => rev,
            // A recipe that only has lines for a repository's files cannot build without them.
            (None, Some(default))
                if default.recipe.release.is_some() || source.repository.is_none() =>
            {
                return Ok(default.clone().into());
            }
            (None, _) => "HEAD",
        };
        // A name that only a store knows may have releases too.
        let bare = rev.strip_prefix('v').unwrap_or(rev);
        let is_unknown_release = self.recipe.is_none()
            && source.repository.is_none()
            && semver::Version::parse(bare).is_ok();
        if let Some(version) = self
            .version(rev)
            .or(is_unknown_release.then_some(bare))
            .filter(|_| may_be_release)
        {
            let is_it = |target: &&Target| target.recipe.release.as_deref() == Some(version);
            if let Some(target) = releases.iter().find(is_it) {
                return Ok(target.clone().into());
            }
            source.choice = Choice::default();
            return Ok(BuildTarget::Revision(Box::new(Revision {
                source,
                rev: Rev::Release(version.to_owned()),
                takes_release: false,
            })));
        }
        let commit = source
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
        Ok(BuildTarget::Revision(Box::new(Revision {
            source,
            rev: Rev::Commit(commit),
            takes_release: may_be_release,
        })))
    }
}
