//! Copies what a job prints to a file, up to a limit. The job never holds the file itself.

use std::fs::File;
use std::io::{self, PipeWriter, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use etalon_support::{IoContext, Result};

/// How long to wait for the last bytes in the pipe, once the job's processes have ended.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Capture {
    pub(super) path: PathBuf,
    limit_mib: u32,
    /// How many bytes were copied, once the copying has ended.
    ended: Receiver<io::Result<u64>>,
    is_over_limit: Result<bool>,
}

impl Capture {
    /// Gives the pipe for the job to write to. It is closed at the first byte past the limit.
    pub(super) fn start(path: &Path, limit_mib: u32) -> Result<(Self, PipeWriter)> {
        let mut file = File::create(path).writing(path)?;
        let (reader, writer) = io::pipe().writing(path)?;
        let mut limited = reader.take((u64::from(limit_mib) << 20) + 1);
        let (sender, ended) = mpsc::channel();
        std::thread::spawn(move || sender.send(io::copy(&mut limited, &mut file)));
        let capture = Self {
            path: path.to_owned(),
            limit_mib,
            ended,
            is_over_limit: Ok(false),
        };
        Ok((capture, writer))
    }

    /// Whether the job has passed the limit so far.
    pub(super) fn is_over_limit(&mut self) -> Result<bool> {
        self.wait(Duration::ZERO)
    }

    /// Whether it passed the limit, once all that it printed is in the file.
    pub(super) fn finish(&mut self) -> Result<bool> {
        self.wait(DRAIN_TIMEOUT)
    }

    fn wait(&mut self, timeout: Duration) -> Result<bool> {
        if let Ok(copied) = self.ended.recv_timeout(timeout) {
            let limit = u64::from(self.limit_mib) << 20;
            self.is_over_limit = copied.writing(&self.path).map(|bytes| bytes > limit);
        }
        self.is_over_limit.clone()
    }
}
