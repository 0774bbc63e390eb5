use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use etalon_history::Database;
use etalon_server::{Host, Order, Secrets};

use crate::farming::Executor;
use crate::output::Destination;
use crate::{Context, Failure, tracking};

mod capture;
mod jail;
mod job;

use jail::Jail;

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
    executor: Executor,

    /// Read one file of results for the server that started this process
    #[arg(long, hide = true, value_name = "JSON")]
    task: Option<String>,
}

struct ThisHost<'a> {
    context: &'a Context,
    jail: Option<Jail<'a>>,
}

impl Host for ThisHost<'_> {
    fn begin(&self) -> Result<(), Failure> {
        self.jail.as_ref().map_or(Ok(()), Jail::prepare)
    }

    fn say(&self, line: &str) {
        self.context.progress.say(line);
    }

    fn learn(&self, database: &mut Database) -> Result<(), Failure> {
        tracking::learn_known(self.context, database)
    }

    fn compare(&self, order: &Order) -> Result<PathBuf, Failure> {
        let jail = self
            .jail
            .as_ref()
            .ok_or_else(|| Failure::input("pull requests are off"))?;
        job::compare(self.context, jail, order)
    }
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    if let Some(task) = &args.task {
        let answer = etalon_server::perform_task(task, &context.workspace.settings.database())?;
        Destination::default().write(&answer)?;
        return Ok(ExitCode::SUCCESS);
    }
    let written = &context.workspace.settings.server;
    if args.executor != Executor::Local && written.pull_requests.is_none() {
        return Err(Failure::input(
            "--executor is for pull requests' jobs, which are off; set `server.pull_requests` in etalon.yaml, or leave it out",
        ));
    }
    let mut settings = written.clone();
    settings.listen = args.listen.unwrap_or(written.listen);
    settings
        .listen
        .set_port(args.port.unwrap_or(settings.listen.port()));
    let secret = |name| std::env::var(name).ok().filter(|own| !own.is_empty());
    let secrets = Secrets {
        github_token: secret("ETALON_GITHUB_TOKEN"),
        webhook_secret: secret("ETALON_WEBHOOK_SECRET"),
        smtp_password: secret("ETALON_SMTP_PASSWORD"),
    };
    let jail = written
        .pull_requests
        .as_ref()
        .map(|own| Jail::new(context, own, args.executor))
        .transpose()?;
    etalon_server::serve(
        &context.workspace,
        settings,
        secrets,
        &ThisHost { context, jail },
    )?;
    Ok(ExitCode::SUCCESS)
}
