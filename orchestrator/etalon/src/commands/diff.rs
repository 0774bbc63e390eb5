use std::path::PathBuf;
use std::process::ExitCode;

use etalon_diff::{Difference, compare_files};
use etalon_model::{Fault, SCHEMA};
use serde::Serialize;

use crate::output::{Printing, check_apart};
use crate::{Context, Failure};

#[derive(clap::Args)]
#[command(after_help = "Exit codes: 0 the files are identical, 1 they differ, 2 bad input")]
pub(crate) struct Args {
    /// A Wasm module or component, an ELF file, or any other file
    a: PathBuf,

    /// The file to compare it with
    b: PathBuf,

    #[command(flatten)]
    printing: Printing,
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    #[serde(flatten)]
    difference: &'a Difference,
}

pub(crate) fn run(_context: &Context, args: Args) -> Result<ExitCode, Failure> {
    args.printing.check()?;
    let inputs = [args.a.clone(), args.b.clone()];
    check_apart(args.printing.destination.file.as_deref(), &inputs)?;
    let difference =
        compare_files(&args.a, &args.b).map_err(|error| Failure::new(error.fault(), error))?;
    let document = Document {
        schema: SCHEMA,
        difference: &difference,
    };
    args.printing.print(&difference.to_string(), &document)?;
    Ok(if difference.is_identical() {
        ExitCode::SUCCESS
    } else {
        Fault::Check.exit_code().into()
    })
}
