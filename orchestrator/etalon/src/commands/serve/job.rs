//! One job. The server builds the benchmarks and writes the report, and the jail does the rest.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

use etalon_build::{Checksums, Reach, Sourcing};
use etalon_server::Order;
use etalon_workspace::process::log_tail;
use etalon_workspace::{Interrupt, IoContext, SlurmSettings};

use super::Jail;
use super::capture::Capture;
use crate::farming::Executor;
use crate::options::BuildOptions;
use crate::parcel::Parcel;
use crate::prepare::{prepare, select};
use crate::{Context, Failure};

const USUAL_SECONDS: u32 = 2 * 3600;
const LOG_LIMIT_MIB: u32 = 16;

/// Fails if somebody else has made the folder.
const ENTER: &str = r#"mkdir -m 700 "$HOME" && exec "$@""#;

pub(super) fn compare(context: &Context, jail: &Jail, order: &Order) -> Result<PathBuf, Failure> {
    jail.prepare()?;
    let handed = jail.home.with_added_extension("in");
    let _ = fs::remove_dir_all(&handed);
    fs::create_dir(&handed).writing(&handed)?;
    let run =
        hand_over(context, order, &handed).and_then(|()| measure(context, jail, order, &handed));
    let _ = fs::remove_dir_all(&handed);
    run
}

/// Copies, for reading only.
fn hand_over(context: &Context, order: &Order, folder: &Path) -> Result<(), Failure> {
    let selected = select(&context.workspace, &order.targets, &[])?;
    let prepared = BuildOptions::default().with_session(context, Reach::Build, |session| {
        prepare(
            session,
            (&selected, Checksums::Check),
            (&[], &Sourcing::default()),
        )?
        .whole()
    })?;
    let store = folder.join("store").to_string_lossy().into_owned();
    Parcel::send(context, store, &prepared)?.write(&folder.join("parcel.json"))?;
    fs::write(folder.join("job.sh"), include_str!("job.sh")).writing(folder)?;
    fs::copy("/proc/self/exe", folder.join("etalon")).writing(folder)?;
    let mut entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.try_for_each(|own| {
        fs::set_permissions(own.path(), Permissions::from_mode(0o755)).writing(own.path())
    })
}

fn measure(
    context: &Context,
    jail: &Jail,
    order: &Order,
    handed: &Path,
) -> Result<PathBuf, Failure> {
    let data = &context.workspace.settings.data_dir;
    let run_limit_mib = context.workspace.settings.server.upload_limit_mib;
    let (mut run, stdout) = Capture::start(&data.join("job.jsonl"), run_limit_mib)?;
    let (mut log, stderr) = Capture::start(&data.join("job.log"), LOG_LIMIT_MIB)?;
    let mut command = jail.script(ENTER, [""; 0]);
    if jail.executor == Executor::Slurm {
        // The address of a store may hold a password.
        let settings = SlurmSettings {
            store: None,
            folder: None,
            ..context.workspace.settings.slurm.clone()
        };
        (command
            .arg(handed.join("etalon"))
            .args(["submit", &serde_json::json!(settings).to_string()]))
        .arg(jail.home.join("batch"))
        .arg(format!(
            "--output-limit-mib={}",
            LOG_LIMIT_MIB.saturating_add(run_limit_mib)
        ))
        .arg("--");
    }
    command.arg("/bin/sh");
    (command.args(["job.sh", "etalon", "parcel.json"].map(|name| handed.join(name))))
        .args([
            &order.url,
            &order.base,
            order.head,
            &order.repository.build.join("\n"),
        ])
        .args(&order.repository.arguments)
        .stdout(stdout)
        .stderr(stderr);
    let seconds = jail
        .settings
        .time_limit_seconds
        .map_or(USUAL_SECONDS, u32::from);
    let _alone = (jail.executor == Executor::Local)
        .then(|| context.alone())
        .transpose()?;
    let deadline = Instant::now() + Duration::from_secs(seconds.into());
    let mut child = command.spawn().map_err(lost)?;
    // It holds the pipes open.
    drop(command);
    let status = wait(&mut child, || {
        context.interrupt.check()?;
        Ok(Instant::now() >= deadline || log.is_over()? || run.is_over()?)
    });
    let cleared = jail.clear();
    let _ = child.kill().and_then(|()| child.wait());
    context.interrupt.check().and(cleared)?;
    let is_log_over = log.finish()?;
    let is_run_over = run.finish()?;
    let fault = match status? {
        _ if is_log_over => {
            format!("it printed over {LOG_LIMIT_MIB} MiB, the limit for a job's log")
        }
        _ if is_run_over => {
            format!("its results are over {run_limit_mib} MiB, the limit for an upload")
        }
        None => format!("it took over {seconds} s, the limit for a job"),
        Some(status) if !status.success() => "it could not be built or measured".into(),
        Some(_) => return Ok(run.path),
    };
    Err(Failure::check(format!(
        "{fault}; its log ends:{}",
        log_tail(&log.path)
    )))
}

/// Gives `None` if the job reaches a limit before it ends.
fn wait(
    child: &mut Child,
    mut is_at_limit: impl FnMut() -> Result<bool, Failure>,
) -> Result<Option<ExitStatus>, Failure> {
    while !is_at_limit()? {
        if let Some(status) = child.try_wait().map_err(lost)? {
            return Ok(Some(status));
        }
        std::thread::sleep(Interrupt::POLL);
    }
    Ok(None)
}

fn lost(error: std::io::Error) -> Failure {
    Failure::environment(format!("cannot run the job: {error}"))
}
