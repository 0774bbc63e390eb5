//! The command that starts a worker: alone, under Callgrind, or under the user's own tool.

use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use etalon_support::Failure;

use crate::config::WorkerConfig;

/// Callgrind adds each dump's number to this path.
pub(crate) fn dumps(log: &Path) -> PathBuf {
    log.with_extension("callgrind")
}

/// The words that come before the worker's own.
fn wrapper(config: WorkerConfig, log: &Path) -> Vec<String> {
    if let Some(words) = config.probing.and_then(|probing| probing.method.tool()) {
        return words.to_vec();
    }
    if !config.settings.uses_callgrind() {
        return Vec::new();
    }
    let mut words = vec![
        "valgrind",
        "--tool=callgrind",
        "--quiet",
        "--command-line-only=yes",
        "--vgdb=no",
        "--instr-atstart=no",
        "--dump-line=no",
        // Engines write the code that they run, and their threads wait for each other by spinning.
        "--smc-check=all-non-file",
        "--fair-sched=yes",
    ];
    if config.probing.is_some() {
        words.extend([
            "--dump-instr=yes",
            "--compress-strings=no",
            "--compress-pos=no",
            "--demangle=no",
        ]);
    }
    let output = dumps(log).display().to_string().replace('%', "%%");
    let words = words.into_iter().map(String::from);
    words
        .chain([format!("--callgrind-out-file={output}")])
        .collect()
}

pub(crate) fn command(config: WorkerConfig, log: &Path) -> Command {
    // These paths lead to the running binary even after an upgrade has replaced it.
    let words = wrapper(config, log);
    let mut command = Command::new(words.first().map_or("/proc/self/exe", String::as_str));
    match &words[..] {
        [] => command.arg0("etalon"),
        [_, rest @ ..] => command
            .args(rest)
            .arg(format!("/proc/{}/exe", std::process::id())),
    };
    // Rayon's idle threads spin, and Callgrind would count that. On one CPU it starts only one.
    if config.settings.uses_callgrind() && !matches!(config.settings.cpus.as_deref(), Some([_])) {
        command.env("RAYON_NUM_THREADS", "1");
    }
    command.arg("worker");
    command
}

pub(crate) fn failure(config: WorkerConfig, error: &io::Error) -> Failure {
    let tool = config
        .probing
        .and_then(|probing| probing.method.tool()?.first());
    Failure::environment(match tool {
        Some(tool) => {
            format!("--profiler: cannot run `{tool}`: {error}; install it, or give its path")
        }
        None if config.settings.uses_callgrind() && error.kind() == ErrorKind::NotFound => {
            "Callgrind needs `valgrind`, which is not on the PATH; install it".into()
        }
        None => format!(
            "cannot start a worker: {error}; check that /proc is mounted, and the process limit"
        ),
    })
}

/// How long another tool may take to write its files, once the worker has ended.
pub(crate) fn patience(config: WorkerConfig) -> Duration {
    match config.probing.and_then(|probing| probing.method.tool()) {
        Some(_) => {
            Duration::try_from_secs_f64(config.settings.timeout_seconds).unwrap_or(Duration::MAX)
        }
        None => Duration::ZERO,
    }
}
