//! An entry as an OCI artifact: an empty config, the entry's document, then its blobs.

use std::collections::BTreeMap;

use etalon_model::Digest;
use etalon_support::{Failure, Result};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest};

use crate::{Blob, Key};

const ARTIFACT_TYPE: &str = "application/vnd.etalon.artifact.v1";
const ENTRY_TYPE: &str = "application/vnd.etalon.entry.v1+json";
const BLOB_TYPE: &str = "application/octet-stream";
const KEY_ANNOTATION: &str = "etalon.key";

// "Guidance for an Empty Descriptor", in the OCI image specification 1.1.
const EMPTY_TYPE: &str = "application/vnd.oci.empty.v1+json";
pub(super) const EMPTY_CONFIG: &[u8] = b"{}";

/// What we read from a manifest.
pub(super) struct Manifest {
    pub(super) key: String,
    pub(super) document: Blob,
}

pub(super) fn blob_of(bytes: &[u8]) -> Blob {
    Blob {
        sha256: Digest::of(bytes),
        bytes: bytes.len() as u64,
    }
}

pub(super) fn oci_digest(sha256: Digest) -> String {
    format!("sha256:{sha256}")
}

/// Naming the blobs here is what keeps them from the registry's garbage collector.
pub(super) fn encode(key: &Key, document: &Blob, blobs: &[Blob]) -> OciImageManifest {
    let descriptor = |media_type: &str, blob: &Blob| OciDescriptor {
        media_type: media_type.into(),
        digest: oci_digest(blob.sha256),
        size: blob.bytes.cast_signed(),
        ..OciDescriptor::default()
    };
    let mut layers = vec![descriptor(ENTRY_TYPE, document)];
    layers.extend(blobs.iter().map(|blob| descriptor(BLOB_TYPE, blob)));
    OciImageManifest {
        media_type: Some(OCI_IMAGE_MEDIA_TYPE.into()),
        artifact_type: Some(ARTIFACT_TYPE.into()),
        config: descriptor(EMPTY_TYPE, &blob_of(EMPTY_CONFIG)),
        layers,
        annotations: Some(BTreeMap::from([(KEY_ANNOTATION.into(), key.to_string())])),
        ..OciImageManifest::default()
    }
}

pub(super) fn decode(bytes: &[u8]) -> Result<Manifest> {
    let read = || {
        let manifest: OciImageManifest = serde_json::from_slice(bytes).ok()?;
        manifest.artifact_type.filter(|t| t == ARTIFACT_TYPE)?;
        let first = manifest.layers.first();
        let layer = first.filter(|layer| layer.media_type == ENTRY_TYPE)?;
        Some(Manifest {
            key: manifest.annotations?.remove(KEY_ANNOTATION)?,
            document: Blob {
                sha256: layer.digest.strip_prefix("sha256:")?.parse().ok()?,
                bytes: layer.size.try_into().ok()?,
            },
        })
    };
    read().ok_or_else(|| {
        Failure::check("the manifest is malformed or is not Etalon's; replace it with a new push")
    })
}
