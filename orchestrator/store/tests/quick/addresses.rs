use etalon_store::Store;
use etalon_support::{Fault, Interrupt};

use crate::support::site::Site;
use crate::support::{Artifact, child, fails, open, scratch};

#[test]
fn an_address_is_shown_without_its_secrets() {
    for (address, shown) in [
        ("some/folder", "some/folder"),
        ("file:///a%20b", "/a b"),
        ("https://me:pw@a.test:8/s/?k=pw#pw", "https://a.test:8/s"),
        ("HTTP://pw@a.test", "http://a.test"),
        ("oci://me:pw@a.test:5000/a/b", "oci://a.test:5000/a/b"),
        ("oci+http://[::1]:5000/a", "oci+http://[::1]:5000/a"),
    ] {
        assert_eq!(open(address).to_string(), shown);
        assert!(!format!("{:?}", open(address)).contains("pw"));
    }
}

#[test]
fn a_bad_address_is_an_input_error_that_echoes_no_secret() {
    for address in [
        "",
        "https://",
        "ftp://me:hunter2@a.test/s",
        "https://me:hunter2@a.test:port/s",
        "https://hunter2:12/34@a.test/s",
        "https://hunter2:12#34@a.test/s",
        "oci://me:hunter2@a.test",
        "oci:me:hunter2@a.test/a",
        "oci:///a",
        "oci://a.test/Upper",
        "oci://a.test/a:tag",
        "oci://a.test/a?key=hunter2",
        "file://a.test/s",
    ] {
        let store = Store::open(address, &Interrupt::default());
        let message = fails(store, Fault::Input, &["bad store address", "oci://"]);
        assert!(!message.contains("hunter2"), "{message}");
    }
}

#[test]
fn opening_a_store_or_pushing_to_a_site_sends_no_request() {
    let folder = scratch();
    let site = Site::serve(folder.path());
    open(format!("oci+http://{}/a", site.host()));
    let pushed = Artifact::new("one").push(&open(site.url()), "1");
    fails(pushed, Fault::Input, &["read-only", &site.url()]);
    assert_eq!(site.count(""), 0);
}

#[test]
fn a_timeout_that_is_no_number_is_refused() {
    if child::isolated(&[("ETALON_STORE_TIMEOUT", "soon")]).is_some() {
        let store = Store::open("https://a.test", &Interrupt::default());
        fails(store, Fault::Input, &["ETALON_STORE_TIMEOUT", "seconds"]);
    }
}
