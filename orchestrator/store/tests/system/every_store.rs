//! Promises that hold for a folder, a site and a registry alike.

use std::fs::{self, File};

use etalon_model::Digest;
use etalon_store::{Blob, Key, PushError, Pushed, SigningKey, Store};
use etalon_support::Fault;

use crate::support::registry::Registry;
use crate::support::site::Site;
use crate::support::{Artifact, child, fails, fetch_fails, key, open, scratch};

/// Gives the test a store to write and one that shows the result.
fn with_each(test: impl Fn(&Store, &Store)) {
    let folder = scratch();
    let root = folder.path().join("not/yet");
    test(&open(&root), &open(format!("file://{}", root.display())));
    let site = Site::serve(folder.path());
    let served = folder.path().join("served");
    test(&open(served), &open(site.url() + "/served/"));
    let registry = Registry::start();
    let address = registry.address("team/etalon");
    test(&open(&address), &open(&address));
}

#[test]
fn what_is_pushed_comes_back_byte_for_byte() {
    with_each(|writer, reader| {
        let artifact = Artifact::new("one").signed("a\nsignature\n");
        assert_eq!(artifact.push(writer, "1").unwrap(), Pushed::New);
        artifact.assert_in(reader, "1");
        assert_eq!(artifact.push(writer, "1").unwrap(), Pushed::AlreadyThere);
        artifact.assert_in(reader, "1");
    });
}

#[test]
fn a_new_store_is_empty_and_not_an_error() {
    with_each(|_, reader| {
        assert_eq!(reader.list().unwrap(), []);
        assert_eq!(reader.entry(&key("1")).unwrap(), None);
        let absent = Artifact::new("one");
        fetch_fails(reader, absent.blob(), Fault::Environment, &["missing"]);
    });
}

#[test]
fn old_bytes_are_found_by_digest_alone() {
    with_each(|writer, reader| {
        let old = Artifact::new("old");
        let folder = scratch();
        old.push(writer, "1").unwrap();
        Artifact::new("new").replace(writer, "1").unwrap();
        let copy = folder.path().join("copy");
        assert!(!reader.fetch_by_digest(Digest::of("?"), &copy).unwrap());
        assert!(!copy.exists());
        assert!(reader.fetch_by_digest(old.blob().sha256, &copy).unwrap());
        assert_eq!(Digest::of_file(&copy).unwrap(), old.blob().sha256);
    });
}

#[test]
fn the_listing_is_sorted_and_keeps_long_and_odd_keys() {
    let long = "x".repeat(128);
    with_each(|writer, reader| {
        let artifact = Artifact::new("one");
        let ids = ["1.0+a_b", "a__b.json", long.as_str(), "-", "A"];
        for id in ids {
            artifact.push(writer, id).unwrap();
            artifact.assert_in(reader, id);
        }
        let mut keys = ids.map(key);
        keys.sort();
        assert_eq!(reader.list().unwrap(), keys);
    });
}

#[test]
fn another_statement_is_refused_unless_it_replaces_the_first() {
    with_each(|writer, reader| {
        let first = Artifact::new("first").signed("old");
        let second = Artifact::new("second");
        first.push(writer, "1").unwrap();
        let says = ["another statement", "wasmtime/1", &writer.to_string()];
        fails(second.push(writer, "1"), Fault::Check, &says);
        first.assert_in(reader, "1");
        let refused = writer.push(&key("1"), &second.entry, &second.files, false);
        assert!(matches!(refused, Err(PushError::Conflict(_))));
        assert_eq!(second.replace(writer, "1").unwrap(), Pushed::New);
        second.assert_in(reader, "1");
    });
}

#[test]
fn signatures_are_merged_and_each_signer_keeps_one() {
    let folder = scratch();
    let [ann, bob] = ["ann", "bob"].map(|name| {
        SigningKey::generate(&folder.path().join(name), None).unwrap();
        SigningKey::load(&folder.path().join(name), None).unwrap()
    });
    let statement = Artifact::new("one").entry.statement;
    let signatures = [&ann, &bob, &ann].map(|signer| signer.sign(&statement).unwrap());
    with_each(|writer, reader| {
        for signature in &signatures {
            let artifact = Artifact::new("one").signed(signature);
            artifact.push(writer, "1").unwrap();
        }
        let unsigned = Artifact::new("one").replace(writer, "1");
        assert_eq!(unsigned.unwrap(), Pushed::AlreadyThere);
        let entry = reader.entry(&key("1")).unwrap().unwrap();
        assert_eq!(entry.signatures, signatures[1..]);
    });
}

#[test]
fn files_that_are_not_the_blobs_are_not_pushed() {
    with_each(|writer, reader| {
        let mut artifact = Artifact::new("one");
        fs::write(&artifact.files[1], "two").unwrap();
        fails(artifact.push(writer, "1"), Fault::Check, &["does not hold"]);
        fs::remove_file(&artifact.files[1]).unwrap();
        fails(artifact.push(writer, "1"), Fault::Input, &["cannot read"]);
        artifact.files.pop();
        fails(artifact.push(writer, "1"), Fault::Input, &["3 blobs"]);
        assert_eq!(reader.list().unwrap(), []);
    });
}

#[test]
fn a_wrong_size_fails_the_check() {
    with_each(|writer, reader| {
        let artifact = Artifact::new("one");
        artifact.push(writer, "1").unwrap();
        let Blob { sha256, bytes } = *artifact.blob();
        for bytes in [0, bytes - 1, bytes + 1] {
            fetch_fails(reader, &Blob { sha256, bytes }, Fault::Check, &["size"]);
        }
    });
}

#[test]
fn a_statement_may_have_eight_mebibytes_and_no_more() {
    with_each(|writer, reader| {
        let mut artifact = Artifact::new("one");
        artifact.entry.statement = "1".repeat(8 << 20);
        artifact.push(writer, "1").unwrap();
        assert!(reader.entry(&key("1")).unwrap().unwrap() == artifact.entry);
        artifact.entry.statement.push('1');
        fails(artifact.push(writer, "2"), Fault::Input, &["8 MiB"]);
    });
}

#[test]
fn keys_that_are_not_plain_names_are_refused() {
    let long = "x".repeat(129);
    with_each(|writer, reader| {
        let Artifact { entry, files, .. } = &Artifact::new("one");
        for name in ["", ".", "..", "a/b", "a b", "é", "a?b", "\x1b", &long] {
            let name = name.into();
            let bad = Key { name, ..key("1") };
            let message = fails(reader.entry(&bad), Fault::Input, &["not a key"]);
            assert!(!message.contains('\x1b'));
            fails(
                writer.push(&bad, entry, files, false).map_err(Into::into),
                Fault::Input,
                &[],
            );
        }
    });
}

#[test]
fn a_large_blob_is_streamed_in_little_memory() {
    let Some(folder) = child::isolated(&[]) else {
        return;
    };
    let file = folder.join("large");
    let bytes = 64 << 20;
    File::create(&file).unwrap().set_len(bytes).unwrap();
    let sha256 = Digest::of_file(&file).unwrap();
    let mut artifact = Artifact::new("large");
    artifact.entry.blobs = vec![Blob { sha256, bytes }];
    artifact.files = vec![file];
    with_each(|writer, reader| {
        artifact.push(writer, "1").unwrap();
        let copy = folder.join("copy");
        reader.fetch_blob(artifact.blob(), &copy).unwrap();
    });
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let mut words = status.split_whitespace().skip_while(|w| *w != "VmHWM:");
    let peak_kb: u64 = words.nth(1).unwrap().parse().unwrap();
    assert!(peak_kb < 50_000, "{peak_kb} kB");
}
