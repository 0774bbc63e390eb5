use etalon_authoring::{NewBenchmark, write_benchmark};
use etalon_support::{Result, columns};
use etalon_workspace::{Context, Language};
use serde_json::json;

use crate::output::OutputArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The benchmark's name; it goes in benchmarks/NAME of the workspace, or else of this folder
    name: String,

    /// c, cpp or rust
    #[arg(long = "lang", value_name = "LANGUAGE", default_value = "c")]
    language: Language,

    #[command(flatten)]
    output: OutputArgs,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<()> {
    args.output.check(&[])?;
    let name = &args.name;
    let NewBenchmark { folder, files } = write_benchmark(context, name, args.language)?;
    let steps = [
        [
            format!("  etalon validate {name}"),
            "# build it, and check its markers, output and length".into(),
        ],
        [
            format!("  etalon build {name} --update-expected"),
            "# record its expected output and checksums".into(),
        ],
        [format!("  etalon run {name}"), "# measure it".into()],
    ];
    let text = format!(
        "Wrote {} in {}.\nIt runs as it is. Put your own work in it, and then:\n\n{}",
        files.join(", "),
        folder.display(),
        columns(&steps, &[])
    );
    let document = json!({"name": name, "folder": folder.to_string_lossy(), "files": files});
    args.output.print(&text, &document)
}
