//! `summarize` and `effect-size`.

use std::path::PathBuf;
use std::process::ExitCode;

use etalon_support::{Failure, Result};
use etalon_workspace::Context;

use super::{DataFormat, parse_level};
use crate::presenting::{ReportArgs, warn_of};

#[derive(clap::Args)]
pub(crate) struct SummarizeArgs {
    /// A file of results; repeat for more [default: standard input]
    #[arg(short = 'f', value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Has no effect, since the format is detected
    #[arg(short, long, value_name = "FORMAT")]
    input_format: Option<DataFormat>,
    /// Print data instead of a table
    #[arg(short, long, value_name = "FORMAT")]
    output_format: Option<DataFormat>,
}

#[derive(clap::Args)]
pub(crate) struct EffectSizeArgs {
    #[command(flatten)]
    common: SummarizeArgs,
    /// The chance that any interval of the report misses
    #[arg(short, long, value_name = "LEVEL", default_value = "0.01", value_parser = parse_level)]
    significance_level: f64,
}

impl SummarizeArgs {
    pub(crate) fn run(self, context: &Context) -> Result<ExitCode> {
        self.print(context, None)
    }

    /// Prints the comparisons if there is a significance level, and else the summaries.
    fn print(mut self, context: &Context, level: Option<f64>) -> Result<ExitCode> {
        if self.files.is_empty() {
            self.files.push("-".into());
        }
        let options = ReportArgs {
            events: vec!["all".into()],
            summary: level.is_none(),
            risk: level,
            ..ReportArgs::default()
        };
        let report = options.report(&self.files)?;
        if level.is_some() && report.comparisons.is_empty() {
            warn_of(context, &report, &[]);
            return Err(Failure::input(
                "there is nothing to compare; give the results of two engines on one benchmark",
            ));
        }
        let Some(format) = self.output_format.map(Into::into) else {
            return options.show(context, report, &[]);
        };
        let text = match level {
            Some(_) => report.sightglass_effect_sizes(format)?,
            None => report.sightglass_summaries(format)?,
        };
        options.destination.write(&text)?;
        warn_of(context, &report, &[]);
        Ok(ExitCode::SUCCESS)
    }
}

impl EffectSizeArgs {
    pub(crate) fn run(self, context: &Context) -> Result<ExitCode> {
        self.common.print(context, Some(self.significance_level))
    }
}
