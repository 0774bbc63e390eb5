//! The Debian package, around this build. `.ci/installation` starts from a git URL.

use crate::support::{Sandbox, repository};

#[test]
fn the_package_has_a_binary_with_its_catalogue_and_completions_and_manual_pages_that_work() {
    let sandbox = Sandbox::new();
    let script = repository().join("packaging/deb");
    let binary = env!("CARGO_BIN_EXE_etalon");
    let package = sandbox.shell(&format!("OUT=. '{}' '{binary}'", script.display()));
    assert!(
        sandbox
            .shell(&format!("dpkg-deb --field '{package}' Depends"))
            .contains("libc6 (>=")
    );
    sandbox.shell(&format!(
        "dpkg-deb --extract '{package}' root; rmdir benchmarks"
    ));
    assert!(
        sandbox
            .shell("ETALON_CACHE_DIR=cache root/usr/bin/etalon list")
            .contains("wasmtime")
    );
    assert!(
        sandbox
            .shell("man -l root/usr/share/man/man1/etalon-run.1.gz")
            .contains("--executor")
    );
    let completed = sandbox.shell(
        r#"bash -c '. root/usr/share/bash-completion/completions/etalon; COMP_WORDS=(etalon bise); COMP_CWORD=1; _etalon etalon bise etalon; echo "${COMPREPLY[@]}"'"#,
    );
    assert_eq!(completed, "bisect");
}
