//! `new` and `build --update-expected`, as docs/benchmarks.md has them.

use crate::support::Sandbox;

#[test]
fn new_overwrites_nothing_and_writes_nowhere_else() {
    let sandbox = Sandbox::new();
    sandbox.write("benchmarks/taken/notes", "mine");
    for (name, why) in [
        ("taken", "exists already"),
        ("../up", "cannot name"),
        ("'a b'", "cannot name"),
        ("simd", "a suite is called"),
        ("native --engine", "cannot name an engine"),
        ("other --engine --lang cpp", "c or rust"),
    ] {
        sandbox.run(&format!("new {name}")).exits(2).says(why);
    }
    sandbox
        .run("new other --lang go")
        .exits(2)
        .says("c, cpp and rust");
    assert_eq!(sandbox.shell("find . -type f"), "./benchmarks/taken/notes");
}
