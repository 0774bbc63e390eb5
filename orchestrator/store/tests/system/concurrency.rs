use std::io::{self, Read};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use etalon_store::{Pushed, Store};
use etalon_support::Fault;

use crate::support::registry::Registry;
use crate::support::site::Site;
use crate::support::{Artifact, child, key, open, relay, scratch};

const PUSHERS: [&str; 4] = ["ann", "bob", "cy", "di"];

fn at_once<T: Send>(work: impl Fn(&str) -> T + Sync) -> [T; 4] {
    thread::scope(|scope| {
        let threads = PUSHERS.map(|name| scope.spawn(|| work(name)));
        threads.map(|thread| thread.join().unwrap())
    })
}

/// Signs an entry that everyone pushes, and pushes one of its own.
fn push_as(name: &str, store: &Store) -> Pushed {
    let shared = Artifact::new("shared").signed(name).push(store, "shared");
    assert_eq!(Artifact::new(name).push(store, name).unwrap(), Pushed::New);
    shared.unwrap()
}

/// Gives the signatures of the shared entry.
fn assert_every_key_kept(store: &Store) -> Vec<String> {
    let keys = [PUSHERS.map(key).as_slice(), &[key("shared")]].concat();
    assert_eq!(store.list().unwrap(), keys);
    for name in PUSHERS {
        Artifact::new(name).assert_in(store, name);
    }
    let mut signatures = store.entry(&key("shared")).unwrap().unwrap().signatures;
    signatures.sort();
    signatures
}

/// In a child process, pushes and gives `true`.
fn pushed_as_child() -> bool {
    let Ok(name) = env::var("ETALON_TEST_PUSHER") else {
        return false;
    };
    let store = open(env::var("ETALON_TEST_STORE").unwrap());
    // The parent closes every child's input at the same moment.
    io::stdin().read_to_end(&mut Vec::new()).unwrap();
    push_as(&name, &store);
    true
}

fn push_from_processes(address: &str) {
    let mut children = PUSHERS.map(|name| {
        let mut command = child::this_test();
        command.env("ETALON_TEST_PUSHER", name);
        command.env("ETALON_TEST_STORE", address);
        command.stdin(Stdio::piped()).spawn().unwrap()
    });
    thread::sleep(Duration::from_millis(200));
    children.iter_mut().for_each(|child| child.stdin = None);
    children.into_iter().for_each(child::expect_pass);
}

#[test]
fn threads_pushing_at_once_lose_nothing() {
    let folder = scratch();
    let registry = Registry::start();
    for store in [open(&folder), open(registry.address("a"))] {
        let pushed = at_once(|name| push_as(name, &store));
        assert_eq!(pushed.iter().filter(|p| **p == Pushed::New).count(), 1);
        assert_eq!(at_once(|_| assert_every_key_kept(&store))[0], PUSHERS);
    }
}

#[test]
fn of_rival_statements_one_wins_and_the_others_are_told() {
    let folder = scratch();
    let registry = Registry::start();
    for store in [open(&folder), open(registry.address("a"))] {
        let results = at_once(|name| Artifact::new(name).push(&store, "1"));
        assert_eq!(results.iter().flatten().count(), 1);
        for (name, result) in PUSHERS.iter().zip(results) {
            match result {
                Ok(_) => Artifact::new(name).assert_in(&store, "1"),
                Err(failure) => assert_eq!(failure.fault, Fault::Check),
            }
        }
    }
}

#[test]
fn processes_pushing_to_a_folder_at_once_lose_nothing() {
    if pushed_as_child() {
        return;
    }
    let folder = scratch();
    push_from_processes(folder.path().to_str().unwrap());
    let site = Site::serve(folder.path());
    assert_eq!(assert_every_key_kept(&open(site.url())), PUSHERS);
}

#[test]
fn processes_pushing_to_a_registry_at_once_lose_no_key() {
    if pushed_as_child() {
        return;
    }
    let registry = Registry::start();
    push_from_processes(&registry.address("a"));
    // With no conditional write, a push that is held up at the wrong moment can drop a signature.
    // Exactly those whose signatures are gone have something to add when they push again.
    let store = open(registry.address("a"));
    let kept = assert_every_key_kept(&store);
    for name in PUSHERS
        .iter()
        .filter(|name| !kept.contains(&name.to_string()))
    {
        let pushed = Artifact::new("shared").signed(name).push(&store, "shared");
        assert_eq!(pushed.unwrap(), Pushed::AlreadyThere);
    }
    assert_eq!(assert_every_key_kept(&store), PUSHERS);
}

/// Two relays force the order of a lost update: both read, Ann writes, and Bob writes over it.
#[test]
fn a_signature_that_a_rival_overwrites_in_a_registry_is_merged_again() {
    const PATIENCE: Duration = Duration::from_secs(60);
    let registry = Registry::start();
    let is_write = |sent: &[u8]| sent.starts_with(b"PUT /v2/a/manifests/");
    let (bob_has_read, when_bob_has_read) = mpsc::channel();
    let (ann_has_written, when_ann_has_written) = mpsc::channel();
    let (bob_is_done, when_bob_is_done) = mpsc::channel();
    let mut first_write = Some(when_ann_has_written);
    let bobs = relay::start(registry.host().into(), move |sent| {
        if let Some(written) = first_write.take_if(|_| is_write(sent)) {
            bob_has_read.send(()).unwrap();
            written.recv_timeout(PATIENCE).unwrap();
        }
    });
    let mut writes = 0;
    let mut awaited = Some(when_bob_is_done);
    let anns = relay::start(registry.host().into(), move |sent| {
        writes += usize::from(is_write(sent));
        if let Some(done) = awaited.take_if(|_| writes == 1 && sent.starts_with(b"GET ")) {
            ann_has_written.send(()).unwrap();
            done.recv_timeout(PATIENCE).unwrap();
        }
    });
    let push = |name, host| {
        let store = open(format!("oci+http://{host}/a"));
        Artifact::new("shared").signed(name).push(&store, "shared")
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            assert_eq!(push("bob", &bobs).unwrap(), Pushed::New);
            bob_is_done.send(()).unwrap();
        });
        when_bob_has_read.recv_timeout(PATIENCE).unwrap();
        assert_eq!(push("ann", &anns).unwrap(), Pushed::New);
    });
    let entry = open(registry.address("a")).entry(&key("shared")).unwrap();
    assert_eq!(entry.unwrap().signatures, ["bob", "ann"]);
}
