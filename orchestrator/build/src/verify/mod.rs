//! Rebuilds from nothing, and says how the result stands to `checksums/`. It changes no checksum.

use std::time::Instant;

use etalon_model::Fault;
use etalon_workspace::{Failure, FileDigest, Input, Kind, Record, Result};
use serde::{Deserialize, Serialize};

use crate::artifact::Output;
use crate::builder::expected_size;
use crate::conditions::Conditions;
use crate::engine::stage::stage;
use crate::engine::{Point, Revision, held};
use crate::image::{self, BaseImage};
use crate::inputs::Inputs;
use crate::{Artifact, Goal, Session, drift, obtain, pool, sandbox};

mod mismatch;
mod scope;
mod vary;

use mismatch::Mismatch;
pub use scope::{Scope, Shard};

const UNSTABLE: &str = "two builds from the same inputs disagree";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Reproduced,
    /// Stable, but not what `checksums/` says.
    Drifted,
    /// Two builds disagree.
    Nondeterministic,
    Unpinned,
    Failed,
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
    /// What the first build gave.
    pub files: Vec<FileDigest>,
    pub mismatches: Vec<Mismatch>,
    /// Whether it failed for a fault of the machine, such as a full disk, rather than of its own.
    #[serde(skip)]
    pub is_untried: bool,
}

impl Outcome {
    fn new(status: Status, causes: Vec<String>, files: &[FileDigest]) -> Self {
        Self {
            status,
            causes,
            files: files.to_vec(),
            mismatches: Vec::new(),
            is_untried: false,
        }
    }

    /// For files that every build agrees on.
    fn of_stable(
        session: &Session,
        (kind, record): (Kind, Option<&Record>),
        files: &[FileDigest],
        inputs: &[Input],
    ) -> Self {
        let (status, causes) = match record {
            Some(record) if drift::same_files(&record.files, files) => {
                (Status::Reproduced, Vec::new())
            }
            Some(record) => (Status::Drifted, drift::causes(record, inputs)),
            None => {
                let platform = &session.workspace.settings.platform;
                let cause = format!("it has no checksums for {platform}; {}", kind.how_to_pin());
                (Status::Unpinned, vec![cause])
            }
        };
        Self::new(status, causes, files)
    }
}

impl Verified {
    /// Of a goal, or else of the image.
    fn new(goal: Option<&Goal>, (seconds, outcome): (f64, Outcome)) -> Self {
        Self {
            name: goal.map_or(image::NAME, Goal::name).to_owned(),
            kind: goal.map_or(Kind::Image, Goal::kind),
            rev: goal.and_then(Goal::rev).map(String::from),
            seconds,
            outcome,
        }
    }
}

impl Scope {
    /// Each of its parts, as having failed for this cause.
    pub fn failed(&self, cause: &str) -> Vec<Verified> {
        let parts = self
            .targets
            .iter()
            .map(Some)
            .chain(self.image.then_some(None));
        let outcome = || Outcome::new(Status::Failed, vec![cause.to_owned()], &[]);
        parts
            .map(|goal| Verified::new(goal, (0.0, outcome())))
            .collect()
    }
}

/// Fails as a whole only when nothing can be built, as without Docker.
pub fn verify(session: &Session, scope: &Scope, vary: bool) -> Result<Vec<Verified>> {
    if let Some(checkout) = scope.targets.iter().find(|goal| goal.pinned().is_none()) {
        return Err(not_hermetic(checkout));
    }
    let base = BaseImage::of(session)?;
    session.daemon()?;
    let image = scope
        .image
        .then(|| timed(session, image::LABEL, || verify_image(session, &base)));
    let mut image = image.map(|timed| Verified::new(None, timed));
    let mut ready = Ok(());
    if !scope.targets.is_empty() {
        ready = match image
            .as_ref()
            .filter(|image| image.outcome.status == Status::Failed)
        {
            Some(_) => Err(Failure::check("the base image did not build")),
            None => base.ensure(session).map(drop),
        };
        match &ready {
            Err(failure) if image.is_none() && failure.fault != Fault::Check => {
                return Err(failure.clone());
            }
            Ok(()) if vary => vary::warn_of_gaps(session)?,
            _ => {}
        }
    }
    let weight = |target: &&Goal| expected_size(session, target);
    let mut all = pool::map(
        session.jobs,
        scope.targets.iter().collect(),
        weight,
        |target| {
            let work = || {
                ready
                    .clone()
                    .and_then(|()| verify_target(session, &base, target, vary))
            };
            Verified::new(Some(target), timed(session, &target.to_string(), work))
        },
    );
    session.workspace.interrupt.check()?;
    all.extend(image.take());
    Ok(all)
}

fn timed(session: &Session, name: &str, work: impl FnOnce() -> Result<Outcome>) -> (f64, Outcome) {
    let began = Instant::now();
    let outcome = work();
    let status = outcome
        .as_ref()
        .map(|outcome| outcome.status.name())
        .unwrap_or_default();
    session.finish(name, &outcome, status);
    let outcome = outcome.unwrap_or_else(|failure| Outcome {
        is_untried: failure.fault == Fault::Environment,
        ..Outcome::new(Status::Failed, vec![failure.message], &[])
    });
    (
        (began.elapsed().as_secs_f64() * 1000.0).round() / 1000.0,
        outcome,
    )
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Reproduced => "reproduced",
            Self::Drifted => "drifted",
            Self::Nondeterministic => "nondeterministic",
            Self::Unpinned => "unpinned",
            Self::Failed => "failed",
        }
    }
}

