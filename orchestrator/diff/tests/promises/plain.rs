//! Files that are neither Wasm nor ELF.

use crate::support::{compare, wasm};

#[test]
fn text_is_compared_by_line() {
    compare(b"one\ntwo\nthree\n", b"one\n2\nthree\n")
        .concludes("The text differs from line 2")
        .says("- two\n  + 2\n")
        .comparable(false);
}

#[test]
fn line_endings_are_made_visible() {
    compare(b"one\n", b"one\r\n").says(r"+ one\r");
    compare(b"one\n", b"one").says("+ one (no newline)");
}

#[test]
fn date_in_text_is_recognised() {
    compare(b"# made 2025-03-07\n", b"# made 2025-03-08\n").suspects(&["date"]);
}

#[test]
fn other_bytes_are_compared_by_offset() {
    compare(b"\0\x01\x02", b"\0\x01\xff").concludes("The bytes differ from offset 2 (0x2)");
}

#[test]
fn file_that_is_the_start_of_the_other_is_reported_as_such() {
    compare(b"", b"abc").concludes("A ends after 0 bytes, and B goes on for 3 more");
}

#[test]
fn text_in_place_of_a_module_is_shown() {
    compare(&wasm("(module)"), b"404 Not Found\n")
        .concludes("Different kinds of file: A is a Wasm module, B is text")
        .says("404 Not Found");
}
