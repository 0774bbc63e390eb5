use etalon_measure::Machine;
use etalon_runner::check_host;
use etalon_support::{Result, columns};
use etalon_workspace::Context;
use serde_json::json;

use crate::args::HostArgs;
use crate::output::OutputArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    host: HostArgs,

    #[command(flatten)]
    output: OutputArgs,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<()> {
    args.output.check(&[])?;
    let machine = Machine::this()?;
    let host = args.host.request();
    let cpus = host.choose_cpus()?;
    let findings = check_host(context, &machine, cpus.as_deref());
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
        if let Some(fix) = &finding.fix {
            rows.push([String::new(), String::new(), format!("$ {fix}")]);
        }
    }
    let document = json!({"host": machine.describe(), "cpus": cpus, "findings": findings});
    args.output.print(&columns(&rows, &[]), &document)?;
    host.accept(&findings)
}
