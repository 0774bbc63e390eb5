use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, SystemTime};

use bollard::query_parameters::{
    CreateImageOptionsBuilder, ImportImageOptions, ListImagesOptionsBuilder, RemoveImageOptions,
    TagImageOptionsBuilder,
};
use etalon_model::Digest;
use etalon_support::{IoContext, Result};
use futures_util::TryStreamExt;
use tokio_util::io::ReaderStream;

use super::{Daemon, OWNER_LABEL, REQUEST, TRANSFER, tolerate};

pub(crate) struct ImageSummary {
    pub(crate) tag: String,
    pub(crate) bytes: u64,
    /// When the image was loaded; its creation date is fixed, like everything else in it.
    pub(crate) loaded: SystemTime,
}

impl Daemon {
    /// The digests of its uncompressed layers, which are the same in every image store.
    pub(crate) fn image_layers(&self, tag: &str) -> Result<Option<Vec<Digest>>> {
        let inspect = async { tolerate(&[404], self.docker.inspect_image(tag).await) };
        let Some(image) = self.call("inspect an image", REQUEST, inspect)? else {
            return Ok(None);
        };
        let layers = image.root_fs.and_then(|root| root.layers);
        let digest = |layer: &String| layer.strip_prefix("sha256:")?.parse().ok();
        Ok(Some(layers.iter().flatten().filter_map(digest).collect()))
    }

    pub(crate) fn load_image(&self, tar: &Path) -> Result<()> {
        let file = tokio::fs::File::from_std(File::open(tar).writing(tar)?);
        let body = bollard::body_try_stream(ReaderStream::with_capacity(file, 1 << 18));
        let options = ImportImageOptions {
            quiet: true,
            ..Default::default()
        };
        let load = self
            .docker
            .import_image(options, body, None)
            .try_collect::<Vec<_>>();
        self.call("load the image", TRANSFER, load).map(drop)
    }

    /// Writes the tar that `docker save` would.
    pub(crate) fn save_image(&self, tag: &str, tar: &Path) -> Result<()> {
        let mut file = File::create(tar).writing(tar)?;
        let save = async {
            let mut stream = std::pin::pin!(self.docker.export_image(tag));
            while let Some(bytes) = stream.try_next().await? {
                if let Err(error) = file.write_all(&bytes) {
                    return Ok(Err(error));
                }
            }
            Ok(Ok(()))
        };
        self.call("export the image", TRANSFER, save)?.writing(tar)
    }

    pub(crate) fn pull_image_if_absent(&self, name: &str) -> Result<()> {
        if self.image_layers(name)?.is_some() {
            return Ok(());
        }
        let options = CreateImageOptionsBuilder::new()
            .from_image(&with_tag(name))
            .build();
        let pull = self
            .docker
            .create_image(Some(options), None, None)
            .try_collect::<Vec<_>>();
        self.call(&format!("pull {name}"), TRANSFER, pull).map(drop)
    }

    pub(crate) fn tag_image(&self, image: &str, repository: &str, tag: &str) -> Result<()> {
        let options = TagImageOptionsBuilder::new()
            .repo(repository)
            .tag(tag)
            .build();
        let tag = self.docker.tag_image(image, Some(options));
        self.call("tag the image", REQUEST, tag)
    }

    /// Removes a tag, and the image with its last one. False if a container still needs it.
    pub(crate) fn remove_image(&self, tag: &str) -> Result<bool> {
        let remove = self
            .docker
            .remove_image(tag, None::<RemoveImageOptions>, None);
        let remove = async { tolerate(&[404, 409], remove.await) };
        Ok(self
            .call_uninterrupted("remove an image", remove)?
            .is_some())
    }

    /// Tags in our repository with our label. An image built on top of ours has only the label.
    pub(crate) fn loaded_images(&self, repository: &str) -> Result<Vec<ImageSummary>> {
        let filters = HashMap::from([("label", vec![format!("{OWNER_LABEL}=image")])]);
        let options = ListImagesOptionsBuilder::new().filters(&filters).build();
        let list = async {
            let mut images = Vec::new();
            for summary in self.docker.list_images(Some(options)).await? {
                let image = tolerate(&[404], self.docker.inspect_image(&summary.id).await)?;
                let tagged = image.and_then(|image| image.metadata?.last_tag_time?.parse().ok());
                // Podman gives the year 1. An image of unknown age is not taken for an old one.
                let seconds =
                    tagged.and_then(|time: jiff::Timestamp| time.as_second().try_into().ok());
                let loaded = seconds.map_or_else(SystemTime::now, |seconds| {
                    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
                });
                let bytes = summary.size.unsigned_abs();
                for tag in summary.repo_tags {
                    if local_repository(&tag) == Some(repository) {
                        images.push(ImageSummary { tag, bytes, loaded });
                    }
                }
            }
            Ok(images)
        };
        self.call("list images", REQUEST, list)
    }
}

/// Given no tag, the API pulls every tag of a repository.
fn with_tag(name: &str) -> String {
    let last = name.rsplit('/').next().unwrap_or(name);
    if last.contains([':', '@']) {
        name.to_owned()
    } else {
        format!("{name}:latest")
    }
}

/// Podman writes out the registry that a short name stands for, which differs between loading and tagging.
fn local_repository(tag: &str) -> Option<&str> {
    let prefixes = ["localhost/", "docker.io/library/"].into_iter();
    let short = prefixes
        .filter_map(|prefix| tag.strip_prefix(prefix))
        .next();
    Some(short.unwrap_or(tag).rsplit_once(':')?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_tag_is_pulled_and_podmans_names_are_ours() {
        assert_eq!(with_tag("host:5000/debian"), "host:5000/debian:latest");
        for name in ["debian:13", "debian@sha256:0a"] {
            assert_eq!(with_tag(name), name);
        }
        for tag in ["base:1", "localhost/base:1", "docker.io/library/base:1"] {
            assert_eq!(local_repository(tag), Some("base"));
        }
        assert_ne!(local_repository("localhost:5000/base:1"), Some("base"));
    }
}
