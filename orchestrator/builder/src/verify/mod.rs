//! Rebuilds from nothing, and says how the result stands to `checksums/`. It changes no checksum.

use std::time::Instant;

use etalon_support::{Failure, Fault, Result};
use etalon_workspace::{BuiltFiles, ChecksumRecord, FileDigest, Input, Kind, Target};
use serde::{Deserialize, Serialize};

use crate::artifact::Output;
use crate::builder::expected_size;
use crate::conditions::Conditions;
use crate::engine::generate::generate_recipe;
use crate::engine::{Rev, Revision, cached};
use crate::image::{self};
use crate::inputs::Inputs;
use crate::{Artifact, BuildTarget, InputChange, Session, drift, obtain, pool, recorded, sandbox};
use mismatch::Mismatch;

mod mismatch;
mod scope;
mod vary;

pub use scope::{Scope, Shard};

const UNSTABLE: &str = "two builds from the same inputs disagree";

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Reproduced,
    /// Stable, but not what `checksums/` says.
    Drifted,
    /// Two builds disagree.
    Nondeterministic,
    Unpinned,
    Failed,
}

#[derive(Clone, Copy)]
pub struct VerifyOptions {
    /// Whether to build again under other conditions.
    pub vary: bool,
    /// Whether to rebuild a drifted target's pinned bytes, if no cache or store has them.
    pub needs_pinned_bytes: bool,
}

#[derive(Debug, Serialize)]
pub struct Verified {
    pub name: String,
    pub kind: Kind,
    pub rev: Option<String>,
    pub seconds: f64,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Debug, Serialize)]
pub struct Outcome {
    pub status: Status,
    pub causes: Vec<String>,
    pub changed_inputs: Vec<InputChange>,
    /// What the first build gave.
    pub files: Vec<FileDigest>,
    pub mismatches: Vec<Mismatch>,
    /// Whether it failed for a fault of the machine, such as a full disk, rather than of the recipe.
    #[serde(skip)]
    pub is_untried: bool,
    /// For a drifted target: its pinned build and its new one, or why the first cannot be had.
    #[serde(skip)]
    pub builds: Option<Result<[BuiltFiles; 2], String>>,
}

impl Outcome {
    fn new(status: Status, causes: Vec<String>, files: &[FileDigest]) -> Self {
        Self {
            status,
            causes,
            files: files.to_vec(),
            mismatches: Vec::new(),
            is_untried: false,
            changed_inputs: Vec::new(),
            builds: None,
        }
    }

    /// Compares files that every build agrees on with their record. The image has no target.
    fn of_stable(
        session: &Session,
        target: Option<&Target>,
        record: Option<&ChecksumRecord>,
        files: &[FileDigest],
        inputs: &[Input],
    ) -> Self {
        let mut changed_inputs = Vec::new();
        let (status, causes) = match record {
            Some(record) if drift::same_files(&record.files, files) => {
                (Status::Reproduced, Vec::new())
            }
            Some(record) => {
                changed_inputs = drift::input_changes(session, target, record, inputs);
                (Status::Drifted, drift::causes(record, &changed_inputs))
            }
            None => {
                let platform = &session.workspace.settings.platform;
                let kind = target.map_or(Kind::Image, |target| target.kind);
                let cause = format!("it has no checksums for {platform}; {}", kind.how_to_pin());
                (Status::Unpinned, vec![cause])
            }
        };
        Self {
            changed_inputs,
            ..Self::new(status, causes, files)
        }
    }
}

impl Verified {
    /// Describes a target, or the image if there is no target.
    fn new(target: Option<&BuildTarget>, seconds: f64, outcome: Outcome) -> Self {
        Self {
            name: target.map_or(image::NAME, BuildTarget::name).to_owned(),
            kind: target.map_or(Kind::Image, BuildTarget::kind),
            rev: target.and_then(BuildTarget::rev).map(String::from),
            seconds,
            outcome,
        }
    }
}

impl Scope {
    /// Reports every target and the image as failed, with this cause.
    pub fn failed(&self, cause: &str) -> Vec<Verified> {
        let parts = self
            .targets
            .iter()
            .map(Some)
            .chain(self.image.then_some(None));
        let outcome = || Outcome::new(Status::Failed, vec![cause.to_owned()], &[]);
        parts
            .map(|target| Verified::new(target, 0.0, outcome()))
            .collect()
    }
}

