//! Which submodules the build of a Cargo library could read.
//!
//! A runtime's test suites can be several times its own size. So a submodule is left out if it lies
//! among tests, and no manifest, build script, `include!` or link names it.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use toml::{Table, Value};

/// Cargo builds nothing from the first three for a library. The rest are customary.
const TEST_FOLDERS: [&str; 6] = ["benches", "examples", "tests", "fuzz", "test", "testsuite"];

fn is_among_tests(path: &Path) -> bool {
    path.iter()
        .any(|part| TEST_FOLDERS.iter().any(|folder| part == *folder))
}

/// How Rust source reads a file while it is compiled. The last is an option of macros such as `bindgen!`.
const READERS: [&str; 6] = [
    "include!",
    "include_bytes!",
    "include_dir!",
    "include_str!",
    "#[path",
    "path:",
];

/// The paths among tests that a build names, from the repository's top where that is known.
#[derive(Default)]
pub(super) struct NamedPaths(BTreeSet<PathBuf>);

impl NamedPaths {
    pub(super) fn scan(&mut self, file: &Path, text: &str) {
        if file.ends_with("Cargo.toml") {
            self.scan_manifest(
                file,
                &text.parse::<Table>().unwrap_or_default().into(),
                false,
            );
        } else if !is_among_tests(file) {
            self.scan_source(file, text);
        }
    }

    /// Cargo reads every member and path dependency of a workspace, whichever package it builds.
    fn scan_manifest(&mut self, file: &Path, value: &Value, is_path: bool) {
        match value {
            Value::String(path) if is_path => self.add(file, path),
            Value::Array(items) => {
                for item in items {
                    self.scan_manifest(file, item, is_path);
                }
            }
            Value::Table(table) => {
                for (key, value) in table {
                    self.scan_manifest(file, value, ["build", "members", "path"].contains(&&**key));
                }
            }
            _ => {}
        }
    }

    fn scan_source(&mut self, file: &Path, text: &str) {
        let is_build_script = file.ends_with("build.rs");
        // A macro's argument may be wrapped onto the next lines.
        let mut is_open = false;
        for line in text
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"))
        {
            let is_read = is_open || READERS.iter().any(|reader| line.contains(reader));
            is_open = is_read && line.ends_with(['(', '[', ',']);
            if is_build_script || is_read {
                for string in line.split('"').skip(1) {
                    self.add(file, string);
                }
            }
        }
    }

    pub(super) fn add(&mut self, file: &Path, written: &str) {
        let mut resolved = file.parent().unwrap_or(file).to_owned();
        for part in Path::new(written).components() {
            match part {
                Component::Normal(name) => resolved.push(name),
                Component::ParentDir => drop(resolved.pop()),
                _ => {}
            }
        }
        self.0.extend(is_among_tests(&resolved).then_some(resolved));
    }

    pub(super) fn may_need(&self, submodule: &Path) -> bool {
        // A string may be joined to any folder, so the submodule's last two names must do.
        let parts: Vec<_> = submodule.iter().collect();
        let tail = &parts[parts.len().saturating_sub(2)..];
        let every_sibling = submodule.with_file_name("*");
        let names_it = |path: &PathBuf| {
            let parts: Vec<_> = path.iter().collect();
            *path == every_sibling || parts.windows(tail.len()).any(|window| window == tail)
        };
        !is_among_tests(submodule) || self.0.iter().any(names_it)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_submodule_among_tests_is_needed_only_if_the_build_names_it() {
        let needs = |file: &str, text: &str| {
            let mut named = NamedPaths::default();
            named.scan(Path::new(file), text);
            assert!(named.may_need(Path::new("crates/wasi/spec")));
            named.may_need(Path::new("tests/suite"))
        };
        for (file, text) in [
            ("Cargo.toml", "members = [\n  'tests/*',\n]"),
            ("tests/Cargo.toml", r#"a = { path = "suite/a" }"#),
            ("core/build.rs", r#"read("../tests/suite/list")"#),
            (
                "core/src/lib.rs",
                "include_str!(\n\"../../tests/suite/a\"\n);",
            ),
            (
                "src/lib.rs",
                r#"include!(concat!(env!("DIR"), "/tests/suite/a"));"#,
            ),
        ] {
            assert!(needs(file, text), "{text}");
        }
        for (file, text) in [
            ("Cargo.toml", r#"suite = ["core/suite"]"#),
            ("Cargo.toml", r#"package.include = ["tests/*"]"#),
            ("core/src/lib.rs", r#"path.starts_with("tests/suite")"#),
            ("Cargo.toml", r#"path = "tests/suite-runner/main.rs""#),
            ("core/build.rs", r#"// See "tests/suite"."#),
            ("core/src/lib.rs", r#"read("tests/suite/a")"#),
            ("tests/all.rs", r#"include!("suite/a.rs");"#),
        ] {
            assert!(!needs(file, text), "{text}");
        }
    }
}
