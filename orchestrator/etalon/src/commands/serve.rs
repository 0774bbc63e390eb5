use std::net::SocketAddr;

use etalon_server::{Secrets, ServeRequest};
use etalon_support::{Failure, Result};
use etalon_workspace::Context;

use crate::args::ExecutorName;
use crate::output::print;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where to listen; anyone who reaches it may read [default: `server.listen` in etalon.yaml, else 127.0.0.1:8040]
    #[arg(long, value_name = "IP:PORT", env = "ETALON_LISTEN")]
    listen: Option<SocketAddr>,

    /// Only the port of that; 0 takes a free one
    #[arg(long)]
    port: Option<u16>,

    /// Where pull requests' jobs run
    #[arg(long, value_enum, default_value_t)]
    executor: ExecutorName,

    /// Read one file of results for the server that started this process
    #[arg(long, hide = true, value_name = "JSON")]
    task: Option<String>,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<()> {
    if let Some(task) = &args.task {
        let answer = etalon_server::perform_task(task, &context.workspace.settings.database())?;
        print(&answer)?;
        return Ok(());
    }
    let written = &context.workspace.settings.server;
    if args.executor != ExecutorName::Local && written.pull_requests.is_none() {
        return Err(Failure::input(
            "--executor is for pull requests' jobs, which are off; set `server.pull_requests` in etalon.yaml, or leave it out",
        ));
    }
    let mut settings = written.clone();
    settings.listen = args.listen.unwrap_or(written.listen);
    settings
        .listen
        .set_port(args.port.unwrap_or(settings.listen.port()));
    let secret = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let secrets = Secrets {
        github_token: secret("ETALON_GITHUB_TOKEN"),
        webhook_secret: secret("ETALON_WEBHOOK_SECRET"),
        smtp_password: secret("ETALON_SMTP_PASSWORD"),
    };
    let request = ServeRequest {
        settings,
        secrets,
        on_cluster: args.executor == ExecutorName::Slurm,
        parse_arguments: super::run::parse_arguments,
    };
    etalon_server::serve(context, request)
}