fn not_hermetic(goal: &Goal) -> Failure {
    Failure::input(format!(
        "{goal} is a working tree, which cannot be rebuilt from nothing; commit it, and verify `NAME@COMMIT --repo PATH`"
    ))
}

fn verify_target(session: &Session, base: &BaseImage, goal: &Goal, vary: bool) -> Result<Outcome> {
    session.workspace.interrupt.check()?;
    let target = match goal {
        Goal::Recipe(target) => &**target,
        Goal::Revision(revision) => return verify_revision(session, base, revision, vary),
        Goal::Checkout(_) => return Err(not_hermetic(goal)),
    };
    let inputs = Inputs::gather(session, base, target)?;
    let record = session.workspace.record(&target.into())?;
    let (outcome, stable) = rebuild(session, base, &inputs, record, vary)?;
    let on_wait = || session.step(&target.to_string(), "waiting for another build of it");
    let _alone = session.cache()?.lock(&inputs.key.to_string(), on_wait)?;
    // A cached build under this key may be the last copy of the recorded bytes.
    if let Some(output) = stable
        && (outcome.status == Status::Reproduced || Artifact::find(session, &inputs)?.is_none())
    {
        output.store(session, base, &inputs)?;
    }
    Ok(outcome)
}

/// Without checksums, a store's engine stands as the record, or else the one that was built here.
fn verify_revision(
    session: &Session,
    base: &BaseImage,
    asked: &Revision,
    vary: bool,
) -> Result<Outcome> {
    let own = obtain::find_revision(session, base, asked, false)?;
    let earlier = match obtain::fetch_revision(session, asked) {
        Err(failure) if failure.fault == Fault::Check && own.is_some() => {
            session.warn(&format!("{asked}: {failure}"));
            own
        }
        fetched => fetched?.or(own),
    };
    let artifact = earlier.as_ref().map(|earlier| &earlier.artifact);
    let mut revision = asked.clone();
    if let Some(release) = artifact.and_then(|artifact| artifact.lineage.as_ref()?.release.clone())
    {
        revision.point = Point::Release(release);
    }
    let staged = stage(session, base, &revision, artifact)?;
    let commit = &staged.identity.lineage.commit;
    if artifact
        .and_then(|artifact| artifact.lineage.as_ref())
        .is_some_and(|claimed| claimed.commit != *commit)
    {
        return Err(Failure::check(
            "its provenance names another commit than its crate does; do not trust its signer",
        ));
    }
    let inputs = Inputs::gather(session, base, &staged.target)?;
    let record = session.workspace.record(&asked.pinned())?.or_else(|| {
        let earlier = earlier.as_ref()?;
        Some(Record {
            files: earlier.artifact.files.clone(),
            inputs: Some(earlier.inputs.clone()),
        })
    });
    let (outcome, stable) = rebuild(session, base, &inputs, record, vary)?;
    if let Some(output) = stable.filter(|_| earlier.is_none()) {
        crate::engine::check_files(
            &output.folder(),
            &output.files,
            &session.workspace.settings.platform,
        )?;
        held::keep_built(
            session,
            base,
            (&revision, &staged.identity),
            &inputs,
            output,
        )?;
    }
    Ok(outcome)
}

/// Gives the build too, unless another disagreed with it.
fn rebuild(
    session: &Session,
    base: &BaseImage,
    inputs: &Inputs,
    record: Option<Record>,
    vary: bool,
) -> Result<(Outcome, Option<Output>)> {
    let build = |conditions: &Conditions, attempt: &str| {
        sandbox::run(session, base, inputs, (conditions, None), attempt)
    };
    let first = build(&Conditions::fixed(), "rebuilding")?;
    let mut outcome = Outcome::of_stable(
        session,
        (inputs.target.kind, record.as_ref()),
        &first.files,
        &inputs.list,
    );

    // A build that matches its record has already agreed with another.
    let disagreement = if vary {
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
        let mismatches = mismatch::between_builds(session, inputs, &first, &second)?;
        let outcome = Outcome::new(Status::Nondeterministic, causes, &first.files);
        return Ok((
            Outcome {
                mismatches,
                ..outcome
            },
            None,
        ));
    }
    if let Some(record) = record.filter(|_| outcome.status == Status::Drifted) {
        outcome.mismatches = mismatch::with_record(session, inputs, &record, &first)?;
    }
    Ok((outcome, Some(first)))
}

fn verify_image(session: &Session, base: &BaseImage) -> Result<Outcome> {
    let record = session.workspace.record(&base.pinned())?;
    let first = base.reassemble(session)?;
    let mut outcome = Outcome::of_stable(
        session,
        (Kind::Image, record.as_ref()),
        &first.layers,
        &base.inputs,
    );
    if outcome.status == Status::Reproduced {
        return Ok(outcome);
    }
    let second = base.reassemble(session)?;
    if !drift::same_files(&first.layers, &second.layers) {
        outcome = Outcome::new(
            Status::Nondeterministic,
            vec![UNSTABLE.into()],
            &first.layers,
        );
        outcome.mismatches =
            mismatch::of_image(session, base, (&first.layers, Some(&first)), &second)?;
    } else if let Some(record) = record {
        outcome.mismatches = mismatch::of_image(session, base, (&record.files, None), &first)?;
    }
    Ok(outcome)
}
