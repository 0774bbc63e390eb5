//! Where workers are pinned, and how noisy a host may be.

use etalon_measure::{Machine, Pinning, parse_cpus};
use etalon_model::{Finding, Status};

use crate::{Context, Failure};

#[derive(clap::Args, serde::Serialize)]
#[command(next_help_heading = "Host")]
pub(crate) struct HostOptions {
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

impl HostOptions {
    pub(crate) fn cpus(&self, machine: &Machine) -> Result<Option<Vec<usize>>, Failure> {
        machine.choose_cpus(&match &self.cpus {
            Some(cpus) => Pinning::To(cpus.clone()),
            None if self.no_pin => Pinning::Off,
            None => Pinning::Automatic,
        })
    }

    /// For a node that is yet to choose its own core.
    pub(crate) fn intended_cpus(&self) -> Option<Vec<usize>> {
        self.cpus.clone().or((!self.no_pin).then(|| vec![0]))
    }

    pub(crate) fn accept(&self, findings: &[Finding]) -> Result<(), Failure> {
        let noisy = findings
            .iter()
            .filter(|finding| finding.status == Status::Noisy);
        let checks = Vec::from_iter(noisy.map(|finding| finding.check.as_str()));
        if self.strict && !checks.is_empty() {
            return Err(Failure::environment(format!(
                "--strict refuses this host for its {}; see `etalon doctor`, or leave out --strict",
                checks.join(", ")
            )));
        }
        Ok(())
    }
}

pub(crate) fn examine(
    context: &Context,
    machine: &Machine,
    cpus: Option<&[usize]>,
) -> Vec<Finding> {
    let mut findings = machine.check(cpus);
    findings.push(match etalon_build::docker_status(&context.interrupt) {
        Ok(version) => Finding::new(
            "docker",
            Status::Ok,
            format!("Docker Engine {version} answers"),
        ),
        Err(failure) => {
            let fix = match failure.message.contains("`docker` group") {
                true => "sudo usermod -aG docker $USER",
                false => "sudo systemctl start docker",
            };
            Finding::new("docker", Status::Limited, failure.message).with_fix(fix)
        }
    });
    findings
}
