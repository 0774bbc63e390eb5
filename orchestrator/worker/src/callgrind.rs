//! Counts instructions by having Callgrind, which runs this process, watch one region at a time.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use crate::ffi::processor::valgrind_request;

// From the list of requests in Valgrind's `callgrind.h`.
const TOOL: usize = (b'C' as usize) << 24 | (b'T' as usize) << 16;
const DUMP: usize = TOOL;
const START: usize = TOOL + 4;
const STOP: usize = TOOL + 5;

pub(crate) struct Callgrind {
    /// Callgrind adds each dump's number to this path.
    output: PathBuf,
    dumps: u32,
    keeps_dumps: bool,
}

impl Callgrind {
    pub(crate) fn new(output: PathBuf, keeps_dumps: bool) -> Self {
        Self {
            output,
            dumps: 0,
            keeps_dumps,
        }
    }

    pub(crate) fn start(&self) {
        valgrind_request(START);
    }

    pub(crate) fn stop(&mut self) {
        valgrind_request(DUMP);
        valgrind_request(STOP);
        self.dumps += 1;
    }

    /// The instructions that all threads executed in the last region.
    pub(crate) fn take_count(&self) -> Option<u64> {
        let path = self.output.with_added_extension(self.dumps.to_string());
        let lines = BufReader::new(File::open(&path).ok()?).split(b'\n');
        if !self.keeps_dumps {
            let _ = fs::remove_file(path);
        }
        let total = |line: Vec<u8>| {
            str::from_utf8(line.strip_prefix(b"totals:")?)
                .ok()?
                .trim()
                .parse()
                .ok()
        };
        lines.map_while(Result::ok).find_map(total)
    }
}
