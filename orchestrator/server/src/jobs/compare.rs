//! Runs one job. The server builds the benchmarks, and the jail builds and measures the engines.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use etalon_runner::{BenchmarkRequest, Bundle, Executor, HostRequest, Plan, RunRequest};
use etalon_support::process::{self, log_tail};
use etalon_support::{Failure, IoContext, Result, write_json};
use etalon_workspace::{Context, JobRepository, SlurmSettings};

use super::capture::Capture;
use super::jail::Jail;

const USUAL_SECONDS: u32 = 2 * 3600;
const LOG_LIMIT_MIB: u32 = 16;

/// Fails if somebody else has made the folder.
const ENTER: &str = r#"mkdir -m 700 "$HOME" && exec "$@""#;

/// A pull request to measure against its base. Both commits are whole ids.
pub(super) struct Comparison<'a> {
    pub(super) url: String,
    pub(super) base: String,
    pub(super) head: &'a str,
    pub(super) targets: Vec<String>,
    pub(super) repository: &'a JobRepository,
    /// What the repository's `arguments` ask for.
    pub(super) request: RunRequest,
}

/// Gives the path of the run file.
pub(super) fn compare(context: &Context, jail: &Jail, comparison: &Comparison) -> Result<PathBuf> {
    jail.prepare()?;
    let inputs = jail.home.with_added_extension("in");
    let _ = fs::remove_dir_all(&inputs);
    fs::create_dir(&inputs).writing(&inputs)?;
    let run = write_inputs(context, comparison, &inputs)
        .and_then(|()| measure(context, jail, comparison, &inputs));
    let _ = fs::remove_dir_all(&inputs);
    run
}

/// Writes the job's request, its benchmarks, its script and this binary, for reading only.
fn write_inputs(context: &Context, comparison: &Comparison, folder: &Path) -> Result<()> {
    let benchmarks_only = RunRequest {
        benchmarks: BenchmarkRequest::of(comparison.targets.clone()),
        host: HostRequest::UNPINNED,
        ..RunRequest::default()
    };
    let plan = Plan::resolve(context, benchmarks_only)?.complete()?;
    let store = folder.join("store").to_string_lossy().into_owned();
    let mut request = RunRequest {
        bundle: Some(Bundle::send(context, store, &plan.benchmarks, &[])?),
        executor: Executor::Local,
        ..comparison.request.clone()
    };
    // These are where `job.sh` leaves the two sides.
    let sides = if comparison.repository.build.is_empty() {
        ["./base", "./head"]
    } else {
        ["./base.out/libengine.so", "./head.out/libengine.so"]
    };
    request
        .engines
        .get_or_insert_default()
        .names
        .extend(sides.map(String::from));
    write_json(&folder.join("request.json"), &request)?;
    fs::write(folder.join("job.sh"), include_str!("job.sh")).writing(folder)?;
    fs::copy("/proc/self/exe", folder.join("etalon")).writing(folder)?;
    let mut entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.try_for_each(|entry| {
        fs::set_permissions(entry.path(), Permissions::from_mode(0o755)).writing(entry.path())
    })
}

fn measure(
    context: &Context,
    jail: &Jail,
    comparison: &Comparison,
    inputs: &Path,
) -> Result<PathBuf> {
    let data = &context.workspace.settings.data_dir;
    let run_limit_mib = context.workspace.settings.server.upload_limit_mib;
    let (mut run, stdout) = Capture::start(&data.join("job.jsonl"), run_limit_mib)?;
    let (mut log, stderr) = Capture::start(&data.join("job.log"), LOG_LIMIT_MIB)?;
    let mut command = jail.script(ENTER, [""; 0]);
    if jail.on_cluster {
        // The address of a store may hold a password.
        let settings = SlurmSettings {
            store: None,
            folder: None,
            ..context.workspace.settings.slurm.clone()
        };
        let limit_mib = LOG_LIMIT_MIB.saturating_add(run_limit_mib);
        command
            .arg(inputs.join("etalon"))
            .args(["submit", &serde_json::json!(settings).to_string()])
            .arg(jail.home.join("batch"))
            .args([&format!("--output-limit-mib={limit_mib}"), "--"]);
    }
    command
        .arg("/bin/sh")
        .args(["job.sh", "etalon", "request.json"].map(|name| inputs.join(name)))
        .args([
            &comparison.url,
            &comparison.base,
            comparison.head,
            &comparison.repository.build.join("\n"),
        ])
        .stdout(stdout)
        .stderr(stderr);
    let seconds = jail
        .settings
        .time_limit_seconds
        .map_or(USUAL_SECONDS, u32::from);
    let _host_guard = (!jail.on_cluster)
        .then(|| context.lock_host())
        .transpose()?;
    let deadline = Instant::now() + Duration::from_secs(seconds.into());
    let mut child = command.spawn().map_err(cannot_run)?;
    // The command holds the pipes open.
    drop(command);
    let status = process::wait(&child, || {
        // An error in copying shows again when the capture is finished.
        let is_over = |capture: &mut Capture| capture.is_over_limit().unwrap_or(true);
        context.interrupt.check().is_err()
            || Instant::now() >= deadline
            || is_over(&mut log)
            || is_over(&mut run)
    });
    let cleared = jail.clear();
    let _ = child.kill().and_then(|()| child.wait());
    context.interrupt.check().and(cleared)?;
    let is_log_over = log.finish()?;
    let is_run_over = run.finish()?;
    let fault = match status.map_err(cannot_run)? {
        _ if is_log_over => {
            format!("it printed over {LOG_LIMIT_MIB} MiB, the limit for a job's log")
        }
        _ if is_run_over => {
            format!("its results are over {run_limit_mib} MiB, the limit for an upload")
        }
        None => format!("it took over {seconds} s, the limit for a job"),
        Some(status) if status.exit_status() != Some(0) => {
            "it could not be built or measured".into()
        }
        Some(_) => return Ok(run.path),
    };
    Err(Failure::check(format!(
        "{fault}; its log ends:{}",
        log_tail(&log.path)
    )))
}

fn cannot_run(error: std::io::Error) -> Failure {
    Failure::environment(format!("cannot run the job: {error}"))
}
