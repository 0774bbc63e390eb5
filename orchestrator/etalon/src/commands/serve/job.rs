//! One job. The server builds the benchmarks and writes the report, and the jail does the rest.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use etalon_build::{Checksums, Reach, Sourcing};
use etalon_report::{Judging, Report, View};
use etalon_server::Order;
use etalon_workspace::process::log_tail;
use etalon_workspace::{Interrupt, IoContext, SlurmSettings};

use super::Jail;
use crate::farming::Executor;
use crate::options::BuildOptions;
use crate::parcel::Parcel;
use crate::prepare::{prepare, select};
use crate::{Context, Failure};

const USUAL_SECONDS: u32 = 2 * 3600;

/// Fails if somebody else has made the folder.
const ENTER: &str = r#"mkdir -m 700 "$HOME" && exec "$@""#;

pub(super) fn compare(context: &Context, jail: &Jail, order: &Order) -> Result<String, Failure> {
    jail.prepare()?;
    let handed = jail.home.with_added_extension("in");
    let _ = fs::remove_dir_all(&handed);
    fs::create_dir(&handed).writing(&handed)?;
    let report =
        hand_over(context, order, &handed).and_then(|()| measure(context, jail, order, &handed));
    let _ = fs::remove_dir_all(&handed);
    report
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
) -> Result<String, Failure> {
    let data = &context.workspace.settings.data_dir;
    let (run, log) = (data.join("job.jsonl"), data.join("job.log"));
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
        .args([jail.home.join("batch"), "--".into()]);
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
        .stdout(File::create(&run).writing(&run)?)
        .stderr(File::create(&log).writing(&log)?);
    let seconds = jail
        .settings
        .time_limit_seconds
        .map_or(USUAL_SECONDS, u32::from);
    let _alone = (jail.executor == Executor::Local)
        .then(|| context.alone())
        .transpose()?;
    let deadline = Instant::now() + Duration::from_secs(seconds.into());
    let lost = |error| Failure::environment(format!("cannot run the job: {error}"));
    let mut child = command.spawn().map_err(lost)?;
    let mut status = Ok(None);
    while matches!(status, Ok(None))
        && Instant::now() < deadline
        && context.interrupt.check().is_ok()
    {
        std::thread::sleep(Interrupt::POLL);
        status = child.try_wait();
    }
    let cleared = jail.clear();
    let _ = child.kill().and_then(|()| child.wait());
    context.interrupt.check().and(cleared)?;
    let limit = u64::from(context.workspace.settings.server.upload_limit_mib) << 20;
    let fault = match status.map_err(lost)? {
        None => format!("it took over {seconds} s, the limit for a job"),
        Some(status) if !status.success() => "it could not be built or measured".into(),
        Some(_) if run.metadata().reading(&run)?.len() > limit => {
            "its results are over the limit for an upload".into()
        }
        Some(_) => {
            return Ok(Report::of_files(&[run], &Judging::default())?.markdown(&View::default()));
        }
    };
    Err(Failure::check(format!(
        "{fault}; its log ends:{}",
        log_tail(&log)
    )))
}
