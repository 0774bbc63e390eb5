//! Which submodules the build of a Cargo library could read.
//!
//! A runtime's test suites can be several times its own size. So a submodule is left out if it lies
//! among tests, and no manifest, build script, `include!` or link names it.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

/// Cargo builds nothing from the first three for a library. The rest are customary.
const TEST_FOLDERS: [&str; 6] = ["benches", "examples", "tests", "fuzz", "test", "testsuite"];

fn is_among_tests(path: &Path) -> bool {
    path.iter()
        .any(|part| TEST_FOLDERS.iter().any(|folder| part == *folder))
}

/// The strings that could be paths, each as it is written and as seen from the repository's top.
#[derive(Default)]
pub(super) struct NamedPaths(BTreeSet<PathBuf>);

impl NamedPaths {
    /// Collects the strings of a manifest or of Rust source that take effect while it is built.
    pub(super) fn scan(&mut self, file: &Path, text: &str) {
        let is_manifest = file.ends_with("Cargo.toml");
        if !is_manifest && is_among_tests(file) {
            return;
        }
        let is_all_relevant = is_manifest || file.ends_with("build.rs");
        // A macro's argument may be wrapped onto the next lines.
        let mut is_open = false;
        for line in text.lines() {
            let code = line.trim_start();
            if code.starts_with("//") || code.starts_with("# ") {
                continue;
            }
            let is_relevant = is_open || code.contains("include") || code.contains("path");
            is_open = is_relevant && code.ends_with(['(', ',']);
            if is_all_relevant || is_relevant {
                for string in code.split(['"', '\'']).skip(1) {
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
        let candidates = [resolved, written.into()].into_iter();
        self.0
            .extend(candidates.filter(|path| is_among_tests(path)));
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
            ("Cargo.toml", r#"path = "tests/suite-runner/main.rs""#),
            ("core/build.rs", r#"// See "tests/suite"."#),
            ("core/src/lib.rs", r#"read("tests/suite/a")"#),
            ("tests/all.rs", r#"include!("suite/a.rs");"#),
        ] {
            assert!(!needs(file, text), "{text}");
        }
    }
}
