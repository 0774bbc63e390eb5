//! Builds what the cache lacks, and holds every artifact against `checksums/`.

use std::ffi::OsStr;
use std::path::PathBuf;

use etalon_workspace::{Failure, FileDigest, Input, Pinned, Result, Shelf, write_atomically};

use crate::image::{self, BaseImage};
use crate::obtain::{Obtained, Plan};
use crate::{Artifact, FileChange, Goal, NATIVE_EXTENSION, Session, drift, pool, provenance};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checksums {
    Check,
    Update,
    /// For a build that is tried before it is recorded.
    Ignore,
}

/// Where an artifact came from this time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    Cache,
    Store,
    Build,
}

#[derive(Debug)]
pub struct Built<T> {
    pub via: Via,
    pub artifact: T,
    /// How it differs from the checksums that it replaced.
    pub changes: Vec<FileChange>,
}

/// The base image as Docker holds it.
#[derive(Debug)]
pub struct LoadedImage {
    pub tag: String,
    pub layers: Vec<FileDigest>,
    pub provenance: PathBuf,
}

pub struct Builds {
    /// Absent if nothing needed it.
    pub image: Option<Built<LoadedImage>>,
    /// One for each target, in order.
    pub targets: Vec<Result<Built<Artifact>>>,
}

/// Fails as a whole only when no target could be built, as without Docker or the image.
pub fn build(session: &Session, goals: &[Goal], checksums: Checksums) -> Result<Builds> {
    if checksums == Checksums::Update
        && let Some(tree) = goals.iter().find(|goal| goal.pinned().is_none())
    {
        return Err(Failure::input(format!(
            "{tree} is a working tree, which can have no checksums; commit it, and give `-e NAME@COMMIT --repo PATH`"
        )));
    }
    // A working tree needs no image, not even a lock for this platform.
    let base = BaseImage::of(session);
    let base = || base.as_ref().map_err(Clone::clone);
    let is_hermetic = goals.iter().any(|goal| goal.pinned().is_some());
    is_hermetic.then(base).transpose()?;
    let mut needs_image = false;
    if checksums == Checksums::Update && is_hermetic {
        session.workspace.writable_root()?;
        needs_image = !base()?.is_recorded(session);
    }
    let plans = pool::map(
        session.jobs,
        goals.iter().collect(),
        |_| 0,
        |goal| Plan::of(session, base(), goal, checksums == Checksums::Check),
    );
    session.workspace.interrupt.check()?;
    let is_unbuilt = |plan: &Result<Plan>| plan.as_ref().is_ok_and(Plan::needs_image);
    if let Some((goal, _)) = goals.iter().zip(&plans).find(|(_, plan)| is_unbuilt(plan)) {
        let lacking = format!("{goal} must be built");
        session.daemon().map_err(|failure| failure.about(lacking))?;
        needs_image = true;
    }
    let image = needs_image
        .then(|| checked_image(session, base()?, checksums))
        .transpose()?;

    let work = goals.iter().zip(plans).collect();
    let weight = |(goal, _): &(&Goal, _)| expected_size(session, goal);
    let targets = pool::map(session.jobs, work, weight, |(goal, plan)| {
        let Obtained {
            via,
            artifact,
            inputs,
        } = plan?.carry_out(session, base(), goal)?;
        // Nobody expects checksums of every commit, so their absence is no news.
        let is_settled = |pinned: &Pinned| {
            matches!(goal, Goal::Recipe(_))
                || checksums == Checksums::Update
                || !matches!(session.workspace.record(pinned), Ok(None))
        };
        let changes = match goal.pinned().filter(is_settled) {
            Some(pinned) => settle(session, &pinned, &artifact.files, &inputs, checksums)?,
            None => Vec::new(),
        };
        Ok(Built {
            via,
            artifact,
            changes,
        })
    });
    session.workspace.interrupt.check()?;
    Ok(Builds { image, targets })
}

