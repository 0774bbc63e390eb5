//! Sightglass's commands and flags, mapped onto `run` and `report`. `-f` and `-o` mean something
//! else in each of them, and nowhere but here.

use std::ffi::OsString;

use etalon_report::sightglass::Format;
use etalon_support::Failure;

mod analysis;
mod benchmark;
mod fingerprint;

pub(crate) use analysis::{EffectSizeArgs, SummarizeArgs};
pub(crate) use benchmark::BenchmarkArgs;
pub(crate) use fingerprint::FingerprintArgs;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum DataFormat {
    Json,
    Csv,
}

impl From<DataFormat> for Format {
    fn from(format: DataFormat) -> Self {
        match format {
            DataFormat::Json => Self::Json,
            DataFormat::Csv => Self::Csv,
        }
    }
}

pub(super) fn parse_level(text: &str) -> Result<f64, &'static str> {
    let level = text
        .parse()
        .ok()
        .filter(|level| (1e-12..1.0).contains(level));
    level.ok_or("give a number between 0 and 1, such as 0.01")
}

/// The commands that Etalon does another way.
#[derive(clap::Subcommand)]
pub(crate) enum Replaced {
    #[command(hide = true, disable_help_flag = true)]
    PcaMetrics(AnyArgs),
    #[command(hide = true, disable_help_flag = true, alias = "upload")]
    UploadElastic(AnyArgs),
}

#[derive(clap::Args)]
pub(crate) struct AnyArgs {
    #[arg(allow_hyphen_values = true)]
    words: Vec<OsString>,
}

impl Replaced {
    pub(crate) fn failure(&self) -> Failure {
        Failure::input(match self {
            Self::PcaMetrics(_) => {
                "Etalon has no `pca-metrics`; `etalon suite pick` gathers the metrics, finds their \
                 principal components and chooses a suite"
            }
            Self::UploadElastic(_) => {
                "Etalon has no `upload-elastic`; `etalon import FILE` adds the same results to a \
                 history, here or with --server, and `etalon serve` shows it"
            }
        })
    }
}
