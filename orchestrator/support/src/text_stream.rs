//! Opens a file of results, which may be large, as a stream of UTF-8 text.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Failure, IoContext, Result};

const MAX_FILE_BYTES: u64 = 4 << 30;
const TOO_LARGE: &str = "it is over the limit of 4 GiB; split it by benchmark";
const BUFFER_BYTES: usize = 1 << 16;

/// UTF-8 with no byte-order mark. Its first buffer is full, so that a reader can tell the format.
pub type Text = Box<dyn BufRead>;

/// Opens a file of results, or standard input for `-`.
pub fn open_text(path: &Path) -> Result<Text> {
    let refuse = |why| Err(Failure::input(why).about(path.display()));
    let source: Box<dyn Read> = match fs::metadata(path) {
        _ if path == Path::new("-") => Box::new(io::stdin()),
        Ok(file) if file.is_dir() => return refuse("it is a folder; name a file of results"),
        Ok(file) if file.len() > MAX_FILE_BYTES => {
            return refuse(TOO_LARGE);
        }
        _ => Box::new(File::open(path).reading(path)?),
    };
    let mut decoder = DecodeReaderBytesBuilder::new()
        .strip_bom(true)
        .utf8_passthru(true)
        .build(Limited(source.take(MAX_FILE_BYTES + 1)));
    let mut start = Vec::new();
    decoder
        .by_ref()
        .take(BUFFER_BYTES as u64)
        .read_to_end(&mut start)
        .reading(path)?;
    let has_bare_returns = start.contains(&b'\r') && !start.contains(&b'\n');
    let text = Cursor::new(start).chain(BufReader::with_capacity(BUFFER_BYTES, decoder));
    Ok(if has_bare_returns {
        Box::new(BufReader::with_capacity(BUFFER_BYTES, ReturnsAsFeeds(text)))
    } else {
        Box::new(text)
    })
}

/// Whether the start of a JSON text has this as a key, rather than as a value.
pub fn has_key(start: &[u8], key: &str) -> bool {
    let quoted = format!("\"{key}\"");
    let rests = (0..start.len()).filter_map(|at| start[at..].strip_prefix(quoted.as_bytes()));
    rests
        .map(<[u8]>::trim_ascii_start)
        .any(|rest| rest.starts_with(b":"))
}

/// A pipe has no size to check beforehand.
struct Limited<R>(io::Take<R>);

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.limit() {
            0 => Err(io::Error::other(TOO_LARGE)),
            _ => self.0.read(buffer),
        }
    }
}

struct ReturnsAsFeeds<R>(R);

impl<R: Read> Read for ReturnsAsFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        buffer[..count]
            .iter_mut()
            .filter(|byte| **byte == b'\r')
            .for_each(|byte| *byte = b'\n');
        Ok(count)
    }
}
