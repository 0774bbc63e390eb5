//! Runs a program of the host's to its end, unless the user interrupts.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{Child, Command};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, WaitId, WaitIdOptions, WaitIdStatus, waitid};

use crate::{Failure, Interrupt, Result, Transcript, disk, one_line, process_tree};

const TAIL_BYTES: usize = 4000;

pub struct Finished {
    /// Its exit code, or -1 after a signal.
    pub code: i64,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Finished {
    /// Its standard output, without the line end.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).trim().to_owned()
    }

    /// The end of its standard error, as indented lines to put after a message.
    pub fn complaint(&self) -> String {
        last_lines(&self.stderr[self.stderr.len().saturating_sub(TAIL_BYTES)..])
    }
}

/// Fails if the program says that a disk is full, so that no caller takes that for its answer. An
/// interruption ends the program and all that it has started.
pub fn run(command: &mut Command, input: &[u8], interrupt: &Interrupt) -> Result<Finished> {
    run_watched(command, input, interrupt, &|_| {})
}

/// Like [`run`], and hands the latest line of standard error to `on_line` meanwhile.
pub fn run_watched(
    command: &mut Command,
    input: &[u8],
    interrupt: &Interrupt,
    on_line: &dyn Fn(&str),
) -> Result<Finished> {
    let program = command.get_program().display().to_string();
    interrupt.check()?;
    let finished = interrupt.deferring(|| {
        capture(command, input, interrupt, on_line)
            .map_err(|error| cannot_run(&program, "it", &error))
    })?;
    if finished.code != 0 && disk::is_reported_full(&String::from_utf8_lossy(&finished.stderr)) {
        return Err(Failure::environment(format!(
            "a disk is full, so `{program}` failed; free some space, with `etalon clean` for one{}",
            finished.complaint()
        )));
    }
    Ok(finished)
}

fn capture(
    command: &mut Command,
    input: &[u8],
    interrupt: &Interrupt,
    on_line: &dyn Fn(&str),
) -> io::Result<Finished> {
    let mut stdin = memory_file()?;
    stdin.write_all(input)?;
    stdin.rewind()?;
    let mut stdout = memory_file()?;
    let stderr = memory_file()?;
    let mut child = command
        .stdin(stdin)
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .spawn()?;
    let mut transcript = Transcript::default();
    let mut words = Vec::new();
    let mut seen = 0;
    let mut follow = || {
        // It reads only what is there now, so a program that never stops printing can be interrupted.
        let length = stderr.metadata().map_or(seen, |file| file.len());
        let mut news = vec![0; length.saturating_sub(seen) as usize];
        if stderr.read_exact_at(&mut news, seen).is_ok() {
            seen = length;
            words.extend(transcript.push(&news, on_line));
        }
    };
    let watch = || {
        follow();
        interrupt.check().is_err()
    };
    if wait(&child, watch)?.is_none() {
        process_tree::end(Pid::from_child(&child));
        child.kill()?;
    }
    let status = child.wait()?;
    follow();
    words.extend(transcript.finish());
    let mut printed = Vec::new();
    stdout.rewind()?;
    stdout.read_to_end(&mut printed)?;
    Ok(Finished {
        code: status.code().map_or(-1, i64::from),
        stdout: printed,
        stderr: words,
    })
}

/// Waits for a child to end, or gives `None` once `should_stop`. The child is not reaped, so its id
/// cannot pass to another process until the caller calls [`Child::wait`].
pub fn wait(
    child: &Child,
    mut should_stop: impl FnMut() -> bool,
) -> io::Result<Option<WaitIdStatus>> {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    let mut pause = Duration::from_micros(100);
    loop {
        let status = waitid(WaitId::Pid(Pid::from_child(child)), options)?;
        if status.is_some() || should_stop() {
            return Ok(status);
        }
        thread::sleep(pause);
        pause = (pause * 3 / 2).min(Interrupt::POLL);
    }
}

/// A file on a full disk would lose the program's words, and a pipe would stay open for as long as
/// any daemon that the program started.
#[cfg(target_os = "linux")]
fn memory_file() -> io::Result<File> {
    Ok(rustix::fs::memfd_create("stream", rustix::fs::MemfdFlags::CLOEXEC)?.into())
}

#[cfg(not(target_os = "linux"))]
fn memory_file() -> io::Result<File> {
    tempfile::tempfile()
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
        let start = file.metadata()?.len().saturating_sub(TAIL_BYTES as u64);
        file.seek(SeekFrom::Start(start))?;
        file.read_to_end(&mut bytes)
    });
    if let Err(error) = read {
        return format!("\n    (the log cannot be read: {error})");
    }
    if bytes.trim_ascii().is_empty() {
        return "\n    (the log is empty)".into();
    }
    last_lines(&bytes)
}

fn last_lines(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let lines: Vec<&str> = text.trim_end().lines().collect();
    let tail = lines[lines.len().saturating_sub(15)..].iter();
    tail.map(|line| format!("\n    {}", one_line(line)))
        .collect()
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn a_progress_bar_is_shown_while_the_program_runs_and_is_left_out_of_its_words() {
        let folder = tempfile::tempdir().unwrap();
        let seen = RefCell::new(Vec::new());
        let script = r"printf 'one\r\n1/2\r' >&2; until [ -e seen ]; do sleep 0.01; done; printf '\033[Ktwo\n2/2\r' >&2";
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(folder.path());
        let on_line = |line: &str| {
            seen.borrow_mut().push(line.to_owned());
            File::create(folder.path().join("seen")).unwrap();
        };
        let finished = run_watched(&mut command, &[], &Interrupt::default(), &on_line).unwrap();
        assert_eq!(seen.borrow()[0], "1/2");
        assert_eq!(finished.stderr, b"one\r\ntwo\n");
    }
}
