use std::process::ExitCode;

use etalon_measure::Machine;
use etalon_model::SCHEMA;
use serde_json::json;

use crate::host::{HostOptions, examine};
use crate::output::{Printing, columns};
use crate::{Context, Failure};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    host: HostOptions,

    #[command(flatten)]
    printing: Printing,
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
