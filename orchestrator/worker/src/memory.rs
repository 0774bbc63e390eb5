use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// The process's peak resident memory, which can be reset for each phase; see proc(5).
pub(crate) struct PeakMemory {
    clear_refs: File,
    status: File,
    buffer: Vec<u8>,
}

impl PeakMemory {
    pub(crate) fn open() -> io::Result<Self> {
        let meter = Self {
            clear_refs: File::options().write(true).open("/proc/self/clear_refs")?,
            status: File::open("/proc/self/status")?,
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
        let mut lines = self.buffer[..length].split(|&byte| byte == b'\n');
        let value = lines.find_map(|line| line.strip_prefix(b"VmHWM:"))?;
        let kibibytes = str::from_utf8(value).ok()?.trim().strip_suffix(" kB")?;
        kibibytes.parse::<u64>().ok()?.checked_mul(1024)
    }
}
