//! Runs a program of the host's to its end, unless the user interrupts.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use etalon_model::one_line;

use crate::{Failure, Interrupt, IoContext, Result};

/// Gives its exit code, or -1 after a signal. Its output goes to `stdout`, or else to `log` too.
pub fn run(
    command: &mut Command,
    stdin: Stdio,
    stdout: Option<&Path>,
    log: &Path,
    interrupt: &Interrupt,
) -> Result<i64> {
    let connect = || -> io::Result<()> {
        let errors = File::create(log)?;
        let output = stdout.map_or_else(|| errors.try_clone(), File::create)?;
        command.stdin(stdin).stdout(output).stderr(errors);
        Ok(())
    };
    connect().writing(log)?;
    let program = command.get_program().display().to_string();
    let lost = |error| cannot_run(&program, "it", &error);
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

/// `package` is what to install, if the program is missing.
pub fn cannot_run(program: &str, package: &str, error: &io::Error) -> Failure {
    Failure::environment(match error.kind() {
        ErrorKind::NotFound => {
            format!("this needs `{program}`, which is not on the PATH; install {package}")
        }
        _ => format!("cannot run `{program}`: {error}"),
    })
}

/// The last lines of a log, each after a line break and indented, and safe to print.
pub fn log_tail(log: &Path) -> String {
    let mut bytes = Vec::new();
    let read = File::open(log).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(4000)))?;
        file.read_to_end(&mut bytes)
    });
    if let Err(error) = read {
        return format!("\n    (the log cannot be read: {error})");
    }
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<&str> = text.trim_end().lines().collect();
    let tail = lines[lines.len().saturating_sub(15)..].iter();
    tail.map(|line| format!("\n    {}", one_line(line)))
        .collect()
}
