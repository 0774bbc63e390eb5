use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::Ordering;
use std::time::Duration;
use std::{env, thread};

use etalon_store::{Pushed, Store, TrustedKey};
use etalon_support::{Fault, Interrupt};

use crate::support::site::Site;
use crate::support::{Artifact, child, fails, fetch_fails, flip_a_byte, key, open, scratch};

const ENTRY: &str = "v1/entries/linux-amd64/engines/wasmtime/1.json";

fn descendants(path: &Path) -> Vec<PathBuf> {
    let children = fs::read_dir(path).into_iter().flatten();
    let below = children.flat_map(|child| descendants(&child.unwrap().path()));
    below.chain([path.into()]).collect()
}

#[test]
fn version_1_is_still_read_and_still_written() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/store");
    let signer = TrustedKey::parse("../signer.pub", &fixture).unwrap();
    let site = Site::serve(&fixture);
    for store in [open(&fixture), open(site.url())] {
        assert_eq!(store.list().unwrap(), [key("1")]);
        let entry = store.entry(&key("1")).unwrap().unwrap();
        assert!(signer.has_signed(&entry.statement, &entry.signatures[0]));
        let folder = scratch();
        let file = folder.path().join("blob");
        let copy = folder.path().join("copy");
        store.fetch_blob(&entry.blobs[0], &file).unwrap();
        open(&copy).push(&key("1"), &entry, &[file], false).unwrap();
        for original in descendants(&fixture).iter().filter(|path| path.is_file()) {
            let written = copy.join(original.strip_prefix(&fixture).unwrap());
            assert_eq!(fs::read(written).unwrap(), fs::read(original).unwrap());
        }
    }
}

#[test]
fn a_push_mends_damaged_and_missing_blobs_and_the_index() {
    let folder = scratch();
    let artifact = Artifact::new("one");
    let store = open(&folder);
    artifact.push(&store, "1").unwrap();
    let blobs = folder.path().join("v1/blobs/sha256");
    let blob = |i: usize| blobs.join(artifact.entry.blobs[i].sha256.to_string());
    flip_a_byte(&blob(0));
    fs::remove_file(blob(1)).unwrap();
    fs::write(folder.path().join("v1/index.json"), "{").unwrap();
    fetch_fails(&store, artifact.blob(), Fault::Check, &["SHA-256"]);
    assert_eq!(artifact.push(&store, "1").unwrap(), Pushed::AlreadyThere);
    artifact.assert_in(&store, "1");
    let site = Site::serve(folder.path());
    assert_eq!(open(site.url()).list().unwrap(), [key("1")]);
}

#[test]
fn a_malformed_entry_fails_the_check_and_can_be_replaced() {
    let folder = scratch();
    let artifact = Artifact::new("one");
    let store = open(&folder);
    artifact.push(&store, "1").unwrap();
    for text in ["", "<html>", r#"{"schema": 1}"#, r#"{"schema": 0}"#] {
        fs::write(folder.path().join(ENTRY), text).unwrap();
        fails(store.entry(&key("1")), Fault::Check, &["malformed"]);
        fails(artifact.push(&store, "1"), Fault::Check, &["replace"]);
        assert_eq!(artifact.replace(&store, "1").unwrap(), Pushed::New);
    }
}

#[test]
fn a_later_schema_asks_for_an_upgrade_and_is_never_replaced() {
    let folder = scratch();
    let artifact = Artifact::new("one");
    let store = open(&folder);
    artifact.push(&store, "1").unwrap();
    fs::write(folder.path().join(ENTRY), r#"{"schema": 2}"#).unwrap();
    let says = ["upgrade Etalon"];
    fails(store.entry(&key("1")), Fault::Environment, &says);
    fails(artifact.replace(&store, "1"), Fault::Environment, &says);
}

#[test]
fn a_bad_key_in_a_listing_is_refused_but_stops_no_push() {
    let folder = scratch();
    let artifact = Artifact::new("one");
    let store = open(&folder);
    let site = Site::serve(folder.path());
    artifact.push(&store, "1").unwrap();
    fs::write(folder.path().join("v1/entries/README"), "").unwrap();
    assert_eq!(store.list().unwrap(), [key("1")]);
    fs::write(folder.path().join(ENTRY).with_file_name("a b.json"), "").unwrap();
    fails(store.list(), Fault::Check, &["a b", "not a key"]);
    artifact.push(&store, "2").unwrap();
    assert_eq!(open(site.url()).list().unwrap(), [key("1"), key("2")]);
    let index = r#"{"schema": 1, "keys": ["../../../x"]}"#;
    fs::write(folder.path().join("v1/index.json"), index).unwrap();
    fails(open(site.url()).list(), Fault::Check, &["not a key"]);
}

#[test]
fn a_web_servers_user_can_read_everything_whatever_the_umask() {
    if let Ok(root) = env::var("ETALON_TEST_STORE") {
        Artifact::new("one").push(&open(root), "1").unwrap();
        return;
    }
    let folder = scratch();
    let root = folder.path().join("store");
    let test = child::this_test();
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"umask 077 && exec "$@""#, "sh"]);
    shell.arg(test.get_program()).args(test.get_args());
    let output = shell.env("ETALON_TEST_STORE", &root).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    for path in descendants(&root) {
        let mode = fs::metadata(&path).unwrap().permissions().mode() & 0o777;
        assert_eq!(mode, if path.is_dir() { 0o755 } else { 0o644 }, "{path:?}");
    }
}

#[test]
fn an_interrupt_ends_the_wait_for_the_lock() {
    let folder = scratch();
    let interrupt = Interrupt::default();
    let store = Store::open(folder.path().to_str().unwrap(), &interrupt).unwrap();
    Artifact::new("one").push(&store, "1").unwrap();
    let lock = File::open(folder.path().join("v1/lock")).unwrap();
    lock.lock().unwrap();
    let push = thread::spawn(move || Artifact::new("two").push(&store, "2"));
    thread::sleep(Duration::from_millis(300));
    interrupt.flag().store(true, Ordering::Relaxed);
    fails(push.join().unwrap(), Fault::Interrupted, &[]);
    assert_eq!(open(&folder).list().unwrap(), [key("1")]);
}
