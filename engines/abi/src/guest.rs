//! The files and environment that a guest runs with.

use std::fs::File;
use std::path::{Path, PathBuf};

use crate::{Context, Result};

const SMALL_WORKLOAD: &str = "WASM_BENCH_USE_SMALL_WORKLOAD";

/// Everything that one instance may touch, freshly opened.
#[derive(Debug)]
pub struct Guest<'a> {
    /// To be preopened as `.`.
    pub working_dir: &'a Path,
    pub stdout: File,
    pub stderr: File,
    /// Without a file, the guest's input is empty.
    pub stdin: Option<File>,
    pub environment: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub(crate) struct GuestPaths {
    pub(crate) working_dir: PathBuf,
    pub(crate) stdout: PathBuf,
    pub(crate) stderr: PathBuf,
    pub(crate) stdin: Option<PathBuf>,
}

impl GuestPaths {
    /// Empties the output files, so that they hold one execution's output.
    pub(crate) fn open(&self) -> Result<Guest<'_>> {
        let small_workload = std::env::var_os(SMALL_WORKLOAD)
            .map(|value| (SMALL_WORKLOAD, value.to_string_lossy().into_owned()));
        Ok(Guest {
            working_dir: &self.working_dir,
            stdout: create(&self.stdout)?,
            stderr: create(&self.stderr)?,
            stdin: self.stdin.as_deref().map(open).transpose()?,
            environment: small_workload.into_iter().collect(),
        })
    }
}

fn create(path: &Path) -> Result<File> {
    File::create(path).context(format_args!(
        "cannot create {} for the guest's output",
        path.display()
    ))
}

fn open(path: &Path) -> Result<File> {
    File::open(path).context(format_args!(
        "cannot open {} as the guest's input",
        path.display()
    ))
}
