use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

/// Runs those that the command line names, or else all.
pub(crate) fn run_chosen(all: &[(&str, fn())]) {
    let chosen: Vec<_> = env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    for word in &chosen {
        assert!(
            all.iter().any(|(name, _)| name == word),
            "no benchmark named {word}"
        );
    }
    for (name, measure) in all {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            measure();
        }
    }
}

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .canonicalize()
        .unwrap()
}

pub(crate) fn etalon(words: &str) -> Command {
    let binary = env::var_os("ETALON").unwrap_or(env!("CARGO_BIN_EXE_etalon").into());
    let mut command = Command::new(binary);
    command
        .args(words.split_whitespace())
        .current_dir(repository());
    command
}

pub(crate) fn shell(folder: &Path, line: &str) -> Usage {
    Usage::of(Command::new("sh").args(["-ec", line]).current_dir(folder))
}

/// What a command that succeeded took and printed.
pub(crate) struct Usage {
    pub(crate) seconds: f64,
    /// Its own peak, without its children's.
    pub(crate) megabytes: f64,
    pub(crate) stdout: String,
}

impl Usage {
    pub(crate) fn of(command: &mut Command) -> Self {
        let mut errors = tempfile::tempfile().unwrap();
        let began = Instant::now();
        let child = command
            .stdout(Stdio::piped())
            .stderr(errors.try_clone().unwrap())
            .spawn()
            .unwrap();
        let process = child.id();
        let watcher = thread::spawn(move || {
            let readings = std::iter::from_fn(|| {
                thread::sleep(Duration::from_millis(10));
                peak_megabytes(process)
            });
            readings.fold(0.0, f64::max)
        });
        let output = child.wait_with_output().unwrap();
        let seconds = began.elapsed().as_secs_f64();
        let mut said = String::new();
        errors
            .rewind()
            .and_then(|()| errors.read_to_string(&mut said))
            .unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        assert!(
            output.status.success(),
            "{command:?} failed:\n{stdout}\n{said}"
        );
        Self {
            seconds,
            megabytes: watcher.join().unwrap(),
            stdout,
        }
    }

    pub(crate) fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// `None` once it has ended.
pub(crate) fn peak_megabytes(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kibibytes.parse::<f64>().ok()? * 1024.0 / 1e6)
}

/// Of eleven tries.
pub(crate) fn median_seconds(measure: impl FnMut() -> f64) -> f64 {
    etalon_stats::median(std::iter::repeat_with(measure).take(11)).unwrap()
}

pub(crate) fn report(what: &str, value: f64, unit: &str, most: Option<f64>) {
    let judgement = most.map(|most| {
        format!(
            "at most {most:.2}: {}",
            if value <= most { "met" } else { "MISSED" }
        )
    });
    println!(
        "{what:56} {value:9.3} {unit:3} {}",
        judgement.unwrap_or_default()
    );
}
