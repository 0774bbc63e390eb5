//! Builds what the cache lacks, and holds every artifact against `checksums/`.

use std::path::PathBuf;

use etalon_workspace::{
    Failure, FileDigest, Input, Pinned, Result, Shelf, Target, write_atomically,
};

use crate::conditions::Conditions;
use crate::image::{self, BaseImage};
use crate::inputs::Inputs;
use crate::{Artifact, FileChange, Session, drift, pool, provenance, sandbox};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checksums {
    Check,
    Update,
}

#[derive(Debug)]
pub struct Built<T> {
    pub cached: bool,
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
pub fn build(session: &Session, targets: &[Target], checksums: Checksums) -> Result<Builds> {
    let base = BaseImage::of(session)?;
    let look_up = |target| {
        let inputs = Inputs::gather(session, &base, target)?;
        Ok((Artifact::find(session, &inputs)?, inputs))
    };
    let found: Vec<Result<_>> = targets.iter().map(look_up).collect();
    let mut needs_image = found.iter().any(|found| matches!(found, Ok((None, _))));
    if checksums == Checksums::Update {
        session.workspace.writable_root()?;
        let recorded = session.workspace.record(&base.pinned()).ok().flatten();
        needs_image |= recorded.and_then(|record| record.inputs).as_ref() != Some(&base.inputs);
    }
    let image = needs_image
        .then(|| checked_image(session, &base, checksums))
        .transpose()?;

    let work = targets.iter().zip(found).collect();
    let weight = |(target, _): &(&Target, _)| expected_size(session, target);
    let targets = pool::map(session.jobs, work, weight, |(target, found)| {
        let (cached, artifact, inputs) = match found? {
            (Some(artifact), inputs) => (true, artifact, inputs.list),
            (None, _) => {
                let built = build_one(session, &base, target);
                session.finish(&target.to_string(), &built, "built");
                built?
            }
        };
        let changes = settle(session, &target.into(), &artifact.files, &inputs, checksums)?;
        Ok(Built {
            cached,
            artifact,
            changes,
        })
    });
    session.workspace.interrupt.check()?;
    Ok(Builds { image, targets })
}

pub fn build_image(session: &Session, checksums: Checksums) -> Result<Built<LoadedImage>> {
    checked_image(session, &BaseImage::of(session)?, checksums)
}

fn checked_image(
    session: &Session,
    base: &BaseImage,
    checksums: Checksums,
) -> Result<Built<LoadedImage>> {
    let (cached, layers) = base.ensure(session)?;
    // The catalogue's image is the catalogue's to pin, unless this platform is new to it.
    let pinned = base.pinned();
    let keeps_pin = pinned.embedded && session.workspace.record(&pinned)?.is_some();
    let checksums = if keeps_pin {
        Checksums::Check
    } else {
        checksums
    };
    let changes = settle(session, &pinned, &layers, &base.inputs, checksums)
        .map_err(|failure| failure.about(image::LABEL))?;
    let provenance = session
        .cache()?
        .claim(Shelf::Artifacts, &format!("image-{}.json", base.key))?;
    write_atomically(
        &provenance,
        format!("{:#}\n", provenance::of_image(session, base, &layers)),
    )?;
    let artifact = LoadedImage {
        tag: base.tag(),
        layers,
        provenance,
    };
    Ok(Built {
        cached,
        artifact,
        changes,
    })
}

/// A guess at which builds take longest: those that gave the most code last time.
pub(crate) fn expected_size(session: &Session, target: &Target) -> u64 {
    let record = session.workspace.record(&target.into()).ok().flatten();
    let is_code = |file: &FileDigest| {
        [".wasm", ".so"]
            .iter()
            .any(|end| file.path.as_str().ends_with(end))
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

fn build_one(
    session: &Session,
    base: &BaseImage,
    target: &Target,
) -> Result<(bool, Artifact, Vec<Input>)> {
    session.workspace.interrupt.check()?;
    // Files may have been edited while the image and earlier targets were built.
    let inputs = Inputs::gather(session, base, target)?;
    let on_wait = || session.step(&target.to_string(), "waiting for another build of it");
    let _alone = session.cache()?.lock(&inputs.key.to_string(), on_wait)?;
    if let Some(artifact) = Artifact::find(session, &inputs)? {
        return Ok((true, artifact, inputs.list));
    }
    let output = sandbox::run(session, base, &inputs, &Conditions::fixed(), "building")?;
    Ok((false, output.store(session, base, &inputs)?, inputs.list))
}

/// Checks files against their record, or rewrites it.
fn settle(
    session: &Session,
    pinned: &Pinned,
    files: &[FileDigest],
    inputs: &[Input],
    checksums: Checksums,
) -> Result<Vec<FileChange>> {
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
            "{} has no checksums for {platform}; record them with `etalon build --update-checksums`",
            pinned.name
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
