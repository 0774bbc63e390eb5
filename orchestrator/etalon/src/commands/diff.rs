use std::path::PathBuf;
use std::process::ExitCode;

use etalon_diff::compare_files;
use etalon_support::{Failure, Fault, Result};

use crate::output::{OutputArgs, exit_code};

#[derive(clap::Args)]
#[command(after_help = "Exit codes: 0 the files are identical, 1 they differ, 2 bad input")]
pub(crate) struct Args {
    /// A Wasm module or component, an ELF file, or any other file
    a: PathBuf,

    /// The file to compare it with
    b: PathBuf,

    #[command(flatten)]
    output: OutputArgs,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    args.output.check(&[args.a.clone(), args.b.clone()])?;
    let difference =
        compare_files(&args.a, &args.b).map_err(|error| Failure::new(error.fault(), error))?;
    args.output.print(&difference.to_string(), &difference)?;
    Ok(exit_code(
        (!difference.is_identical()).then_some(Fault::Check),
    ))
}