/// Fails as a whole only when nothing can be built, as without Docker.
pub fn verify(session: &Session, scope: &Scope, options: VerifyOptions) -> Result<Vec<Verified>> {
    let is_checkout = |target: &&BuildTarget| target.pinned().is_none();
    if let Some(checkout) = scope.targets.iter().find(is_checkout) {
        return Err(not_hermetic(checkout));
    }
    session.base()?;
    session.daemon()?;
    let image = scope
        .image
        .then(|| timed(session, None, || verify_image(session)));
    let mut ready = Ok(());
    if !scope.targets.is_empty() {
        ready = match image.as_ref().map(|image| image.outcome.status) {
            Some(Status::Failed) => Err(Failure::check("the base image did not build")),
            _ => session.base()?.ensure(session).map(drop),
        };
        match &ready {
            Err(failure) if image.is_none() && failure.fault != Fault::Check => {
                return Err(failure.clone());
            }
            Ok(()) if options.vary => vary::warn_of_gaps(session)?,
            _ => {}
        }
    }
    let weight = |target: &&BuildTarget| expected_size(session, target);
    let work = |target| {
        timed(session, Some(target), || {
            ready.clone()?;
            verify_target(session, target, options)
        })
    };
    let mut all = pool::map(session.jobs, scope.targets.iter().collect(), weight, work);
    session.workspace.interrupt.check()?;
    all.extend(image);
    Ok(all)
}

fn timed(
    session: &Session,
    target: Option<&BuildTarget>,
    work: impl FnOnce() -> Result<Outcome>,
) -> Verified {
    let began = Instant::now();
    let outcome = work();
    let status = outcome.as_ref().map(|outcome| outcome.status.to_string());
    let label = target.map_or(image::LABEL.to_owned(), BuildTarget::to_string);
    session.finish(&label, &outcome, &status.unwrap_or_default());
    let outcome = outcome.unwrap_or_else(|failure| Outcome {
        is_untried: failure.fault == Fault::Environment,
        ..Outcome::new(Status::Failed, vec![failure.message], &[])
    });
    let seconds = (began.elapsed().as_secs_f64() * 1000.0).round() / 1000.0;
    Verified::new(target, seconds, outcome)
}

fn not_hermetic(target: &BuildTarget) -> Failure {
    Failure::input(format!(
        "{target} is a working tree, which cannot be rebuilt from nothing; commit it, and verify `NAME@COMMIT --repo PATH`"
    ))
}

fn verify_target(
    session: &Session,
    target: &BuildTarget,
    options: VerifyOptions,
) -> Result<Outcome> {
    session.workspace.interrupt.check()?;
    let target = match target {
        BuildTarget::Recipe(target) => &**target,
        BuildTarget::Revision(revision) => return verify_revision(session, revision, options),
        BuildTarget::Checkout(_) => return Err(not_hermetic(target)),
    };
    let inputs = Inputs::gather(session, target)?;
    let record = session.workspace.record(&target.into())?;
    let (outcome, stable) = rebuild(session, &inputs, record, options)?;
    let _lock = session.lock_build(target, inputs.key)?;
    // A cached build under this key may be the last copy of the recorded bytes.
    if let Some(output) = stable
        && (outcome.status == Status::Reproduced || Artifact::find(session, &inputs)?.is_none())
    {
        output.store(session, &inputs)?;
    }
    Ok(outcome)
}

/// Without checksums, a store's engine stands as the record, or else the one that was built here.
fn verify_revision(session: &Session, asked: &Revision, options: VerifyOptions) -> Result<Outcome> {
    let built_here = obtain::find_revision(session, asked, false)?;
    let earlier = match obtain::fetch_revision(session, asked) {
        Err(failure) if failure.fault == Fault::Check && built_here.is_some() => {
            session.warn(&format!("{asked}: {failure}"));
            built_here
        }
        fetched => fetched?.or(built_here),
    };
    let artifact = earlier.as_ref().map(|earlier| &earlier.artifact);
    let mut revision = asked.clone();
    if let Some(release) = artifact.and_then(|artifact| artifact.lineage.as_ref()?.release.clone())
    {
        revision.rev = Rev::Release(release);
    }
    let generated = generate_recipe(session, &revision, artifact)?;
    let claimed = artifact.and_then(|artifact| artifact.lineage.as_ref());
    if claimed.is_some_and(|claimed| claimed.commit != generated.identity.lineage.commit) {
        return Err(Failure::check(
            "its provenance names another commit than its crate does; do not trust its signer",
        ));
    }
    let inputs = Inputs::gather(session, &generated.target)?;
    let record = session.workspace.record(&asked.pinned())?.or_else(|| {
        let earlier = earlier.as_ref()?;
        Some(ChecksumRecord {
            files: earlier.artifact.files.clone(),
            inputs: Some(earlier.inputs.clone()),
        })
    });
    let (outcome, stable) = rebuild(session, &inputs, record, options)?;
    if let Some(output) = stable.filter(|_| earlier.is_none()) {
        cached::keep_built(session, &revision, &generated.identity, &inputs, output)?;
    }
    Ok(outcome)
}

