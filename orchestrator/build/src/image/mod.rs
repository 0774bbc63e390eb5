//! The base image: what goes into it, and getting a tested copy into Docker.

use std::collections::BTreeMap;
use std::time::Duration;

use etalon_model::Digest;
use etalon_workspace::process::log_tail;
use etalon_workspace::{
    Failure, FileDigest, Image, Input, InputKind, Kind, Layer, Pinned, Record, Result, Shelf,
};
use serde_json::json;

use crate::conditions::Conditions;
use crate::docker::Exit;
use crate::{Session, Via, drift, inputs, sandbox};

mod assemble;
mod layer;
mod lock;
mod transfer;

pub(crate) use assemble::Assembled;
pub use lock::{PackageChange, lock_image};

pub(crate) const REPOSITORY: &str = "etalon-base";
pub(crate) const NAME: &str = "base";
/// What progress and errors call it.
pub(crate) const LABEL: &str = "base image";

/// Raise this when the same recipe and lock would give other layers.
const ASSEMBLER_VERSION: u32 = 1;

pub(crate) struct BaseImage {
    pub(crate) image: Image,
    pub(crate) inputs: Vec<Input>,
    /// Of the inputs, since an image's id differs between Docker's stores.
    pub(crate) key: Digest,
}

impl BaseImage {
    pub(crate) fn of(session: &Session) -> Result<Self> {
        let image = session.workspace.image()?;
        let mut inputs = Vec::new();
        for layer in &image.recipe.layers {
            let packages = image.packages(layer).iter().map(|package| {
                let name = format!("{}/{}", layer.name, package.name);
                Input::new(InputKind::Package, name, package.sha256).at(&package.version)
            });
            inputs.extend(packages);
            let archive = layer.archive.iter();
            inputs.extend(
                archive.map(|archive| Input::new(InputKind::Package, &layer.name, archive.sha256)),
            );
        }
        let shapes = image
            .recipe
            .layers
            .iter()
            .map(|layer| json!([layer.name, layer.into, layer.exclude, layer.links]));
        let layout = json!([
            ASSEMBLER_VERSION,
            session.workspace.settings.platform,
            Vec::from_iter(shapes)
        ]);
        inputs.push(Input::new(
            InputKind::Setting,
            "image layout",
            Digest::of(layout.to_string()),
        ));
        inputs.sort();
        Ok(Self {
            key: inputs::key(&inputs),
            image,
            inputs,
        })
    }

    pub(crate) fn pinned(&self) -> Pinned {
        Pinned {
            kind: Kind::Image,
            name: NAME.into(),
            embedded: self.image.recipe.embedded,
        }
    }

    /// Whether checksums/ has a sound record of these very inputs.
    pub(crate) fn is_recorded(&self, session: &Session) -> bool {
        let record = session.workspace.record(&self.pinned()).ok().flatten();
        record.and_then(|record| record.inputs).as_ref() == Some(&self.inputs)
    }

    fn version(&self) -> String {
        self.key.to_string()[..32].to_owned()
    }

    pub(crate) fn tag(&self) -> String {
        format!("{REPOSITORY}:{}", self.version())
    }

    /// The recipe's variables for this kind of target, for a build that runs in `src`.
    pub(crate) fn environment(&self, kind: Kind, src: &str) -> BTreeMap<String, String> {
        let written = &self.image.recipe.environment;
        let written = match kind {
            Kind::Engine => &written.engines,
            Kind::Native => &written.native,
            _ => &written.benchmarks,
        };
        written
            .iter()
            .map(|(name, value)| (name.clone(), value.replace("{src}", src)))
            .collect()
    }

    pub(crate) fn rust_version(&self) -> Option<&str> {
        let mut packages = self
            .image
            .lock
            .layers
            .values()
            .flat_map(|layer| &layer.packages);
        packages
            .find(|package| package.name == "rustc")?
            .version
            .split(['+', '-', '~'])
            .next()
    }

    /// Makes sure that Docker has the image, and gives how it got there, and its layers.
    pub(crate) fn ensure(&self, session: &Session) -> Result<(Via, Vec<FileDigest>)> {
        let _alone = self.lock(session)?;
        if let Some(layers) = self.loaded_layers(session)? {
            // Other layers from the same inputs mean that the tag was moved, or the image damaged.
            let contradicts = |record: Record| {
                record.inputs.as_ref() == Some(&self.inputs)
                    && !drift::same_files(&record.files, &layers)
            };
            if !session
                .workspace
                .record(&self.pinned())?
                .is_some_and(contradicts)
            {
                return Ok((Via::Cache, layers));
            }
        }
        let obtain = || {
            let (via, assembled) = match self.fetch(session)? {
                Some(fetched) => (Via::Store, fetched),
                None => {
                    session.check_may_build()?;
                    (Via::Build, assemble::assemble(session, self)?)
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
        let _alone = self.lock(session)?;
        let assembled = assemble::assemble(session, self)?;
        if self.loaded_layers(session)?.is_none() {
            self.install(session, &assembled)?;
        }
        Ok(assembled)
    }

    fn lock(&self, session: &Session) -> Result<std::fs::File> {
        let (daemon, platform) = (session.daemon()?, &session.workspace.settings.platform);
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
        let digests = digests.filter(|digests| digests.len() == layers.len());
        let named = |digests| {
            layers
                .iter()
                .zip(digests)
                .map(|(layer, sha256)| layer_file(layer, sha256, None))
                .collect()
        };
        digests.map(named).transpose()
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
            let environment = self.environment(kind, "/tmp");
            variables.extend(
                environment
                    .iter()
                    .map(|(name, value)| format!("{}_{name}={value}", kind.folder())),
            );
        }
        let command = ["/bin/sh", "-c", include_str!("../../scripts/smoke.sh")].map(String::from);
        let config = sandbox::confined(tag, &conditions, 4096, command.to_vec(), variables);
        let log = session
            .cache()?
            .claim(Shelf::Logs, &format!("image-{}.log", self.key.short()))?;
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

fn layer_file(layer: &Layer, sha256: Digest, bytes: Option<u64>) -> Result<FileDigest> {
    let path = format!("{}.tar", layer.name)
        .try_into()
        .map_err(Failure::input)?;
    Ok(FileDigest {
        path,
        sha256,
        bytes,
    })
}
