use std::process::ExitCode;

use crate::{Context, Failure};

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_context: &Context, _args: Args) -> Result<ExitCode, Failure> {
    Err(Failure::input("this command is not written yet"))
}
