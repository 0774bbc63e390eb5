//! Refuses YAML that would take long to read, or much memory, before any of it is loaded.

use std::collections::HashMap;
use std::path::Path;

use etalon_support::text::MAX_BYTES;
use etalon_support::{Failure, Result};

use super::ffi::{Kind, Parser};

/// The parser's time for each token grows with the depth.
const MAX_DEPTH: usize = 32;
const MAX_VALUES: u64 = 100_000;
/// The parser compares each of these directives with all earlier ones, before it gives any event.
const MAX_TAG_DIRECTIVES: usize = 100;

/// An amount of YAML, in which an alias counts as a copy of what it refers to.
#[derive(Clone, Copy, Default)]
struct Size {
    values: u64,
    bytes: u64,
}

/// Leaves syntax errors to the caller's parse, which stops at the same place.
pub(super) fn check(path: &Path, text: &str) -> Result<()> {
    let refuse =
        |line: u64, why: String| Err(Failure::input(format!("{}:{line}: {why}", path.display())));
    if text.matches("%TAG").count() > MAX_TAG_DIRECTIVES {
        let why = format!("over {MAX_TAG_DIRECTIVES} %TAG directives, the limit; remove them");
        return refuse(1, why);
    }
    let mut total = Size::default();
    // Each list or map that has not ended, with its anchor and the total before it.
    let mut open: Vec<(Vec<u8>, Size)> = Vec::new();
    let mut anchored = HashMap::<Vec<u8>, Size>::new();
    for event in Parser::new(text) {
        let single = Size {
            values: 1,
            bytes: event.bytes,
        };
        let added = match event.kind {
            Kind::Boundary => single,
            Kind::Scalar => {
                anchored.insert(event.anchor, single);
                single
            }
            Kind::Open if open.len() == MAX_DEPTH => {
                let why = format!(
                    "lists and maps nest over {MAX_DEPTH} deep, the limit; check the brackets and the indentation"
                );
                return refuse(event.line, why);
            }
            Kind::Open => {
                open.push((event.anchor, total));
                single
            }
            Kind::Close => {
                anchored.extend(open.pop().map(|(anchor, before)| {
                    let size = Size {
                        values: total.values - before.values,
                        bytes: total.bytes - before.bytes,
                    };
                    (anchor, size)
                }));
                continue;
            }
            Kind::Alias if open.iter().any(|(anchor, _)| *anchor == event.anchor) => {
                let why = "this alias is inside what it refers to; write the value out";
                return refuse(event.line, why.into());
            }
            Kind::Alias => anchored.get(&event.anchor).copied().unwrap_or(single),
        };
        total.values += added.values;
        total.bytes += added.bytes;
        if total.values > MAX_VALUES || total.bytes > MAX_BYTES {
            let why = format!(
                "with its aliases written out, the file is over the limit of {MAX_VALUES} values or {} MiB; repeat less",
                MAX_BYTES >> 20
            );
            return refuse(event.line, why);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> Option<String> {
        let refused = check(Path::new("a.yaml"), text).err();
        refused.map(|failure| failure.message)
    }

    #[test]
    fn every_kind_of_nesting_is_refused_past_the_limit() {
        let indented: String = (0..40).map(|depth| " ".repeat(depth) + "a:\n").collect();
        for (text, line) in [
            ("[".repeat(200_000), 1),
            ("{a: ".repeat(200_000), 1),
            ("[\n".repeat(200_000), 33),
            ("- ".repeat(200_000), 1),
            ("? ".repeat(200_000), 1),
            (format!("a: 1\n---\n{}", "[".repeat(200_000)), 3),
            (indented, 33),
        ] {
            let message = refusal(&text).unwrap();
            let wanted = format!("a.yaml:{line}: lists and maps nest over 32 deep");
            assert!(message.starts_with(&wanted), "{message}");
        }
        assert_eq!(refusal(&("[".repeat(32) + &"]".repeat(32))), None);
    }

    #[test]
    fn an_alias_counts_as_what_it_refers_to() {
        let doubling = (0..60).map(|n| format!("- &a{} [*a{n}, *a{n}]\n", n + 1));
        let long = "x".repeat(1 << 20);
        for text in [
            format!("- &a0 x\n{}", doubling.collect::<String>()),
            format!("- &a {long}\n{}", "- *a\n".repeat(4)),
            format!("%TAG !a! {long}\n---\n{}", "- !a!b c\n".repeat(5)),
        ] {
            assert!(refusal(&text).unwrap().contains("aliases written out"));
        }
        assert!(refusal("&a [*a]").unwrap().contains("inside what"));
        assert!(refusal(&"%TAG !a! b\n".repeat(101)).is_some());
    }

    #[test]
    fn ordinary_aliases_and_brackets_in_text_are_accepted() {
        let brackets = "[".repeat(100);
        let text = format!("a: &x [1, 2]\nb: *x\nc: '{brackets}' # {brackets}\nd: |\n  {brackets}");
        assert_eq!(refusal(&text), None);
    }
}
