use std::fs;

use etalon_store::Pushed;
use etalon_support::Fault;

use crate::support::registry::Registry;
use crate::support::site::{Reply, Site};
use crate::support::{Artifact, fails, fetch_fails, flip_a_byte, key, open, scratch};

#[test]
fn a_key_is_one_tagged_manifest_with_an_artifact_type() {
    let registry = Registry::start();
    let artifact = Artifact::new("one");
    artifact.push(&open(registry.address("a")), "1+2").unwrap();
    let tag = "repositories/a/_manifests/tags/v1__linux-amd64__engines__wasmtime__1_p2";
    let link = fs::read_to_string(registry.storage().join(tag).join("current/link")).unwrap();
    let manifest = fs::read(registry.blob_file(&link["sha256:".len()..])).unwrap();
    let manifest: serde_json::Value = serde_json::from_slice(&manifest).unwrap();
    let artifact_type = &manifest["artifactType"];
    let layers = &manifest["layers"];
    assert_eq!(artifact_type, "application/vnd.etalon.artifact.v1");
    assert_eq!(
        manifest["annotations"]["etalon.key"],
        key("1+2").to_string()
    );
    for (i, blob) in artifact.entry.blobs.iter().enumerate() {
        assert_eq!(layers[i + 1]["digest"], format!("sha256:{}", blob.sha256));
    }
}

#[test]
fn a_push_restores_a_blob_that_the_registry_lost() {
    let registry = Registry::start();
    let artifact = Artifact::new("one");
    let store = open(registry.address("a"));
    artifact.push(&store, "1").unwrap();
    fs::remove_file(registry.blob_file(&artifact.blob().sha256.to_string())).unwrap();
    fetch_fails(&store, artifact.blob(), Fault::Environment, &["missing"]);
    assert_eq!(artifact.push(&store, "1").unwrap(), Pushed::AlreadyThere);
    artifact.assert_in(&store, "1");
}

#[test]
fn a_damaged_blob_that_the_registry_will_not_replace_is_reported() {
    let registry = Registry::start();
    let artifact = Artifact::new("one");
    let store = open(registry.address("a"));
    artifact.push(&store, "1").unwrap();
    flip_a_byte(&registry.blob_file(&artifact.blob().sha256.to_string()));
    fetch_fails(&store, artifact.blob(), Fault::Check, &["SHA-256"]);
    fails(artifact.push(&store, "1"), Fault::Check, &["damaged copy"]);
}

// Debian's registry ignores paging, so a scripted one stands in.
fn serve_tags(site: &Site, tags: Vec<String>) {
    site.script(move |request| {
        let last = request.query.split_once("last=").map_or("", |(_, t)| t);
        let after = tags.iter().filter(|tag| tag.as_str() > last);
        let page: Vec<_> = after.take(2).collect();
        Reply::Body(format!(r#"{{"name": "a", "tags": {page:?}}}"#))
    });
}

#[test]
fn listing_pages_through_the_tags_and_reads_no_manifest() {
    let folder = scratch();
    let site = Site::serve(folder.path());
    let ids = ["1", "2", "3", "4"];
    let mut tags = vec!["latest".to_owned()];
    tags.extend(ids.map(|id| format!("v1__linux-amd64__engines__wasmtime__{id}")));
    serve_tags(&site, tags);
    let store = open(format!("oci+http://{}/a", site.host()));
    assert_eq!(store.list().unwrap(), ids.map(key));
    assert_eq!((site.count("/tags/"), site.count("/manifests/")), (4, 0));
}

#[test]
fn a_tag_that_spells_a_bad_key_is_refused() {
    let folder = scratch();
    let site = Site::serve(folder.path());
    let store = open(format!("oci+http://{}/a", site.host()));
    for tag in ["v1__..__a__b__c", "v1__a__b", "v1__a__b__c__d_x"] {
        serve_tags(&site, vec![tag.into()]);
        fails(store.list(), Fault::Check, &[]);
    }
}
