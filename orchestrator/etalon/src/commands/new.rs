use etalon_authoring::{NewRecipe, write_benchmark, write_engine};
use etalon_support::{Result, columns};
use etalon_workspace::{Context, Language};
use serde_json::json;

use crate::output::OutputArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Its name; it goes in benchmarks/NAME or engines/NAME of the workspace, or else of this folder
    name: String,

    /// Write an adapter for a runtime, and not a benchmark
    #[arg(long)]
    engine: bool,

    /// c, cpp or rust; an adapter is in c or rust
    #[arg(long = "lang", value_name = "LANGUAGE", default_value = "c")]
    language: Language,

    #[command(flatten)]
    output: OutputArgs,
}

const BENCHMARK_STEPS: [[&str; 2]; 3] = [
    [
        "validate NAME",
        "build it, and check its markers, output and length",
    ],
    [
        "build NAME --update-expected",
        "record its expected output and checksums",
    ],
    ["run NAME", "measure it"],
];
const ENGINE_STEPS: [[&str; 2]; 3] = [
    [
        "engine check NAME",
        "build it, and see which rules it breaks",
    ],
    ["build -e NAME --update-checksums", "record its checksums"],
    ["run -e wasmtime -e NAME", "measure it"],
];

pub(crate) fn run(context: &Context, args: Args) -> Result<()> {
    args.output.check(&[])?;
    let name = &args.name;
    let (NewRecipe { folder, files }, task, steps) = if args.engine {
        let new = write_engine(context, name, args.language)?;
        (
            new,
            "It builds as it is. Call your runtime at each TODO",
            ENGINE_STEPS,
        )
    } else {
        let new = write_benchmark(context, name, args.language)?;
        (
            new,
            "It runs as it is. Put your own work in it",
            BENCHMARK_STEPS,
        )
    };
    let steps = steps.map(|[command, purpose]| {
        [
            format!("  etalon {}", command.replace("NAME", name)),
            format!("# {purpose}"),
        ]
    });
    let text = format!(
        "Wrote {} in {}.\n{task}, and then:\n\n{}",
        files.join(", "),
        folder.display(),
        columns(&steps, &[])
    );
    let document = json!({"name": name, "folder": folder.to_string_lossy(), "files": files});
    args.output.print(&text, &document)
}
