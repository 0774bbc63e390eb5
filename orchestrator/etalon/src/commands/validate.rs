use std::process::ExitCode;

use etalon_authoring::{Validation, validate};
use etalon_support::{Fault, Result};
use etalon_workspace::Context;
use serde_json::json;

use crate::args::{EngineArgs, SourceArgs, group_of};
use crate::output::{OutputArgs, exit_code};

#[derive(clap::Args)]
#[command(group = group_of::<SourceArgs>("source").conflicts_with("no_run"))]
pub(crate) struct Args {
    /// Modules or components by path, or benchmarks by name, suite or glob
    #[arg(required = true, value_name = "TARGET")]
    files: Vec<String>,

    /// Check imports, exports and features only, with no engine
    #[arg(long, conflicts_with_all = ["engines", "engine_flags", "names"])]
    no_run: bool,

    /// Exit with 1 for a warning too
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    engines: EngineArgs,

    #[command(flatten)]
    output: OutputArgs,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode> {
    args.output.check(&[])?;
    let mut request = args.engines.request(&args.files);
    request.engines.take_if(|_| args.no_run);
    let rows = validate(context, request, args.strict)?;
    let text: String = rows.iter().map(Validation::text).collect();
    args.output.print(&text, &json!({"files": rows}))?;
    Ok(exit_code(
        rows.iter().any(|row| !row.valid).then_some(Fault::Check),
    ))
}
