use std::path::PathBuf;
use std::process::ExitCode;

use crate::presenting::ReportOptions;
use crate::{Context, Failure};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run files, or Sightglass's CSV or JSON; `-` is standard input
    #[arg(required = true, value_name = "RUN_FILE")]
    files: Vec<PathBuf>,

    #[command(flatten)]
    options: ReportOptions,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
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
    match args.options.has_checks() {
        true => args.options.present(context, &args.files, &[]),
        false => Ok(ExitCode::SUCCESS),
    }
}
