//! Reads an array of rows, one row at a time. Several arrays, or bare rows, may follow each other.

use std::io::Read;
use std::path::Path;

use etalon_support::json_lines::json_cause;
use etalon_support::{Failure, IoContext, Result, Text};

use super::row::{LONGEST_ROW, Row, Visit};

const CHUNK: u64 = 1 << 18;

pub(super) fn read(path: &Path, mut text: Text, visit: Visit) -> Result<Option<u64>> {
    let lines = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte == b'\n').count() as u64;
    let mut buffer = Vec::new();
    let mut first_line = 1;
    let mut is_open = false;
    loop {
        let is_last = text
            .by_ref()
            .take(CHUNK)
            .read_to_end(&mut buffer)
            .reading(path)?
            == 0;
        let mut at = 0;
        let refuse =
            |line: u64, why: &str| Failure::input(format!("{}:{line}: {why}", path.display()));
        while let Some(&byte) = buffer.get(at) {
            if byte.is_ascii_whitespace() || b"[,]".contains(&byte) {
                is_open = (is_open || byte == b'[') && byte != b']';
                at += 1;
                continue;
            }
            let mut rows = serde_json::Deserializer::from_slice(&buffer[at..]).into_iter::<Row>();
            match rows.next() {
                Some(Ok(row)) => visit(&row)?,
                // The parser takes a number that ends with the buffer for a whole one, and may then refuse it.
                Some(Err(error))
                    if !error.is_eof() && (is_last || buffer[at..].contains(&b'}')) =>
                {
                    let line = first_line + lines(&buffer[..at]) + error.line() as u64 - 1;
                    let cause = json_cause(&error);
                    let why = format!(
                        "this is no row of Sightglass's results ({cause}); mend it, or remove it"
                    );
                    return Err(refuse(line, &why));
                }
                _ => break,
            }
            at += rows.byte_offset();
        }
        first_line += lines(&buffer[..at]);
        buffer.drain(..at);
        if is_last {
            return Ok((is_open || !buffer.is_empty())
                .then(|| first_line + lines(buffer.trim_ascii_end())));
        }
        if buffer.len() > LONGEST_ROW {
            return Err(refuse(
                first_line,
                "the row is over the limit of 1 MiB, so these are not Sightglass's results",
            ));
        }
    }
}
