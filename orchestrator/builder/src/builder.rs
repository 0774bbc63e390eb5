//! Builds what the cache lacks, and checks every artifact against `checksums/`.

use std::ffi::OsStr;
use std::path::PathBuf;

use etalon_support::{Failure, Result, write_atomically};
use etalon_workspace::{CacheKind, ChecksumKey, FileDigest, Input, Kind, Target};
use serde::{Deserialize, Serialize};

use crate::image::{self};
use crate::obtain::Plan;
use crate::{
    Artifact, BuildTarget, FileChange, NATIVE_EXTENSION, Session, Via, drift, pool, provenance,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Checksums {
    #[default]
    Check,
    Update,
    /// Neither checks nor records, so that a build can be tried first.
    Ignore,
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
    /// The image is absent if no target needed it.
    pub image: Option<Built<LoadedImage>>,
    /// One for each target, in order.
    pub targets: Vec<Result<Built<Artifact>>>,
}

/// Fails as a whole only when no target could be built, as without Docker or the image.
pub fn build(session: &Session, targets: &[BuildTarget], checksums: Checksums) -> Result<Builds> {
    if checksums == Checksums::Update
        && let Some(tree) = targets.iter().find(|target| target.pinned().is_none())
    {
        return Err(Failure::input(format!(
            "{tree} is a working tree, which can have no checksums; commit it, and give `-e NAME@COMMIT --repo PATH`"
        )));
    }
    // A working tree that Cargo builds needs no image, not even a lock for this platform.
    let mut needs_image = false;
    if targets.iter().any(|target| target.pinned().is_some()) {
        let base = session.base()?;
        if checksums == Checksums::Update {
            session.workspace.writable_root()?;
            needs_image = !base.is_recorded(session.workspace);
        }
    }
    let plans = pool::map(
        session.jobs,
        targets.iter().collect(),
        // Cached files are hashed here, and an engine's are the largest.
        |target| u64::from(target.kind() == Kind::Engine),
        |target| Plan::of(session, target, checksums == Checksums::Check),
    );
    session.workspace.interrupt.check()?;
    let is_unbuilt = |plan: &Result<Plan>| plan.as_ref().is_ok_and(Plan::needs_image);
    if let Some((target, _)) = targets
        .iter()
        .zip(&plans)
        .find(|(_, plan)| is_unbuilt(plan))
    {
        let lacking = format!("{target} must be built");
        session.daemon().map_err(|failure| failure.about(lacking))?;
        needs_image = true;
    }
    let image = needs_image
        .then(|| checked_image(session, checksums))
        .transpose()?;

    let work = targets.iter().zip(plans).collect();
    let weight = |(target, plan): &(&BuildTarget, _)| {
        if is_unbuilt(plan) {
            expected_size(session, target)
        } else {
            0
        }
    };
    let targets = pool::map(session.jobs, work, weight, |(target, plan)| {
        let obtained = plan?.execute(session, target)?;
        let files = &obtained.artifact.files;
        // Nobody expects checksums of every commit, so their absence is no news.
        let has_checksums = |pinned: &ChecksumKey| {
            matches!(target, BuildTarget::Recipe(_))
                || checksums == Checksums::Update
                || !matches!(session.workspace.record(pinned), Ok(None))
        };
        let changes = match target.pinned().filter(has_checksums) {
            Some(pinned) => check_or_update(
                session,
                target.recipe(),
                &pinned,
                files,
                &obtained.inputs,
                checksums,
            )?,
            None => Vec::new(),
        };
        Ok(Built {
            via: obtained.via,
            artifact: obtained.artifact,
            changes,
        })
    });
    session.workspace.interrupt.check()?;
    Ok(Builds { image, targets })
}

pub fn build_image(session: &Session, checksums: Checksums) -> Result<Built<LoadedImage>> {
    if checksums == Checksums::Update && keeps_pin(session)? {
        return Err(Failure::input(
            "the image is the catalogue's, which has its checksums already; leave out --update-checksums, or give the workspace its own images/",
        ));
    }
    checked_image(session, checksums)
}

/// The catalogue's image is the catalogue's to pin, unless this platform is new to it.
fn keeps_pin(session: &Session) -> Result<bool> {
    let pinned = session.base()?.pinned();
    Ok(pinned.embedded && session.workspace.record(&pinned)?.is_some())
}

fn checked_image(session: &Session, checksums: Checksums) -> Result<Built<LoadedImage>> {
    let base = session.base()?;
    let (via, mut layers) = base.ensure(session)?;
    let pinned = base.pinned();
    let checksums = if keeps_pin(session)? {
        Checksums::Check
    } else {
        checksums
    };
    if checksums == Checksums::Update && via == Via::Cache && !base.is_recorded(session.workspace) {
        // Docker does not tell the layers' sizes, which a new record holds.
        let sized = base.reassemble(session)?.layers;
        if drift::same_files(&sized, &layers) {
            layers = sized;
        }
    }
    let changes = check_or_update(session, None, &pinned, &layers, &base.inputs, checksums)
        .map_err(|failure| failure.about(image::LABEL))?;
    let provenance = session
        .cache()?
        .claim(CacheKind::Artifacts, &format!("image-{}.json", base.key))?;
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
pub(crate) fn expected_size(session: &Session, target: &BuildTarget) -> u64 {
    let Some(Ok(Some(record))) = target
        .pinned()
        .map(|pinned| session.workspace.record(&pinned))
    else {
        return 0;
    };
    let is_code = |file: &&FileDigest| {
        let extension = file.path.as_path().extension().and_then(OsStr::to_str);
        matches!(extension, Some("wasm" | "so" | NATIVE_EXTENSION))
    };
    let code = record.files.iter().filter(is_code);
    code.filter_map(|file| file.bytes).sum()
}

/// Checks files against their record, or rewrites it.
fn check_or_update(
    session: &Session,
    target: Option<&Target>,
    pinned: &ChecksumKey,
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
        warn_of_no_checksums(session, pinned)?;
        return Ok(Vec::new());
    };
    let changes = drift::changed_files(&record.files, files);
    if changes.is_empty() {
        return Ok(changes);
    }
    let mut lines: Vec<_> = changes.iter().map(ToString::to_string).collect();
    lines.extend(drift::causes(
        &record,
        &drift::input_changes(session, target, &record, inputs),
    ));
    Err(Failure::check(format!(
        "it differs from {}\n    {}\n  `etalon verify` shows how; if the change is meant, run `etalon build --update-checksums`",
        session.workspace.record_paths(pinned).0.display(),
        lines.join("\n    "),
    )))
}

/// On a new platform nothing has checksums, not even the image, and one warning says it all.
fn warn_of_no_checksums(session: &Session, pinned: &ChecksumKey) -> Result<()> {
    let platform = &session.workspace.settings.platform;
    let image = session.base()?.pinned();
    if session.workspace.record(&image)?.is_none() {
        session.warn_once(&format!(
            "the image has no checksums for {platform} yet, so builds are used unchecked; record \
             them with `etalon build --all --update-checksums`, and confirm them with `etalon verify --all`"
        ));
    } else {
        session.warn(&format!(
            "{} has no checksums for {platform}; {}",
            pinned.name,
            pinned.kind.how_to_pin()
        ));
    }
    Ok(())
}
