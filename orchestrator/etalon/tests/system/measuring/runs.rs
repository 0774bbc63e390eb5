//! Runs in which nothing goes wrong.

use crate::support::measuring::records;
use crate::support::{Sandbox, real_engine};

#[test]
fn a_new_recipe_is_built_checked_and_measured_in_one_command() {
    let sandbox = Sandbox::with_image();
    sandbox.hello("hello", "hi");
    sandbox.write("benchmarks/hello/default.stdout.expected", "hi\r\n");
    sandbox.recipe("broken", &["exit 1"], "");
    let words = format!(
        "run hello broken -e {} --processes 2 --save run",
        real_engine("wasmi")
    );
    sandbox
        .run(&words)
        .exits(1)
        .says("FAILED broken")
        .says("execution      hello");
    let built = sandbox.run("build hello --format json").json();
    let header = &records(&sandbox.path("run"), "header")[0];
    assert_eq!(
        header["benchmarks"][0]["sha256"],
        built["targets"][0]["files"][0]["sha256"]
    );
}
