use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use etalon_support::Fault;

use crate::support::registry::Registry;
use crate::support::site::Site;
use crate::support::{Artifact, child, fails, key, open, scratch};

fn assert_turned_away(registry: &Registry, why: &str) {
    let store = open(registry.address("etalon"));
    let says = ["401", why, &format!("docker login {}", registry.host())];
    let pushed = Artifact::new("one").push(&store, "1");
    for message in [
        fails(pushed, Fault::Environment, &says),
        fails(store.entry(&key("1")), Fault::Environment, &says),
        fails(store.list(), Fault::Environment, &says),
    ] {
        assert!(!message.contains("hunter"), "{message}");
    }
}

fn assert_let_in(address: &str) {
    let store = open(address);
    let artifact = Artifact::new("one");
    artifact.push(&store, "1").unwrap();
    artifact.assert_in(&open(address), "1");
    assert_eq!(store.list().unwrap(), [key("1")]);
}

#[test]
fn dockers_config_logs_in_to_a_registry() {
    let Some(config) = child::isolated(&[]) else {
        return;
    };
    let registry = Registry::with_login("me", "hunter2");
    assert_turned_away(&registry, "missing");
    registry.log_in(&config, "me", "hunter3");
    assert_turned_away(&registry, "not accepted");
    registry.log_in(&config, "me", "hunter2");
    assert_let_in(&registry.address("etalon"));
}

#[test]
fn dockers_credential_helper_logs_in_and_its_output_is_never_shown() {
    let Some(config) = child::isolated(&[]) else {
        return;
    };
    let registry = Registry::with_login("me", "hunter2");
    fs::write(config.join("config.json"), r#"{"credsStore": "test"}"#).unwrap();
    assert_turned_away(&registry, "could not be run");
    let install = |status: u8| {
        let path = config.join("docker-credential-test");
        let answer = r#"{"Username": "me", "Secret": "hunter2"}"#;
        let script = format!("#!/bin/sh\ncat >/dev/null\necho '{answer}'\nexit {status}\n");
        fs::write(&path, script).unwrap();
        fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
    };
    install(1);
    assert_turned_away(&registry, "gave no credentials");
    assert_let_in(&Registry::start().address("etalon"));
    install(0);
    assert_let_in(&registry.address("etalon"));
}

#[test]
fn an_address_can_hold_a_registrys_credentials() {
    let registry = Registry::with_login("me", "a/b@c");
    assert_let_in(&format!("oci+http://me:a%2Fb%40c@{}/a", registry.host()));
}

#[test]
fn a_site_is_sent_the_user_and_the_query_of_its_address() {
    let folder = scratch();
    let site = Site::serve(folder.path());
    let store = open(format!("http://me:pw@{}/a?token=1", site.host()));
    store.list().unwrap();
    let request = &site.requests()[0];
    assert_eq!(request.path, "/a/v1/index.json");
    assert_eq!(request.query, "token=1");
    assert_eq!(request.authorization.as_deref(), Some("Basic bWU6cHc="));
}

#[test]
fn https_trusts_the_systems_authorities_and_no_others() {
    let variables = [
        ("SSL_CERT_FILE", "{}/ours.pem"),
        ("SSL_CERT_DIR", "{}/none"),
    ];
    let Some(folder) = child::isolated(&variables) else {
        return;
    };
    let site = Site::serve(&folder);
    assert_eq!(open(site.url()).list().unwrap(), []);
    let secure = open(format!("https://{}", site.host()));
    fails(secure.list(), Fault::Environment, &["ca-certificates"]);
    let [trusted, other] = ["ours", "other"].map(|name| {
        let arguments = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE \
             -out {name}.pem -keyout {name}.key"
        );
        let mut openssl = Command::new("openssl");
        let output = openssl
            .args(arguments.split(' '))
            .current_dir(&folder)
            .output();
        assert!(output.expect("install `openssl`").status.success());
        let file = |extension| folder.join(name).with_extension(extension);
        Registry::with_tls(&file("pem"), &file("key"))
    });
    assert_let_in(&trusted.address("etalon"));
    let as_site = |registry: &Registry| open(format!("https://{}/a", registry.host()));
    assert_eq!(as_site(&trusted).list().unwrap(), []);
    for store in [open(other.address("etalon")), as_site(&other)] {
        fails(store.list(), Fault::Environment, &["certificate"]);
    }
}
