use std::path::PathBuf;
use std::process::ExitCode;

use etalon_support::{Failure, Result};
use etalon_workspace::Context;

use crate::presenting::ReportArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run files, or Sightglass's CSV or JSON; `-` is standard input
    #[arg(required = true, value_name = "RUN_FILE")]
    files: Vec<PathBuf>,

    #[command(flatten)]
    options: ReportArgs,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode> {
    args.options.check(&args.files)?;
    if args.options.raw && args.files.len() > 1 {
        return Err(Failure::input(
            "--raw would pool the samples of these files; convert one at a time",
        ));
    }
    let options = &args.options;
    let is_judging = options.threshold.is_some() || options.baseline.is_some();
    if options.raw && is_judging && !options.has_checks() {
        return Err(Failure::input(
            "--raw prints samples, on which --threshold and --baseline have no effect; drop them",
        ));
    }
    let Some(mut raw) = args.options.raw_stream()? else {
        return args.options.present(context, &args.files, &[]);
    };
    if let Some(shortfall) = raw.rows.file(&args.files[0])? {
        context.warn(shortfall);
    }
    raw.finish()?;
    if args.options.has_checks() {
        args.options.present(context, &args.files, &[])
    } else {
        Ok(ExitCode::SUCCESS)
    }
}