pub fn build_image(session: &Session, checksums: Checksums) -> Result<Built<LoadedImage>> {
    let base = BaseImage::of(session)?;
    if checksums == Checksums::Update && keeps_pin(session, &base)? {
        return Err(Failure::input(
            "the image is the catalogue's, which has its checksums already; leave out --update-checksums, or give the workspace its own images/",
        ));
    }
    checked_image(session, &base, checksums)
}

/// The catalogue's image is the catalogue's to pin, unless this platform is new to it.
fn keeps_pin(session: &Session, base: &BaseImage) -> Result<bool> {
    let pinned = base.pinned();
    Ok(pinned.embedded && session.workspace.record(&pinned)?.is_some())
}

fn checked_image(
    session: &Session,
    base: &BaseImage,
    checksums: Checksums,
) -> Result<Built<LoadedImage>> {
    let (via, mut layers) = base.ensure(session)?;
    let pinned = base.pinned();
    let checksums = if keeps_pin(session, base)? {
        Checksums::Check
    } else {
        checksums
    };
    if checksums == Checksums::Update && via == Via::Cache && !base.is_recorded(session) {
        // Docker does not tell the layers' sizes, which a new record holds.
        let sized = base.reassemble(session)?.layers;
        if drift::same_files(&sized, &layers) {
            layers = sized;
        }
    }
    let changes = settle(session, &pinned, &layers, &base.inputs, checksums)
        .map_err(|failure| failure.about(image::LABEL))?;
    let provenance = session
        .cache()?
        .claim(Shelf::Artifacts, &format!("image-{}.json", base.key))?;
    write_atomically(&provenance, provenance::of_image(session, base, &layers))?;
    let artifact = LoadedImage {
        tag: base.tag(),
        layers,
        provenance,
    };
    Ok(Built {
        via,
        artifact,
        changes,
    })
}

/// A guess at which builds take longest: those that gave the most code last time.
pub(crate) fn expected_size(session: &Session, goal: &Goal) -> u64 {
    let record = goal
        .pinned()
        .and_then(|pinned| session.workspace.record(&pinned).ok()?);
    let is_code = |file: &FileDigest| {
        let extension = file.path.as_path().extension().unwrap_or_default();
        ["wasm", "so", NATIVE_EXTENSION]
            .map(OsStr::new)
            .contains(&extension)
    };
    record.map_or(0, |record| {
        record
            .files
            .into_iter()
            .filter(is_code)
            .filter_map(|file| file.bytes)
            .sum()
    })
}

/// Checks files against their record, or rewrites it.
fn settle(
    session: &Session,
    pinned: &Pinned,
    files: &[FileDigest],
    inputs: &[Input],
    checksums: Checksums,
) -> Result<Vec<FileChange>> {
    if checksums == Checksums::Ignore {
        return Ok(Vec::new());
    }
    let record = session.workspace.record(pinned);
    if checksums == Checksums::Update {
        // Updating is also how a damaged record is mended.
        let record = record.ok().flatten();
        let changes =
            drift::changed_files(record.as_ref().map_or(&[], |record| &record.files), files);
        if !changes.is_empty() || record.and_then(|record| record.inputs).as_deref() != Some(inputs)
        {
            session.workspace.write_record(pinned, files, inputs)?;
        }
        return Ok(changes);
    }
    let Some(record) = record? else {
        let platform = &session.workspace.settings.platform;
        session.warn(&format!(
            "{} has no checksums for {platform}; {}",
            pinned.name,
            pinned.kind.how_to_pin()
        ));
        return Ok(Vec::new());
    };
    let changes = drift::changed_files(&record.files, files);
    if changes.is_empty() {
        return Ok(changes);
    }
    let details = changes
        .iter()
        .map(ToString::to_string)
        .chain(drift::causes(&record, inputs));
    Err(Failure::check(format!(
        "it differs from {}{}\n  `etalon verify` shows how; if the change is meant, run `etalon build --update-checksums`",
        session.workspace.record_paths(pinned).0.display(),
        details
            .map(|line| format!("\n    {line}"))
            .collect::<String>(),
    )))
}
