use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use etalon_store::{SigningKey, TrustedKey, signer_id};
use etalon_support::Fault;

use crate::support::{fails, scratch};

const STATEMENT: &str = "{\"engine\": \"wasmtime\"}\n";

fn minisign(folder: &Path, arguments: &str, password: Option<&str>) {
    let mut child = Command::new("minisign")
        .args(arguments.split(' '))
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("install Debian's `minisign`");
    if let Some(password) = password {
        writeln!(child.stdin.take().unwrap(), "{password}").unwrap();
    }
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

/// With the files `key` and `key.pub`, each side signs and the other verifies.
fn assert_interoperable(folder: &Path, password: Option<&str>) {
    fs::write(folder.join("statement"), STATEMENT).unwrap();
    let signer = SigningKey::load(&folder.join("key"), password).unwrap();
    fs::write(folder.join("ours"), signer.sign(STATEMENT).unwrap()).unwrap();
    minisign(folder, "-V -p key.pub -m statement -x ours", None);
    let trusted = TrustedKey::parse("key.pub", folder).unwrap();
    let public = fs::read_to_string(folder.join("key.pub")).unwrap();
    for mode in ["-S", "-S -l"] {
        let arguments = format!("{mode} -s key -m statement -x theirs");
        minisign(folder, &arguments, password);
        let signature = fs::read_to_string(folder.join("theirs")).unwrap();
        assert!(trusted.has_signed(STATEMENT, &signature));
        assert!(public.contains(signer_id(&signature).unwrap().trim_start_matches('0')));
    }
}

#[test]
fn our_keys_work_with_minisign() {
    for password in [None, Some("hunter2")] {
        let folder = scratch();
        SigningKey::generate(&folder.path().join("key"), password).unwrap();
        assert_interoperable(folder.path(), password);
    }
}

#[test]
fn minisigns_keys_work_with_us() {
    let folder = scratch();
    minisign(folder.path(), "-G -W -s key -p key.pub", None);
    assert_interoperable(folder.path(), None);
}

#[test]
fn a_signature_holds_for_one_key_and_one_statement() {
    let folder = scratch();
    let generate = |name| SigningKey::generate(&folder.path().join(name), None).unwrap();
    let trusted = generate("ours");
    let other = generate("other");
    let signer = SigningKey::load(&folder.path().join("ours"), Some("unneeded")).unwrap();
    let signature = signer.sign(STATEMENT).unwrap();
    let from_line = TrustedKey::parse(&trusted.to_string(), folder.path()).unwrap();
    assert!(from_line.has_signed(STATEMENT, &signature));
    assert!(!other.has_signed(STATEMENT, &signature));
    assert!(!trusted.has_signed(STATEMENT.trim(), &signature));
    assert!(!trusted.has_signed(STATEMENT, &signature.replace("timestamp", "time")));
    for length in 0..signature.trim_end().len() {
        assert!(!trusted.has_signed(STATEMENT, &signature[..length]));
        assert_eq!(signer_id(&signature[..length]), None);
    }
}

#[test]
fn a_new_key_is_private_and_overwrites_nothing() {
    let folder = scratch();
    let path = folder.path().join("a.key");
    let public = folder.path().join("a.key.pub");
    SigningKey::generate(&path, None).unwrap();
    let mode = fs::metadata(&path).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    let before = [&path, &public].map(|path| fs::read(path).unwrap());
    fails(SigningKey::generate(&path, None), Fault::Input, &["exists"]);
    assert_eq!(fs::read(&path).unwrap(), before[0]);
    fs::remove_file(&path).unwrap();
    fails(SigningKey::generate(&path, None), Fault::Input, &[".pub"]);
    assert_eq!(fs::read(&public).unwrap(), before[1]);
    assert!(!path.exists());
}

#[test]
fn an_encrypted_key_asks_for_its_password_by_variable() {
    let folder = scratch();
    let path = folder.path().join("key");
    SigningKey::generate(&path, Some("hunter2")).unwrap();
    for password in [None, Some("hunter3")] {
        let loaded = SigningKey::load(&path, password);
        let message = fails(loaded, Fault::Input, &["ETALON_KEY_PASSWORD"]);
        assert!(!message.contains("hunter"));
    }
}

#[test]
fn a_secret_key_in_the_wrong_place_is_refused_and_not_echoed() {
    let folder = scratch();
    let path = folder.path().join("key");
    SigningKey::generate(&path, None).unwrap();
    let text = fs::read_to_string(&path).unwrap();
    let line = text.lines().nth(1).unwrap();
    let mut shown = format!("{:?}", SigningKey::load(&path, None).unwrap());
    assert!(shown.len() < 40, "{shown}");
    for given in ["key", &text, line, &line[..150], &text.replace('\n', " ")] {
        let parsed = TrustedKey::parse(given, folder.path());
        shown += &fails(parsed, Fault::Input, &["secret", ".pub"]);
    }
    shown += &fails(SigningKey::load(line.as_ref(), None), Fault::Input, &[]);
    assert!(!shown.contains(&line[90..110]), "{shown}");
}

#[test]
fn a_file_that_is_no_sound_secret_key_is_refused() {
    let folder = scratch();
    let path = folder.path().join("key");
    let load = |path: &Path, says| fails(SigningKey::load(path, None), Fault::Input, &[says]);
    load(&path, "cannot read");
    SigningKey::generate(&path, None).unwrap();
    load(&path.with_extension("pub"), "public key");
    let mut bytes = fs::read(&path).unwrap();
    let in_seed = bytes.iter().position(|byte| *byte == b'\n').unwrap() + 100;
    bytes[in_seed] = if bytes[in_seed] == b'A' { b'B' } else { b'A' };
    fs::write(&path, bytes).unwrap();
    load(&path, "damaged");
    fs::write(&path, "hello").unwrap();
    load(&path, "not a minisign secret key");
}
