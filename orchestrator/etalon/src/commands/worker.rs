use std::process::ExitCode;

use crate::Failure;

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: Args) -> Result<ExitCode, Failure> {
    etalon_measure::Machine::this()?;
    #[cfg(target_os = "linux")]
    etalon_worker::serve().map_err(Failure::input)?;
    Ok(ExitCode::SUCCESS)
}
