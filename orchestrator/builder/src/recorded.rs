//! What a record was built from. It holds only digests, so the rest comes from git and the cache.

use std::collections::HashMap;
use std::sync::Arc;

use etalon_model::Digest;
use etalon_support::{Failure, Result, short_rev};
use etalon_workspace::{CacheKind, ChecksumKey, Context, Input, Kind, Target};

use crate::conditions::Conditions;
use crate::pins::input_key;
use crate::provenance::Statement;
use crate::{Artifact, Checksums, Session, build};

/// The workspace as it was when a record was last written.
struct PinnedWorkspace {
    context: Arc<Context>,
    /// How messages call it.
    name: String,
}

impl PinnedWorkspace {
    fn of(session: &Session, key: &ChecksumKey) -> Result<Self> {
        let workspace = session.workspace;
        let (sums, inputs) = workspace.record_paths(key);
        let Some(root) = workspace
            .root()
            .filter(|_| workspace.local(&sums).is_some())
        else {
            return Ok(Self {
                context: Arc::new(session.context.catalogue_alone()),
                name: "the catalogue".into(),
            });
        };
        let [sums, inputs] = [&sums, &inputs].map(|path| path.to_string_lossy());
        let words = ["rev-list", "--max-count=1", "HEAD", "--", &sums, &inputs];
        let found = session.context.git(root).line(&words)?;
        let commit = found.ok().filter(|commit| !commit.is_empty());
        let commit = commit.ok_or_else(|| Failure::check(format!("no commit has {sums}")))?;
        Ok(Self {
            context: session.context_at(&commit)?,
            name: format!("@{}", short_rev(&commit)),
        })
    }

    /// The target of the same id.
    fn target(&self, today: &Target) -> Result<Option<Target>> {
        let workspace = &self.context.workspace;
        Ok(match today.kind {
            Kind::Engine => {
                let releases = workspace.target(Kind::Engine, &today.name)?;
                let mut releases = releases.iter().flat_map(Target::every_release);
                releases.find(|release| release.id() == today.id())
            }
            Kind::Native => {
                (workspace.target(Kind::Benchmark, &today.name)?).and_then(|target| target.native())
            }
            _ => workspace.target(today.kind, &today.name)?,
        })
    }
}

/// Builds a target into the cache as it was when it was pinned, and says when that was.
pub(crate) fn rebuild(session: &Session, today: &Target) -> Result<String> {
    let pinned = PinnedWorkspace::of(session, &today.into())?;
    let missing = || Failure::check(format!("{} has no recipe for it", pinned.name));
    let mut target = pinned.target(today)?.ok_or_else(missing)?;
    target.variant = Some(pinned.name.clone());
    let then = session.with_context(&pinned.context);
    for built in build(&then, &[target.into()], Checksums::Ignore)?.targets {
        built.map_err(|failure| failure.about(&pinned.name))?;
    }
    Ok(pinned.name)
}

/// The texts of recipes and variables, today's and those that may have been recorded, by digest.
/// What cannot be found is left out, since it only makes a message fuller.
pub(crate) fn texts(
    session: &Session,
    target: &Target,
    recorded: &[Input],
) -> HashMap<String, String> {
    let mut texts = Vec::new();
    let mut add = |session: &Session, target: &Target| {
        texts.push(target.recipe_text.clone());
        let environment = session
            .base()
            .map(|base| base.environment_of(target, "{src}"));
        texts.extend(environment.unwrap_or_default().into_values());
    };
    add(session, target);
    if let Ok(pinned) = PinnedWorkspace::of(session, &target.into())
        && let Ok(Some(then)) = pinned.target(target)
    {
        add(&session.with_context(&pinned.context), &then);
    }
    let key = input_key(recorded).to_string();
    if let Ok(Some(artifact)) = Artifact::open(session, CacheKind::Artifacts, &key, target)
        && let Ok(statement) = artifact
            .statement()
            .and_then(|text| Statement::parse(&text))
    {
        let source = format!("/build/{}", Conditions::fixed().folders().0);
        let values = statement.environment.into_values();
        texts.extend(values.map(|value| value.replace(&source, "{src}")));
        texts.extend(statement.recipe);
    }
    let by_digest = |text: String| (Digest::of(&text).to_string(), text);
    texts.into_iter().map(by_digest).collect()
}
