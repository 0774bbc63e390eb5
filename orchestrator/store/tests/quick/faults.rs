//! A scripted server plays a site, and a registry's blobs, going wrong.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};
use std::{fs, thread};

use etalon_store::Store;
use etalon_support::{Fault, Interrupt};

use crate::support::site::{Reply, Site};
use crate::support::{Artifact, child, fails, fetch_fails, key, open, scratch};

fn with_each(test: impl Fn(&Site, &str, &Artifact)) {
    let folder = scratch();
    let artifact = Artifact::new("one");
    artifact.push(&open(&folder), "1").unwrap();
    let blobs = folder.path().join("v2/etalon/blobs");
    fs::create_dir_all(&blobs).unwrap();
    let name = format!("sha256:{}", artifact.blob().sha256);
    fs::copy(&artifact.files[0], blobs.join(name)).unwrap();
    for (scheme, rest) in [("http", "/?token=hunter2"), ("oci+http", "/etalon")] {
        let site = Site::serve(folder.path());
        let address = format!("{scheme}://me:hunter2@{}{rest}", site.host());
        test(&site, &address, &artifact);
    }
}

fn fetch_fails_after(tries: usize, reply: Reply, fault: Fault, says: &[&str]) {
    with_each(|site, address, artifact| {
        site.misbehave("/blobs/", reply.clone());
        let message = fetch_fails(&open(address), artifact.blob(), fault, says);
        assert!(!message.contains("hunter2"), "{message}");
        assert_eq!(site.count("/blobs/"), tries, "{message}");
    });
}

#[test]
fn a_flipped_byte_fails_the_check() {
    fetch_fails_after(1, Reply::Flipped, Fault::Check, &["SHA-256"]);
    with_each(|site, address, artifact| {
        site.misbehave("/blobs/", Reply::Flipped);
        let folder = scratch();
        let found = open(address).fetch_by_digest(artifact.blob().sha256, &folder.path().join("a"));
        fails(found, Fault::Check, &["SHA-256"]);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    });
}

#[test]
fn an_endless_answer_is_dropped_at_the_limit() {
    fetch_fails_after(1, Reply::Endless, Fault::Check, &["more than 600000"]);
    let folder = scratch();
    let site = Site::serve(folder.path());
    site.misbehave("", Reply::Endless);
    fails(open(site.url()).entry(&key("1")), Fault::Check, &["20 MiB"]);
}

#[test]
fn a_cut_download_is_tried_three_times() {
    fetch_fails_after(3, Reply::Cut, Fault::Environment, &["cut", "3 times"]);
}

#[test]
fn a_server_error_is_tried_three_times() {
    fetch_fails_after(3, Reply::Status(500), Fault::Environment, &["500"]);
}

#[test]
fn a_refusal_is_not_retried_and_says_how_to_log_in() {
    for status in [401, 403] {
        let says = [&status.to_string(), "log in"];
        fetch_fails_after(1, Reply::Status(status), Fault::Environment, &says);
    }
}

#[test]
fn a_404_is_not_retried_and_means_absent() {
    fetch_fails_after(1, Reply::Status(404), Fault::Environment, &["missing"]);
    with_each(|site, address, _| {
        site.misbehave("", Reply::Status(404));
        assert_eq!(open(address).entry(&key("1")).unwrap(), None);
    });
}

#[test]
fn a_failing_server_is_not_taken_for_an_empty_one() {
    with_each(|site, address, _| {
        site.misbehave("", Reply::Status(503));
        let store = open(address);
        fails(store.entry(&key("1")), Fault::Environment, &["503"]);
        fails(store.list(), Fault::Environment, &["503"]);
        site.misbehave("", Reply::Body("<html>".into()));
        fails(store.entry(&key("1")), Fault::Check, &["malformed"]);
        fails(store.list(), Fault::Check, &["malformed"]);
    });
}

#[test]
fn a_fault_that_passes_does_no_harm() {
    with_each(|site, address, artifact| {
        let mut replies = vec![Reply::Cut, Reply::Status(502)];
        site.script(move |request| {
            if request.path.contains("/blobs/") {
                replies.pop().unwrap_or(Reply::File)
            } else {
                Reply::File
            }
        });
        let folder = scratch();
        let copy = folder.path().join("copy");
        open(address).fetch_blob(artifact.blob(), &copy).unwrap();
        assert!(fs::read(copy).unwrap() == fs::read(&artifact.files[0]).unwrap());
    });
}

#[test]
fn a_server_that_cannot_be_spoken_to_is_named_without_credentials() {
    with_each(|site, address, artifact| {
        let looping = format!("{}/blobs/?token=hunter2", site.url());
        site.misbehave("/blobs/", Reply::Redirect(looping));
        let says = ["cannot reach", "check the address"];
        let message = fetch_fails(&open(address), artifact.blob(), Fault::Environment, &says);
        assert!(!message.contains("hunter2"), "{message}");
    });
}

#[test]
fn a_stalled_server_is_given_up_on() {
    if child::isolated(&[("ETALON_STORE_TIMEOUT", "0.7")]).is_some() {
        let says = ["stalled", "ETALON_STORE_TIMEOUT"];
        fetch_fails_after(3, Reply::Stall, Fault::Environment, &says);
        fetch_fails_after(3, Reply::StallHalfway, Fault::Environment, &says);
    }
}

#[test]
fn a_slow_server_is_not_a_stalled_one() {
    if let Some(folder) = child::isolated(&[("ETALON_STORE_TIMEOUT", "1")]) {
        with_each(|site, address, artifact| {
            site.misbehave("/blobs/", Reply::Slow(Duration::from_millis(150)));
            let copy = folder.join("copy");
            open(address).fetch_blob(artifact.blob(), &copy).unwrap();
        });
    }
}

#[test]
fn an_interrupt_ends_a_download_at_once() {
    with_each(|site, address, artifact| {
        site.misbehave("/blobs/", Reply::StallHalfway);
        let interrupt = Interrupt::default();
        let start = Instant::now();
        let store = Store::open(address, &interrupt).unwrap();
        thread::scope(|scope| {
            let fetch =
                scope.spawn(|| fetch_fails(&store, artifact.blob(), Fault::Interrupted, &[]));
            while site.count("/blobs/") == 0 && !fetch.is_finished() {
                thread::sleep(Interrupt::POLL);
            }
            interrupt.flag().store(true, Ordering::Relaxed);
        });
        assert!(start.elapsed() < Duration::from_secs(15));
    });
}
