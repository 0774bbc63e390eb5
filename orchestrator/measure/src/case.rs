//! What is measured: files on disk, each with the digest that it must still have.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use etalon_model::{BenchmarkIdentity, Digest, EngineIdentity, HashingWriter};
use etalon_workspace::{Failure, IoContext, Result};

pub struct Engine {
    pub identity: EngineIdentity,
    pub library: PathBuf,
}

pub struct Benchmark {
    pub identity: BenchmarkIdentity,
    pub module: PathBuf,
    pub working_dir: PathBuf,
    /// Where to look for files of expected output, in order.
    pub expected_in: Vec<PathBuf>,
    pub stdout_sha256: Option<Digest>,
    pub small_stdout_sha256: Option<Digest>,
}

impl Benchmark {
    /// The folder that its guest runs in. A built benchmark gets a copy at `spare`, since a guest
    /// may write there and the cache must stay as it was built.
    pub(crate) fn stage(&self, spare: &Path) -> Result<PathBuf> {
        if self.identity.files.is_empty() {
            return Ok(self.working_dir.clone());
        }
        for (name, expected) in &self.identity.files {
            let (original, copy) = (self.working_dir.join(name), spare.join(name));
            let mut source = File::open(&original).reading(&original)?;
            let mut write = || -> io::Result<Digest> {
                fs::create_dir_all(copy.parent().unwrap_or(spare))?;
                let mut writer = HashingWriter::new(File::create(&copy)?);
                io::copy(&mut source, &mut writer)?;
                Ok(writer.finish().0)
            };
            if write().writing(&copy)? != *expected {
                return Err(Failure::check(format!(
                    "{} changed after it was checked; run again",
                    original.display()
                )));
            }
        }
        Ok(spare.to_owned())
    }
}