/// Gives the build too, unless another disagreed with it.
fn rebuild(
    session: &Session,
    inputs: &Inputs,
    record: Option<ChecksumRecord>,
    options: VerifyOptions,
) -> Result<(Outcome, Option<Output>)> {
    let build = |conditions: &Conditions, attempt: &str| {
        sandbox::run(session, inputs, conditions, None, attempt)
    };
    let first = build(&Conditions::fixed(), "rebuilding")?;
    let mut outcome = Outcome::of_stable(
        session,
        Some(inputs.target),
        record.as_ref(),
        &first.files,
        &inputs.list,
    );

    // A build that matches its record has already agreed with another.
    let disagreement = if options.vary {
        vary::examine(&first, &build)?
    } else if outcome.status == Status::Reproduced {
        None
    } else {
        let second = build(&Conditions::fixed(), "rebuilding again")?;
        let causes = vec![format!(
            "{UNSTABLE}; `etalon verify --vary` looks for the reason"
        )];
        (!drift::same_files(&first.files, &second.files)).then_some((causes, second))
    };
    if let Some((causes, second)) = disagreement {
        let mismatches = mismatch::between_builds(session, inputs, &first, &second)?.mismatches;
        outcome = Outcome::new(Status::Nondeterministic, causes, &first.files);
        outcome.mismatches = mismatches;
        return Ok((outcome, None));
    }
    if let Some(record) = record.filter(|_| outcome.status == Status::Drifted) {
        explain_drift(session, inputs, &record, &first, options, &mut outcome)?;
    }
    Ok((outcome, Some(first)))
}

fn explain_drift(
    session: &Session,
    inputs: &Inputs,
    record: &ChecksumRecord,
    built: &Output,
    options: VerifyOptions,
    outcome: &mut Outcome,
) -> Result<()> {
    let mut kept = mismatch::with_record(session, inputs, record, built)?;
    let mut why = "its pinned bytes are in no cache or store".to_owned();
    if options.needs_pinned_bytes && kept.builds.is_none() {
        match recorded::rebuild(session, inputs.target) {
            Ok(when) => {
                kept = mismatch::with_record(session, inputs, record, built)?;
                why += &format!(
                    ", and a build of {when} gives others; in a shallow clone, fetch the history"
                );
            }
            Err(failure) if failure.fault == Fault::Interrupted => return Err(failure),
            Err(failure) => why += &format!(", and cannot be rebuilt: {failure}"),
        }
    }
    outcome.mismatches = kept.mismatches;
    outcome.builds = Some(kept.builds.ok_or(why));
    Ok(())
}

fn verify_image(session: &Session) -> Result<Outcome> {
    let base = session.base()?;
    let record = session.workspace.record(&base.pinned())?;
    let first = base.reassemble(session)?;
    let mut outcome =
        Outcome::of_stable(session, None, record.as_ref(), &first.layers, &base.inputs);
    if outcome.status == Status::Reproduced {
        return Ok(outcome);
    }
    let second = base.reassemble(session)?;
    if !drift::same_files(&first.layers, &second.layers) {
        let causes = vec![UNSTABLE.into()];
        outcome = Outcome::new(Status::Nondeterministic, causes, &first.layers);
        outcome.mismatches = mismatch::of_image(session, &first.layers, Some(&first), &second)?;
    } else if let Some(record) = record {
        outcome.mismatches = mismatch::of_image(session, &record.files, None, &first)?;
    }
    Ok(outcome)
}
