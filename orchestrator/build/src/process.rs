//! Runs a program of the host's to its end, unless the user interrupts.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use etalon_workspace::{Failure, Interrupt, IoContext, Result};

/// Gives its exit code, or -1 after a signal. Its output goes to `stdout`, or else to `log` too.
pub(crate) fn run(
    command: &mut Command,
    stdout: Option<&Path>,
    log: &Path,
    interrupt: &Interrupt,
) -> Result<i64> {
    let mut connect = || -> io::Result<()> {
        let errors = File::create(log)?;
        let output = stdout.map_or_else(|| errors.try_clone(), File::create)?;
        command.stdin(Stdio::null()).stdout(output).stderr(errors);
        Ok(())
    };
    connect().writing(log)?;
    let program = command.get_program().display().to_string();
    let lost = |error: io::Error| match error.kind() {
        ErrorKind::NotFound => Failure::environment(format!(
            "this needs `{program}`, which is not on the PATH; install it"
        )),
        _ => Failure::environment(format!("cannot run `{program}`: {error}")),
    };
    let mut child = command.spawn().map_err(lost)?;
    let mut pause = Duration::from_micros(500);
    loop {
        let ended = child.try_wait().map_err(lost)?;
        if let Err(interrupted) = interrupt.check() {
            let _ = child.kill().and_then(|()| child.wait());
            return Err(interrupted);
        }
        if let Some(status) = ended {
            return Ok(status.code().map_or(-1, i64::from));
        }
        thread::sleep(pause);
        pause = (pause * 3 / 2).min(Interrupt::POLL);
    }
}
