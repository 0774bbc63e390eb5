use std::path::PathBuf;
use std::process::ExitCode;

use etalon_model::Phase;
use etalon_support::{Failure, Result};
use etalon_workspace::Context;

use super::sightglass::{DataFormat, parse_level};
use crate::presenting::ReportArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run files, or Sightglass's CSV or JSON; `-` is standard input
    #[arg(required = true, value_name = "RUN_FILE")]
    files: Vec<PathBuf>,

    /// Show only this phase
    #[arg(long, value_name = "PHASE", conflicts_with_all = ["raw", "fail_on"])]
    phase: Option<Phase>,

    /// The chance that any interval of the report misses [default: 0.01]
    #[arg(long, value_name = "LEVEL", value_parser = parse_level, conflicts_with = "raw")]
    significance_level: Option<f64>,

    /// Sightglass's option, which has no effect, since the format is detected
    #[arg(short, long, value_name = "FORMAT", ignore_case = true, hide = true)]
    input_format: Option<DataFormat>,

    #[command(flatten)]
    options: ReportArgs,
}

pub(crate) fn run(context: &Context, mut args: Args) -> Result<ExitCode> {
    args.options.only_phase = args.phase;
    args.options.risk = args.significance_level;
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
