//! Where the work is done.

use etalon_measure::parse_cpus;
use etalon_runner::{Executor, HostRequest};
use etalon_support::{Failure, Result};

#[derive(clap::Args)]
#[command(next_help_heading = "Host")]
pub(crate) struct HostArgs {
    /// Pin workers to these CPUs, such as 3 or 2-3 [default: one quiet performance core]
    #[arg(long, value_name = "LIST", value_parser = parse_cpus)]
    // Spelt in full, so that clap takes the list as one value.
    cpus: Option<std::vec::Vec<usize>>,

    /// Let workers run on any CPU
    #[arg(long, conflicts_with = "cpus")]
    no_pin: bool,

    /// Exit with 3 if anything about the host makes timings noisy
    #[arg(long)]
    strict: bool,
}

impl HostArgs {
    pub(crate) fn request(&self) -> HostRequest {
        HostRequest {
            cpus: self.cpus.clone(),
            no_pin: self.no_pin,
            strict: self.strict,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub(crate) enum ExecutorName {
    /// This machine
    #[default]
    Local,
    /// Whole nodes of a cluster, with the settings of `slurm` in etalon.yaml
    Slurm,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct ClusterArgs {
    /// Where to do the work
    #[arg(long, value_enum, default_value_t)]
    executor: ExecutorName,

    /// Submit the jobs and leave; the same command with --resume collects them
    #[arg(long)]
    detach: bool,
}

impl ClusterArgs {
    pub(crate) fn executor(&self) -> Result<Executor> {
        match (self.executor, self.detach) {
            (ExecutorName::Local, false) => Ok(Executor::Local),
            (ExecutorName::Local, true) => Err(Failure::input(
                "--detach leaves jobs on a cluster; add --executor slurm",
            )),
            (ExecutorName::Slurm, detach) => Ok(Executor::Slurm { detach }),
        }
    }
}
