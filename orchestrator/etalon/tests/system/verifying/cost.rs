//! `verify --measure`.

use crate::support::measuring::{executions, recorded_commands};
use crate::support::verifying::target;
use crate::support::{Sandbox, real_engine, repository, rows};

const OLD_FLAGS: &str = "-O1 -I/build/include -ffile-prefix-map={src}=.";

/// Its benchmarks were pinned at `-O1`, and its image now says `-O0`. One of them has no use for that.
fn drifted(is_committed: bool) -> Sandbox {
    let sandbox = Sandbox::with_image();
    sandbox.hello("hello", "hi");
    sandbox.recipe(
        "steady",
        &["$CC -I/build/include ../hello/main.c -o $OUT/benchmark.wasm"],
        "shared: [../hello]",
    );
    let images = repository().join("images");
    sandbox.shell(&format!(
        "cp -R {} .; sed -i 's/ CFLAGS: -O2 -I/ CFLAGS: -O1 -I/' images/image.yaml",
        images.display()
    ));
    sandbox.shell(&format!(
        "for image in {}/checksums/*/images; do platform=checksums/$(basename $(dirname $image)); mkdir -p $platform; cp -R $image $platform; done",
        repository().display()
    ));
    sandbox.run("build --update-checksums").exits(0);
    sandbox.shell(if is_committed {
        "git init -q; git add .; git commit -qm pin"
    } else {
        ":"
    });
    sandbox.shell("sed -i 's/ CFLAGS: -O1 -I/ CFLAGS: -O0 -I/' images/image.yaml");
    sandbox
}

fn measure(more: &str) -> String {
    format!(
        "verify --measure --processes 2 --measure-on {} {more}",
        real_engine("wasmi")
    )
}

#[test]
fn the_markdown_says_what_changed_by_how_many_bytes_and_at_what_cost() {
    let sandbox = drifted(false);
    let checksums = "cat checksums/*/*/* | sha256sum";
    let before = sandbox.shell(checksums);
    sandbox
        .run("verify hello")
        .exits(1)
        .says(&format!("CFLAGS changed from `{OLD_FLAGS}` to `-O0 "));
    sandbox
        .run(&measure("--format markdown"))
        .exits(1)
        .says("1 reproduced, 1 drifted")
        .says(&format!("| build setting CFLAGS | {OLD_FLAGS} | -O0 "))
        .says("| hello | benchmark.wasm | ")
        .says("rebuilt against pinned")
        .says("| execution | hello |")
        .never_says("| execution | steady |");
    assert_eq!(sandbox.shell(checksums), before);
    assert!(recorded_commands(&sandbox)[0].starts_with("etalon verify --measure "));

    sandbox.run("clean artifacts mismatches").exits(0);
    let lost = sandbox.run(&measure("hello")).exits(1);
    lost.says("The drift of hello is not measured")
        .says("no commit has checksums/");
}

#[test]
fn pinned_bytes_that_no_cache_has_are_rebuilt_at_the_commit_that_pinned_them() {
    let sandbox = drifted(true);
    sandbox.shell("git commit -qam 'Lower the level'");
    sandbox.run("clean artifacts").exits(0);
    let ran = sandbox.run(&measure("hello --format json")).exits(1);
    assert_eq!(
        target(&ran, "hello")["changed_inputs"][0]["old"]["text"],
        OLD_FLAGS
    );
    let report = &ran.json()["costs"][0]["report"];
    let pinned = sandbox.shell("cat checksums/*/benchmarks/hello.sha256");
    assert_eq!(
        rows(&report["modules"], &[("variant", "pinned")])[0]["sha256"],
        pinned[..64]
    );
    assert_eq!(
        executions(&report["comparisons"], "nanoseconds")[0]["candidate"],
        "rebuilt"
    );
}

#[test]
fn a_drifted_engine_and_a_native_program_are_measured_against_their_pinned_builds_too() {
    let sandbox = Sandbox::with_image();
    sandbox.hello("hello", "ok");
    let recipe = |level: u32| {
        let line = format!("$CC $CFLAGS $LDFLAGS -O{level} -shared engine.c -o $OUT/libengine.so");
        sandbox.write(
            "engines/mine/engine.yaml",
            format!("description: A test\nlicense: MIT\nbuild:\n  - {line}\n"),
        );
    };
    sandbox.write(
        "engines/mine/engine.c",
        include_str!("../../engine/scripted.c"),
    );
    recipe(1);
    sandbox
        .run("build hello -e mine -e native --update-checksums")
        .exits(0);
    recipe(0);
    sandbox.shell("sed -i 's/puts(/fflush(stdout); puts(/' benchmarks/hello/main.c");
    let ran = sandbox
        .run("verify hello -e mine -e native --measure --measure-on mine --processes 2 --format json")
        .exits(1);
    let change = &target(&ran, "mine")["changed_inputs"][0];
    assert!(
        change["old"]["text"].as_str().unwrap().contains("-O1")
            && change["new"]["text"].as_str().unwrap().contains("-O0")
    );
    let document = ran.json();
    let measured: Vec<_> = (rows(&document["costs"], &[]).into_iter())
        .map(|cost| {
            [
                &cost["targets"][0],
                &executions(&cost["report"]["comparisons"], "nanoseconds")[0]["baseline"],
            ]
        })
        .collect();
    assert_eq!(
        measured,
        [
            ["hello", "pinned"],
            ["hello:native", "pinned"],
            ["mine", "pinned mine"]
        ]
    );
}
