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
        let options = CreateImageOptionsBuilder::new().from_image(name).build();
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
                let tagged = tagged.map_or(0, |time: jiff::Timestamp| time.as_second().max(0));
                let loaded = SystemTime::UNIX_EPOCH + Duration::from_secs(tagged.unsigned_abs());
                let bytes = summary.size.unsigned_abs();
                for tag in summary.repo_tags {
                    if tag.split(':').next() == Some(repository) {
                        images.push(ImageSummary { tag, bytes, loaded });
                    }
                }
            }
            Ok(images)
        };
        self.call("list images", REQUEST, list)
    }
}
