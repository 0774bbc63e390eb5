use std::path::PathBuf;
use std::process::ExitCode;

use etalon_model::{Fault, SCHEMA};
use serde_json::json;

use crate::Failure;
use crate::output::Printing;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Modules or components
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    #[command(flatten)]
    printing: Printing,
}

pub(crate) fn run(args: Args) -> Result<ExitCode, Failure> {
    args.printing.check()?;
    let (mut text, mut rows, mut are_valid) = (String::new(), Vec::new(), true);
    for file in &args.files {
        let faults = etalon_measure::contract_faults(file)?;
        let lines = [format!(
            "{}: {}",
            file.display(),
            if faults.is_empty() {
                "valid"
            } else {
                "not a benchmark"
            }
        )];
        let lines = lines
            .into_iter()
            .chain(faults.iter().map(|fault| format!("  {fault}")));
        text.extend(lines.map(|line| line.replace(char::is_control, " ") + "\n"));
        are_valid &= faults.is_empty();
        rows.push(
            json!({"path": file.to_string_lossy(), "valid": faults.is_empty(), "faults": faults}),
        );
    }
    args.printing
        .print(&text, &json!({"schema": SCHEMA, "files": rows}))?;
    Ok(if are_valid {
        ExitCode::SUCCESS
    } else {
        Fault::Check.exit_code().into()
    })
}
