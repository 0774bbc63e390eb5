//! Debian's `docker-registry` on a free loopback port. Needs only `std` and `tempfile`.
#![allow(
    dead_code,
    reason = "each test binary that includes this file uses a part of it"
)]

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// Stops when dropped.
pub(crate) struct Registry {
    server: Child,
    host: String,
    scheme: &'static str,
    folder: TempDir,
}

impl Registry {
    /// Plain HTTP, open to anyone.
    pub(crate) fn start() -> Self {
        Self::launch(tempfile::tempdir().unwrap(), "oci+http", "")
    }

    /// Plain HTTP, for one user only.
    pub(crate) fn with_login(user: &str, password: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut htpasswd = Command::new("htpasswd");
        let output = htpasswd.args(["-nbB", user, password]).output();
        let output = output.expect("install Debian's `apache2-utils`");
        assert!(output.status.success(), "{output:?}");
        fs::write(folder.path().join("htpasswd"), output.stdout).unwrap();
        let auth = "auth: {htpasswd: {realm: test, path: htpasswd}}\n";
        Self::launch(folder, "oci+http", auth)
    }

    /// HTTPS, with these PEM files.
    pub(crate) fn with_tls(certificate: &Path, key: &Path) -> Self {
        let tls = format!("  tls: {{certificate: {certificate:?}, key: {key:?}}}\n");
        Self::launch(tempfile::tempdir().unwrap(), "oci", &tls)
    }

    fn launch(folder: TempDir, scheme: &'static str, more_config: &str) -> Self {
        let root = folder.path().join("data");
        let config = format!(
            "version: 0.1\nlog: {{accesslog: {{disabled: true}}}}\n\
             storage: {{filesystem: {{rootdirectory: {root:?}}}}}\n\
             http:\n  addr: 127.0.0.1:0\n{more_config}"
        );
        fs::write(folder.path().join("config.yml"), config).unwrap();
        let log = File::create(folder.path().join("log")).unwrap();
        let server = Command::new("docker-registry")
            .args(["serve", "config.yml"])
            .current_dir(&folder)
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .expect("install Debian's `docker-registry`");
        let mut registry = Self {
            server,
            host: String::new(),
            scheme,
            folder,
        };
        registry.host = registry.wait_for_host();
        registry
    }

    // The kernel picks the port, so tests cannot race for one. The log says which it was.
    fn wait_for_host(&mut self) -> String {
        let start = Instant::now();
        loop {
            let log = fs::read_to_string(self.folder.path().join("log")).unwrap();
            let after = log.split_once("listening on ").map(|(_, after)| after);
            if let Some((host, _)) = after.and_then(|after| after.split_once(['"', ','])) {
                return host.into();
            }
            let running = self.server.try_wait().unwrap().is_none();
            let patient = start.elapsed() < Duration::from_secs(60);
            assert!(running && patient, "the registry did not start:\n{log}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// `127.0.0.1:PORT`.
    pub(crate) fn host(&self) -> &str {
        &self.host
    }

    /// A store's address.
    pub(crate) fn address(&self, repository: &str) -> String {
        format!("{}://{}/{repository}", self.scheme, self.host)
    }

    /// Where the registry keeps a blob, given its SHA-256 in hexadecimal.
    pub(crate) fn blob_file(&self, sha256: &str) -> PathBuf {
        let blobs = self.storage().join("blobs/sha256");
        blobs.join(&sha256[..2]).join(sha256).join("data")
    }

    /// The folder that holds the registry's `blobs` and `repositories`.
    pub(crate) fn storage(&self) -> PathBuf {
        self.folder.path().join("data/docker/registry/v2")
    }

    /// Writes the `config.json` that `docker login` would, in a folder for `DOCKER_CONFIG`.
    pub(crate) fn log_in(&self, docker_config: &Path, user: &str, password: &str) {
        let host = &self.host;
        let auth = base64(format!("{user}:{password}").as_bytes());
        let config = format!(r#"{{"auths": {{"{host}": {{"auth": "{auth}"}}}}}}"#);
        fs::create_dir_all(docker_config).unwrap();
        fs::write(docker_config.join("config.json"), config).unwrap();
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn base64(bytes: &[u8]) -> String {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let mut text = String::new();
    for group in bytes.chunks(3) {
        let byte = |i: usize| usize::from(group.get(i).copied().unwrap_or(0));
        let bits = byte(0) << 16 | byte(1) << 8 | byte(2);
        text.extend((0..=group.len()).map(|i| char::from(DIGITS[bits >> (18 - 6 * i) & 63])));
        text += &"=".repeat(3 - group.len());
    }
    text
}
