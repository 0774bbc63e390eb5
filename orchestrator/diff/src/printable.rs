//! Makes bytes from a file safe and short enough for a terminal.

use std::fmt::{self, Write};
use std::path::Path;

use crate::bytes::common_prefix;

/// The columns of one screen.
pub(crate) const WIDTH: usize = 100;
/// No name or value is worth more bytes than this.
const LONGEST: usize = 1000;

/// Escapes all but visible ASCII, letters and digits, which rules out terminal escapes and
/// direction overrides.
fn escape(bytes: &[u8]) -> String {
    let mut escaped = String::new();
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            if c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric() {
                escaped.push(c);
            } else {
                escaped.extend(c.escape_default());
            }
        }
        escaped.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    escaped
}

pub(crate) fn bytes(bytes: &[u8]) -> String {
    clip(&escape(&bytes[..bytes.len().min(4 * LONGEST)]), LONGEST)
}

pub(crate) fn text(text: &str) -> String {
    bytes(text.as_bytes())
}

pub(crate) fn path(path: &Path) -> String {
    escape(path.as_os_str().as_encoded_bytes())
}

pub(crate) fn clip(text: &str, width: usize) -> String {
    if text.chars().nth(width).is_none() {
        return text.into();
    }
    text.chars()
        .take(width.saturating_sub(3))
        .chain("...".chars())
        .collect()
}

pub(crate) fn clip_start(text: &str, width: usize) -> String {
    match text.chars().count().saturating_sub(width) {
        0 => text.into(),
        excess => "...".chars().chain(text.chars().skip(excess + 3)).collect(),
    }
}

/// Clips two values to `width` such that their first difference stays in view.
pub(crate) fn contrast(a: &[u8], b: &[u8], width: usize) -> (String, String) {
    let common = common_prefix(a, b);
    let start = common.saturating_sub(4 * width);
    let lead = escape(&a[start..common]);
    let [a, b] = [a, b].map(|value| bytes(&value[start..]));
    let fits = a.chars().count().max(b.chars().count()) <= width;
    let skipped = if fits {
        0
    } else {
        lead.chars().count().saturating_sub(width / 2)
    };
    let show = |value: String| match skipped {
        0 => clip(&value, width),
        _ => {
            let rest: String = value.chars().skip(skipped).collect();
            clip(&format!("...{rest}"), width)
        }
    };
    (show(a), show(b))
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A Rust or C++ symbol as its source spells it, without Rust's hashes; any other as it is.
pub fn demangle(symbol: &str) -> String {
    let mut name = Bounded(String::new());
    // An error means that the name was cut at the bound, or is not mangled after all.
    let outcome = if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        write!(name, "{rust:#}")
    } else if symbol.starts_with("_Z")
        && let Ok(cpp) = cpp_demangle::Symbol::new(symbol)
    {
        cpp.structured_demangle(&mut name, &Default::default())
    } else {
        Err(fmt::Error)
    };
    if outcome.is_ok() || name.0.len() >= LONGEST {
        name.0
    } else {
        symbol.into()
    }
}

/// Back-references let a short symbol expand exponentially.
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() >= LONGEST {
            return Err(fmt::Error);
        }
        self.0.write_str(text)
    }
}
