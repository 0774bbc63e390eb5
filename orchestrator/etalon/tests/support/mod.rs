use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) mod catalogue;
pub(crate) mod cluster;
pub(crate) mod engines;
pub(crate) mod guests;
pub(crate) mod investigating;
pub(crate) mod measuring;
#[path = "../../../workspace/tests/support/mutate.rs"]
pub(crate) mod mutate;
pub(crate) mod publishing;
mod recipes;
#[path = "../../../store/tests/support/registry.rs"]
pub(crate) mod registry;
pub(crate) mod reporting;
pub(crate) mod run_files;
pub(crate) mod server;
#[path = "../../../store/tests/support/site.rs"]
pub(crate) mod site;
pub(crate) mod tracking;
pub(crate) mod verifying;

pub(crate) const RUN_V1: &str = include_str!("../fixtures/v1/run.jsonl");

/// A workspace with a cache, a data folder and a host lock of its own.
pub(crate) struct Sandbox {
    folder: TempDir,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        let folder = TempDir::with_prefix("etalon-test-").unwrap();
        fs::create_dir_all(folder.path().join("workspace/benchmarks")).unwrap();
        Self { folder }
    }

    /// A path in the workspace, which is also the folder that commands run in.
    pub(crate) fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join("workspace").join(relative)
    }

    pub(crate) fn cache(&self) -> PathBuf {
        self.folder.path().join("cache")
    }

    pub(crate) fn data(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    pub(crate) fn write(&self, relative: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    pub(crate) fn etalon(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_etalon"));
        command
            .current_dir(self.path(""))
            .env_remove("ETALON_WORKSPACE")
            .env("ETALON_CACHE_DIR", self.cache())
            .env("ETALON_DATA_DIR", self.data())
            .env("ETALON_HOST_LOCK", self.folder.path().join("host.lock"))
            // No test may fall back on the public snapshot archive or on an image registry.
            .env(
                "ETALON_DEBIAN_SNAPSHOT",
                format!("file:{}", self.folder.path().display()),
            )
            .env("ETALON_DOWNLOADS", "host");
        // The quick tier must pass where there is no Docker, so it never sees one.
        if env!("CARGO_CRATE_NAME") == "cli" {
            command.env("DOCKER_HOST", self.no_docker());
        }
        command
    }

    /// `etalon` with these words, which are split as a shell would.
    pub(crate) fn command(&self, words: &str) -> Command {
        let mut command = self.etalon();
        command.args(shlex::split(words).unwrap());
        command
    }

    /// A shell script with mounts of its own, in which `$0` is `etalon` and `words` follow it.
    pub(crate) fn unshared(&self, script: &str, words: &[&str]) -> Command {
        let etalon = self.etalon();
        let mut command = Command::new("unshare");
        command
            .args(["--map-root-user", "--mount", "sh", "-c", script])
            .arg(etalon.get_program())
            .args(words);
        command.current_dir(self.path("")).envs(
            etalon
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        command
    }

    pub(crate) fn run(&self, words: &str) -> Ran {
        Ran::of(&mut self.command(words))
    }

    /// Runs `etalon` where the kernel refuses it `PERF_EVENTS` or `SUBREAPER`.
    pub(crate) fn run_forbidding(&self, what: &str, words: &str) -> Ran {
        self.write("forbid.c", include_str!("../engine/forbid.c"));
        self.shell(&format!("cc -D{what} forbid.c -o forbid"));
        let words: Vec<_> = words.split(' ').collect();
        Ran::of(&mut self.unshared(r#"exec ./forbid "$0" "$@""#, &words))
    }

    pub(crate) fn run_without_docker(&self, words: &str) -> Ran {
        Ran::of(self.command(words).env("DOCKER_HOST", self.no_docker()))
    }

    fn no_docker(&self) -> String {
        format!("unix://{}", self.path("no.sock").display())
    }

    pub(crate) fn shell(&self, line: &str) -> String {
        shell(&self.path(""), line)
    }

    pub(crate) fn spawn(&self, words: &str) -> Child {
        let mut command = self.command(words);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command.spawn().unwrap()
    }
}

/// A finished command.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    pub(crate) fn wait(child: Child) -> Self {
        child.wait_with_output().unwrap().into()
    }

    pub(crate) fn of(command: &mut Command) -> Self {
        command
            .output()
            .unwrap_or_else(|error| panic!("{command:?}: {error}"))
            .into()
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard output or standard error holds this text.
    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        let said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(said, "no `{text}` in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn never_says(self, text: &str) -> Self {
        let said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(!said, "`{text}` in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .canonicalize()
        .unwrap()
}

/// `etalon` in the repository with the user's own cache, so that what is slow is built only once.
pub(crate) fn in_repository(words: &str) -> Ran {
    let private = TempDir::new().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_etalon"));
    command
        .current_dir(repository())
        .args(words.split_whitespace());
    Ran::of(
        command
            .env("ETALON_DATA_DIR", private.path())
            .env("ETALON_HOST_LOCK", private.path().join("lock")),
    )
}

/// The folder that holds the build of a catalogued benchmark, or with `-e` of an engine.
pub(crate) fn built(words: &str) -> PathBuf {
    let built = in_repository(&format!("build {words} --format json"))
        .exits(0)
        .json();
    built["targets"][0]["folder"].as_str().unwrap().into()
}

pub(crate) fn real_engine(name: &str) -> String {
    built(&format!("-e {name}"))
        .join("libengine.so")
        .display()
        .to_string()
}

/// Runs a shell line that must succeed, and gives what it printed.
#[track_caller]
pub(crate) fn shell(folder: &Path, line: &str) -> String {
    let mut command = Command::new("sh");
    command.args(["-ec", line]).current_dir(folder);
    for role in ["AUTHOR", "COMMITTER"] {
        command
            .env(format!("GIT_{role}_NAME"), "Test")
            .env(format!("GIT_{role}_EMAIL"), "test@example.org");
    }
    Ran::of(&mut command).exits(0).stdout.trim().to_owned()
}

pub(crate) fn signal(child: &Child, name: &str) {
    shell(Path::new("/"), &format!("kill -{name} {}", child.id()));
}

/// A server that is stopped when this is dropped.
pub(crate) struct Daemon(pub(crate) Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        signal(&self.0, "TERM");
        let _ = self.0.wait();
    }
}

pub(crate) fn flip_a_byte(path: &Path) {
    let mut bytes = fs::read(path).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(path, bytes).unwrap();
}

/// The items of a JSON array that have all these fields.
pub(crate) fn rows<'a>(array: &'a Value, fields: &[(&str, &str)]) -> Vec<&'a Value> {
    let all = array.as_array().unwrap().iter();
    all.filter(|row| fields.iter().all(|(name, value)| row[name] == *value))
        .collect()
}

/// Polls until the condition holds, and fails after two minutes.
#[track_caller]
pub(crate) fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "gave up waiting until {what}"
        );
        thread::sleep(Duration::from_millis(50));
    }
}
