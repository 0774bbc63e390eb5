//! Runs the current test again in a process of its own, to give it another environment.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{env, thread};

const SCRATCH: &str = "ETALON_TEST_SCRATCH";

pub(crate) fn this_test() -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub(crate) fn expect_pass(child: Child) {
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(text.contains("ok. 1 passed"), "{text}");
}

/// In the child, gives a scratch folder that is `DOCKER_CONFIG` and is on `PATH`. In the parent,
/// runs the child and gives `None`. `{}` in a variable's value stands for that folder.
pub(crate) fn isolated(variables: &[(&str, &str)]) -> Option<PathBuf> {
    if let Some(scratch) = env::var_os(SCRATCH) {
        return Some(scratch.into());
    }
    let folder = tempfile::tempdir().unwrap();
    let scratch = folder.path().to_str().unwrap();
    let mut command = this_test();
    command.env(SCRATCH, scratch).env("DOCKER_CONFIG", scratch);
    command.env("PATH", format!("{scratch}:{}", env::var("PATH").unwrap()));
    for (name, value) in variables {
        command.env(name, value.replace("{}", scratch));
    }
    expect_pass(command.spawn().unwrap());
    None
}
