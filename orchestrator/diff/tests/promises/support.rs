use std::fs;
use std::process::Command;

use etalon_diff::{Difference, Error, compare_files};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const RUST_NAME: &str = "_ZN6blake38portable8compress17h0123456789abcdefE";
pub(crate) const CPP_NAME: &str = "_ZN5image7Decoder4readEi";

/// A difference as text and as JSON.
pub(crate) struct Report {
    pub(crate) difference: Difference,
    pub(crate) text: String,
    pub(crate) json: Value,
}

impl Report {
    /// Every report of every test is held to one screen of harmless characters.
    #[track_caller]
    pub(crate) fn new(difference: Difference) -> Self {
        let text = difference.to_string();
        assert!(text.lines().count() <= 40, "too long:\n{text}");
        for line in text.split('\n') {
            assert!(line.chars().count() <= 100, "too wide:\n{text}");
            assert!(!line.contains(char::is_control), "{line:?}");
        }
        assert_eq!(text.lines().next(), Some(&*difference.summary()));
        Self {
            json: serde_json::to_value(&difference).unwrap(),
            difference,
            text,
        }
    }

    #[track_caller]
    pub(crate) fn says(&self, text: &str) -> &Self {
        assert!(self.text.contains(text), "no `{text}` in:\n{}", self.text);
        self
    }

    #[track_caller]
    pub(crate) fn omits(&self, text: &str) -> &Self {
        assert!(!self.text.contains(text), "`{text}` in:\n{}", self.text);
        self
    }

    #[track_caller]
    pub(crate) fn concludes(&self, summary: &str) -> &Self {
        assert_eq!(self.difference.summary(), summary, "\n{}", self.text);
        self
    }

    #[track_caller]
    pub(crate) fn comparable(&self, expected: bool) -> &Self {
        assert_eq!(self.difference.comparable(), expected, "\n{}", self.text);
        self
    }

    /// Asserts the kinds of all causes.
    #[track_caller]
    pub(crate) fn suspects(&self, kinds: &[&str]) -> &Self {
        let found = column(&self.json["causes"], "kind");
        assert_eq!(found, kinds, "\n{}", self.text);
        self
    }

    /// Asserts the names of all changes in `sections`, `functions` or `data`.
    #[track_caller]
    pub(crate) fn lists(&self, table: &str, names: &[&str]) -> &Self {
        let found = column(&self.json[table]["changes"], "name");
        assert_eq!(found, names, "\n{}", self.text);
        self
    }
}

fn column<'a>(rows: &'a Value, field: &str) -> Vec<&'a str> {
    let rows = rows.as_array().unwrap().iter();
    rows.map(|row| row[field].as_str().unwrap()).collect()
}

pub(crate) fn try_compare(a: &[u8], b: &[u8]) -> Result<Difference, Error> {
    let folder = TempDir::new().unwrap();
    let [a, b] = [("a", a), ("b", b)].map(|(name, bytes)| {
        let path = folder.path().join(name);
        fs::write(&path, bytes).unwrap();
        path
    });
    compare_files(&a, &b)
}

#[track_caller]
pub(crate) fn compare(a: &[u8], b: &[u8]) -> Report {
    Report::new(try_compare(a, b).unwrap())
}

#[track_caller]
pub(crate) fn wasm(text: &str) -> Vec<u8> {
    wat::parse_str(text).unwrap_or_else(|error| panic!("{error}"))
}

/// Compares two modules, given the text of their fields.
#[track_caller]
pub(crate) fn modules(a: &str, b: &str) -> Report {
    compare(
        &wasm(&format!("(module {a})")),
        &wasm(&format!("(module {b})")),
    )
}

/// Compares a module with itself after replacing `from` by `to`.
#[track_caller]
pub(crate) fn edited(fields: &str, from: &str, to: &str) -> Report {
    assert!(fields.contains(from));
    modules(fields, &fields.replace(from, to))
}

/// A shared library, built in a folder of its own.
#[track_caller]
pub(crate) fn library(source: &str, flags: &[&str]) -> Vec<u8> {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("lib.c"), source).unwrap();
    let output = Command::new("cc")
        .current_dir(&folder)
        .args(["-O1", "-shared", "-fPIC", "-Wl,--build-id"])
        .args(flags)
        .args(["lib.c", "-o", "lib.so"])
        .output()
        .expect("these tests need a C compiler named `cc`");
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{complaints}");
    fs::read(folder.path().join("lib.so")).unwrap()
}

/// Overwrites the first occurrence of `from`.
#[track_caller]
pub(crate) fn patched(bytes: &[u8], from: &[u8], to: &[u8]) -> Vec<u8> {
    let start = bytes.windows(from.len()).position(|part| part == from);
    let mut bytes = bytes.to_vec();
    bytes[start.unwrap()..][..from.len()].copy_from_slice(to);
    bytes
}
