//! Turning a large ordinary program into a benchmark.

use crate::support::{Usage, etalon, median_seconds, report};
use crate::testing::measuring::scripted;

/// Denser in instructions, and in calls to renumber, than compilers' output.
fn program(bytes: usize) -> Vec<u8> {
    let step = "local.get 0 i32.load offset=8 i32.const 1 i32.add call 0 local.set 0 ";
    let function = format!(
        "(func (param i32) (result i32) {} local.get 0)",
        step.repeat(80)
    );
    let functions = function.repeat(bytes / (12 * 80));
    wat::parse_str(format!(
        r#"(module (memory 1) {functions} (func (export "_start")))"#
    ))
    .unwrap()
}

/// The whole command is timed, on an engine that ignores its module.
pub(crate) fn large_module() {
    let sandbox = scripted();
    let bytes = program(50_000_000);
    let module = sandbox.write("large/app.wasm", &bytes);
    let seconds = |options: &str| {
        median_seconds(|| {
            let mut command = etalon(&format!(
                "run --processes 1 --iterations-per-process 1 {options} -e"
            ));
            command.arg(sandbox.path("fake.so")).arg(&module);
            Usage::of(command.env("ETALON_DATA_DIR", sandbox.data())).seconds
        })
    };
    let what = format!(
        "a run that rewrites a module of {} MB",
        bytes.len() / 1_000_000
    );
    report(&what, seconds("--arg one"), "s", Some(2.0));
    report(
        "  the same, with no rewriting",
        seconds("--stop-after compilation"),
        "s",
        None,
    );
}
