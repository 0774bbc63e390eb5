use std::fmt::Display;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;

/// A process's peak resident memory, which can be reset for each phase; see proc(5).
pub(crate) struct PeakMemory {
    clear_refs: File,
    status: File,
    buffer: Vec<u8>,
}

impl PeakMemory {
    /// `process` is its name under `/proc`.
    pub(crate) fn open(process: impl Display) -> io::Result<Self> {
        let clear_refs = format!("/proc/{process}/clear_refs");
        let meter = Self {
            clear_refs: File::options().write(true).open(clear_refs)?,
            status: File::open(format!("/proc/{process}/status"))?,
            buffer: vec![1; 8192],
        };
        meter.reset()?;
        Ok(meter)
    }

    pub(crate) fn reset(&self) -> io::Result<()> {
        self.clear_refs.write_all_at(b"5", 0)
    }

    pub(crate) fn bytes(&mut self) -> Option<u64> {
        let length = self.status.read_at(&mut self.buffer, 0).ok()?;
        peak(&self.buffer[..length])
    }

    pub(crate) fn bytes_of(process: impl Display) -> Option<u64> {
        peak(&fs::read(format!("/proc/{process}/status")).ok()?)
    }
}

fn peak(status: &[u8]) -> Option<u64> {
    let mut lines = status.split(|&byte| byte == b'\n');
    let value = lines.find_map(|line| line.strip_prefix(b"VmHWM:"))?;
    let kibibytes = str::from_utf8(value).ok()?.trim().strip_suffix(" kB")?;
    kibibytes.parse::<u64>().ok()?.checked_mul(1024)
}
