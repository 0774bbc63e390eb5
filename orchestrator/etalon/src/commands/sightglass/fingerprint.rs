//! `fingerprint`.

use std::path::PathBuf;

use etalon_measure::Machine;
use etalon_report::sightglass::Fingerprint;
use etalon_runner::module_name;
use etalon_support::{Failure, Result};
use etalon_workspace::existing_file;

use super::DataFormat;
use crate::output::print;

#[derive(clap::Args)]
pub(crate) struct FingerprintArgs {
    /// An engine's library, or a benchmark's module
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
    /// What to describe
    #[arg(short, long, value_name = "KIND")]
    kind: Kind,
    /// How to print it
    #[arg(short, long, value_name = "FORMAT", default_value = "json")]
    output_format: DataFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Machine,
    Engine,
    Benchmark,
}

impl FingerprintArgs {
    pub(crate) fn run(self) -> Result<()> {
        let file = self.file.as_deref().map(existing_file).transpose()?;
        let fingerprint = match (self.kind, file) {
            (Kind::Machine, None) => Fingerprint::of_machine(&Machine::this()?.describe()),
            (Kind::Engine, Some(file)) => Fingerprint::of_engine(&file)?,
            (Kind::Benchmark, Some(file)) => Fingerprint::of_benchmark(&file, module_name(&file))?,
            (Kind::Machine, Some(_)) => {
                return Err(Failure::input(
                    "--kind machine describes this machine; drop the file",
                ));
            }
            (_, None) => {
                return Err(Failure::input(
                    "an engine or a benchmark is a file; give its path",
                ));
            }
        };
        print(&fingerprint.render(self.output_format.into())?)
    }
}
