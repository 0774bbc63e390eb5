use std::process::ExitCode;

use etalon_measure::{Machine, Pinning, parse_cpus};
use etalon_model::{Finding, SCHEMA, Status};
use serde_json::json;

use crate::output::{Printing, columns};
use crate::{Context, Failure};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    host: HostOptions,

    #[command(flatten)]
    printing: Printing,
}

#[derive(clap::Args)]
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

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    args.printing.check()?;
    let machine = Machine::this()?;
    let cpus = args.host.cpus(&machine)?;
    let findings = examine(context, &machine, cpus.as_deref());
    let mut rows = vec![["CHECK", "STATUS", "FINDING"].map(String::from)];
    let pinning = cpus
        .as_ref()
        .map_or("workers are not pinned".into(), |cpus| {
            format!("workers run on CPUs {cpus:?}")
        });
    rows.push(["pinning".into(), "ok".into(), pinning]);
    for finding in &findings {
        let status = format!("{:?}", finding.status).to_lowercase();
        rows.push([finding.check.clone(), status, finding.message.clone()]);
        rows.extend(
            finding
                .fix
                .iter()
                .map(|fix| [String::new(), String::new(), format!("$ {fix}")]),
        );
    }
    let document =
        json!({"schema": SCHEMA, "host": machine.describe(), "cpus": cpus, "findings": findings});
    args.printing.print(&columns(&rows, &[]), &document)?;
    args.host.accept(&findings)?;
    Ok(ExitCode::SUCCESS)
}
