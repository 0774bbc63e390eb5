//! Gets a tested copy of the base image into Docker.

use std::time::Duration;

use etalon_support::process::log_tail;
use etalon_support::{Failure, Result};
use etalon_workspace::{CacheKind, ChecksumRecord, FileDigest, Kind};

use super::assemble::{self, Assembled};
use super::base::{BaseImage, LABEL, REPOSITORY, layer_file};
use crate::conditions::Conditions;
use crate::docker::Exit;
use crate::{Session, Via, drift, sandbox};

impl BaseImage {
    /// Makes sure that Docker has the image, and gives how it got there, and its layers.
    pub(crate) fn ensure(&self, session: &Session) -> Result<(Via, Vec<FileDigest>)> {
        let _lock = self.lock(session)?;
        if let Some(layers) = self.loaded_layers(session)? {
            // Other layers from the same inputs mean that the tag was moved, or the image damaged.
            let contradicts = |record: ChecksumRecord| {
                record.inputs.as_ref() == Some(&self.inputs)
                    && !drift::same_files(&record.files, &layers)
            };
            let record = session.workspace.record(&self.pinned())?;
            if !record.is_some_and(contradicts) {
                return Ok((Via::Cache, layers));
            }
        }
        let obtain = || {
            let (via, assembled) = match self.fetch(session)? {
                Some(fetched) => (Via::Store, fetched),
                None => {
                    session.check_may_build()?;
                    (Via::Build, assemble::assemble(session)?)
                }
            };
            self.install(session, &assembled)?;
            Ok((via, assembled.layers))
        };
        let built = obtain();
        session.finish(LABEL, &built, "ready");
        built.map_err(|failure| failure.about(LABEL))
    }

    /// Assembles it afresh. Docker gets it only if it has none, so a drifted image replaces nothing.
    pub(crate) fn reassemble(&self, session: &Session) -> Result<Assembled> {
        let _lock = self.lock(session)?;
        let assembled = assemble::assemble(session)?;
        if self.loaded_layers(session)?.is_none() {
            self.install(session, &assembled)?;
        }
        Ok(assembled)
    }

    fn lock(&self, session: &Session) -> Result<std::fs::File> {
        let daemon = session.daemon()?;
        let platform = &session.workspace.settings.platform;
        if daemon.architecture != platform.architecture() {
            return Err(Failure::environment(format!(
                "Docker runs on {}, and this build is for {platform}; point DOCKER_HOST at a matching daemon",
                daemon.architecture
            )));
        }
        session.occupy_host()?;
        let on_wait = || session.warn("waiting for another build of the base image");
        session.cache()?.lock(&self.key.to_string(), on_wait)
    }

    fn loaded_layers(&self, session: &Session) -> Result<Option<Vec<FileDigest>>> {
        let layers = &self.image.recipe.layers;
        let digests = session.daemon()?.image_layers(&self.tag())?;
        let Some(digests) = digests.filter(|digests| digests.len() == layers.len()) else {
            return Ok(None);
        };
        let files = layers.iter().zip(digests);
        let files = files.map(|(layer, sha256)| layer_file(layer, sha256, None));
        files.collect::<Result<_>>().map(Some)
    }

    /// The image gets its real tag only after the smoke test.
    fn install(&self, session: &Session, assembled: &Assembled) -> Result<()> {
        let daemon = session.daemon()?;
        session.step(LABEL, "loading into Docker");
        let installed = daemon
            .load_image(&assembled.tar)
            .and_then(|()| self.smoke_test(session, &assembled.trial_tag))
            .and_then(|()| daemon.tag_image(&assembled.trial_tag, REPOSITORY, &self.version()));
        let removed = daemon.remove_image(&assembled.trial_tag);
        installed.and(removed.map(drop))
    }

    fn smoke_test(&self, session: &Session, tag: &str) -> Result<()> {
        session.step(LABEL, "smoke test");
        let conditions = Conditions::fixed();
        let mut variables = Vec::new();
        for kind in [Kind::Benchmark, Kind::Engine] {
            for (name, value) in self.environment(kind, "/tmp") {
                variables.push(format!("{}_{name}={value}", kind.folder()));
            }
        }
        let command = ["/bin/sh", "-c", include_str!("../../scripts/smoke.sh")].map(String::from);
        let config = sandbox::confined(tag, &conditions, 4096, command.to_vec(), variables);
        let log = session
            .cache()?
            .claim(CacheKind::Logs, &format!("image-{}.log", self.key.short()))?;
        let container = session.daemon()?.create_container(config)?;
        let cause = match container.run(Duration::from_secs(600), &log, &|_| {}) {
            Ok(Exit::Code(0)) => return Ok(()),
            Ok(_) => format!("{}\n  full log: {}", log_tail(&log), log.display()),
            Err(failure) => {
                session.workspace.interrupt.check()?;
                format!("\n    {failure}")
            }
        };
        Err(Failure::check(format!(
            "its smoke test failed, so it was not kept; mend images/image.yaml{cause}"
        )))
    }
}
