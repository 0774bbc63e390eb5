//! Variants that are built.

use serde_json::Value;

use crate::support::measuring::executions;
use crate::support::{Ran, Sandbox, real_engine, rows};

fn run(sandbox: &Sandbox, words: &str) -> Ran {
    sandbox.run(&format!(
        "run {words} -e {} --processes 2 --format json",
        real_engine("wasmi")
    ))
}

fn size<'a>(report: &'a Value, candidate: &str) -> &'a Value {
    rows(&report["sizes"], &[("candidate", candidate)])[0]
}

#[test]
fn flags_and_wasm_opt_give_cached_builds_that_need_no_checksum() {
    let sandbox = Sandbox::with_image();
    sandbox.hello("hello", "hi");
    sandbox.run("build hello --update-checksums").exits(0);
    let checksums = "cat checksums/*/*/* | sha256sum";
    let before = sandbox.shell(checksums);
    let variants = "hello --variant '' --variant 'CFLAGS+=-O0 -DUNUSED=/a/b' --variant 'wasm-opt -Oz' --variant CXXFLAGS+=-O0";
    let report = run(&sandbox, variants)
        .exits(0)
        .never_says("no checksums")
        .json();
    assert!(size(&report, "CFLAGS+=-O0 -DUNUSED=/a/b")["ratio"].as_f64() > Some(1.0));
    assert!(size(&report, "wasm-opt -Oz")["ratio"].as_f64() < Some(1.0));
    assert_eq!(size(&report, "CXXFLAGS+=-O0")["identical"], true);
    let compared = executions(&report["comparisons"], "nanoseconds");
    assert!(compared.len() == 2 && compared.iter().all(|row| row["baseline"] == "default"));

    let again = run(&sandbox, &format!("{variants} --offline"))
        .exits(0)
        .json();
    assert_eq!(again["modules"], report["modules"]);
    assert_eq!(sandbox.shell(checksums), before);
    sandbox.run("build hello").exits(0).says("cached");

    let native = sandbox.run("run hello -e native --processes 2 --variant '' --variant CFLAGS+=-O0 --variant 'wasm-opt -Oz'");
    native
        .exits(0)
        .says("CFLAGS+=-O0 against default")
        .says("wasm-opt -Oz gives the same bytes");
}

#[test]
fn a_variant_that_does_not_build_or_prints_something_else_fails_alone() {
    let sandbox = Sandbox::with_image();
    sandbox.hello("hello", "\"WORD\"");
    let variants = [
        r#"CFLAGS+=-DWORD=\"a\""#,
        "CFLAGS+=--no-such-flag",
        r#"CFLAGS+=-DWORD=\"b\""#,
    ];
    let options: String = variants
        .iter()
        .map(|variant| format!(" --variant '{variant}'"))
        .collect();
    let more = format!(
        "--variant '{0} wasm-opt --no-such-pass' --variant '{0} -O0'",
        variants[0]
    );
    let report = run(&sandbox, &format!("hello {options} {more}"))
        .exits(1)
        .json();
    let failures: Vec<_> = (rows(&report["failures"], &[]).into_iter())
        .map(|failure| {
            (
                failure["kind"].as_str().unwrap(),
                failure["message"].as_str().unwrap(),
            )
        })
        .collect();
    let [("build", flag), ("build", pass), ("wrong-output", output)] = failures[..] else {
        panic!("{failures:?}");
    };
    assert!(
        flag.contains("no-such-flag") && pass.contains("no-such-pass") && output.contains("+ b")
    );
    assert_eq!(report["failures"][0]["engine"], variants[1]);
    assert_eq!(executions(&report["comparisons"], "nanoseconds").len(), 1);
}

#[test]
fn a_commit_is_compared_with_the_working_tree_and_git_is_left_as_it_was() {
    let sandbox = Sandbox::with_image();
    sandbox.hello("edited", "hi");
    sandbox.hello("untouched", "hi");
    sandbox.run("build --update-checksums").exits(0);
    // The workspace is below the top of the repository, and an archive would lack its recipes.
    sandbox.write(".gitattributes", "benchmarks export-ignore\n");
    sandbox.shell("git init -q ..; git add .; git commit -qm first");
    sandbox.shell("sed -i 's/puts(/fputs(\"\", stderr); fflush(stdout); puts(/' benchmarks/edited/main.c; git add .");
    let status = sandbox.shell("git status --short .");
    let report = run(
        &sandbox,
        "edited untouched --variant @HEAD --variant @worktree",
    )
    .exits(0)
    .json();
    let compared = executions(&report["comparisons"], "nanoseconds");
    let [row] = compared[..] else {
        panic!("{compared:?}")
    };
    assert_eq!(
        [&row["benchmark"], &row["baseline"], &row["candidate"]],
        ["edited", "@HEAD", "@worktree"]
    );
    assert_eq!(
        rows(&report["sizes"], &[("benchmark", "untouched")])[0]["identical"],
        true
    );
    assert_eq!(sandbox.shell("git status --short ."), status);

    // The catalogue has the second name too.
    for name in ["later", "bzip2"] {
        sandbox.hello(name, "hi");
        run(
            &sandbox,
            &format!("{name} --variant @HEAD --variant @worktree"),
        )
        .exits(1)
        .says("that commit has no such benchmark");
    }
}

#[test]
fn rust_flags_reach_cargo() {
    let sandbox = Sandbox::with_image();
    sandbox.run("new mine --lang rust").exits(0);
    let words = "mine --small-workload --variant '' --variant 'RUSTFLAGS+=-C opt-level=z'";
    let report = run(&sandbox, words).exits(0).json();
    assert_eq!(
        size(&report, "RUSTFLAGS+=-C opt-level=z")["identical"],
        false
    );
}
