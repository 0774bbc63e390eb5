//! The image's layers on their way to and from a store.

use std::fs::{self, File};
use std::io;

use etalon_model::HashingWriter;
use etalon_support::{Failure, Fault, Result};
use etalon_workspace::{FileDigest, Kind};
use tempfile::TempDir;

use super::{Assembled, BaseImage, LABEL, NAME, assemble};
use crate::Session;
use crate::archive::{self, Member};
use crate::stores::fetch::{Wanted, fetch};

impl BaseImage {
    pub(super) fn fetch(&self, session: &Session) -> Result<Option<Assembled>> {
        let wanted = Wanted::Recipe {
            kind: Kind::Image,
            name: NAME,
            input_key: self.key,
        };
        let record = session.workspace.record(&self.pinned())?;
        // Checksums of another lock can neither vouch for this image nor speak against it.
        let recorded = record.as_ref().and_then(|record| record.inputs.as_ref());
        if recorded.is_some_and(|inputs| *inputs != self.inputs) {
            return Ok(None);
        }
        let Some(fetched) = fetch(session, LABEL, &wanted, record.as_ref())? else {
            return Ok(None);
        };
        let folder = fetched.output.folder();
        let assembled = assemble::write(session, |index, writer| {
            let layer = &self.image.recipe.layers[index];
            let mut tar = File::open(folder.join(format!("{}.tar", layer.name)))?;
            io::copy(&mut tar, writer).map(drop)
        });
        assembled.map(Some)
    }

    /// A folder with these layers as Docker holds them, so that pushing needs no package.
    pub(crate) fn export(&self, session: &Session, layers: &[FileDigest]) -> Result<TempDir> {
        session.step(LABEL, "exporting from Docker");
        let folder = session.cache()?.scratch()?;
        let saved = folder.path().join("saved");
        let draft = folder.path().join("draft");
        session.daemon()?.save_image(&self.tag(), &saved)?;
        // Image stores name a layer's file differently, so it is known by its digest.
        let unpack = || {
            archive::for_each(File::open(&saved)?, 0, |_, member| {
                let Member::File { data, .. } = member else {
                    return Ok(());
                };
                let mut writer = HashingWriter::new(File::create(&draft)?);
                io::copy(&mut archive::decompressed(data)?, &mut writer)?;
                let sha256 = writer.finish().0;
                for layer in layers.iter().filter(|layer| layer.sha256 == sha256) {
                    fs::hard_link(&draft, folder.path().join(layer.path.as_path()))?;
                }
                fs::remove_file(&draft)
            })?;
            fs::remove_file(&saved)
        };
        archive::blame(unpack(), Fault::Environment, &saved)?;
        let is_missing = |layer: &&FileDigest| !folder.path().join(layer.path.as_path()).exists();
        match layers.iter().find(is_missing) {
            Some(layer) => Err(Failure::environment(format!(
                "Docker does not give back the layer {} as it was loaded; run `etalon clean images`, and try again",
                layer.path
            ))),
            None => Ok(folder),
        }
    }
}
