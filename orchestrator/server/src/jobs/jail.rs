//! The user that runs pull requests' code. It gets no variable, group or terminal of the server's.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use etalon_model::Digest;
use etalon_support::{Failure, IoContext, Result, process, write_atomically};
use etalon_workspace::{Context, PullRequestSettings};
use rustix::process::geteuid;

const NOBODY: u32 = 65534;
const CLUSTER_VARIABLES: [&str; 2] = ["SLURM_CONF", "SLURM_CLUSTERS"];

/// Prints the first thing that this user can do and should not. Its arguments are the server's data
/// folder, its cache, and Docker's sockets.
const PROBE: &str = r#"
if [ -r "$1" ] || [ -x "$1" ]; then echo "read $1"; exit; fi
find "$2" -maxdepth 3 -writable ! -type l -printf 'write to %p\n' -quit 2>/dev/null
shift 2
for socket; do if [ -w "$socket" ]; then echo "use Docker, through $socket"; fi; done"#;

/// Ends all of this user's processes, and removes the folder that it is given. A second word has
/// it cancel the user's jobs on the cluster too.
const CLEAR: &str = r#"kill -s KILL -- -1; [ -z "$2" ] || scancel --user="$(id -u)"; chmod -R u+rwx "$1"; rm -rf "$1""#;

pub(crate) struct Jail<'a> {
    context: &'a Context,
    pub(super) settings: &'a PullRequestSettings,
    pub(super) on_cluster: bool,
    uid: u32,
    gid: u32,
    /// Each job makes this folder, which is removed afterwards.
    pub(super) home: PathBuf,
}

fn refusal(why: impl std::fmt::Display) -> Failure {
    Failure::input(format!("server.pull_requests.user: {why}"))
}

impl<'a> Jail<'a> {
    pub(crate) fn new(
        context: &'a Context,
        settings: &'a PullRequestSettings,
        on_cluster: bool,
    ) -> Result<Self> {
        let user = &settings.user;
        let id = |flag| {
            let mut command = Command::new("id");
            let finished = process::run(command.args([flag, "--", user]), &[], &context.interrupt);
            finished.ok()?.text().parse::<u32>().ok()
        };
        let uid = id("-u").or(user.parse().ok());
        let uid = uid.ok_or_else(|| {
            refusal(format_args!(
                "there is no user {user:?}; add one with `useradd --system`"
            ))
        })?;
        let gid = id("-g").unwrap_or(uid);
        if [0, NOBODY, geteuid().as_raw()].contains(&uid) || gid == 0 {
            return Err(refusal(format_args!(
                "{user} is not for jobs alone; add a user with `useradd --system`"
            )));
        }
        if on_cluster && settings.folder.is_none() {
            return Err(Failure::input(
                "--executor slurm needs a folder that the nodes share; set server.pull_requests.folder",
            ));
        }
        let workspace = &context.workspace.settings;
        let folder = workspace
            .folder
            .join(settings.folder.clone().unwrap_or_else(|| "/var/tmp".into()));
        let name = Digest::of(workspace.data_dir.as_os_str().as_encoded_bytes()).short();
        let home = folder.join(format!("etalon-job-{name}"));
        Ok(Self {
            context,
            settings,
            on_cluster,
            uid,
            gid,
            home,
        })
    }

    /// Runs a shell script as the user. A server that is not root needs a rule of sudo's for that.
    pub(super) fn script(
        &self,
        text: &str,
        words: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Command {
        let mut command = Command::new(if geteuid().is_root() {
            "setsid"
        } else {
            "sudo"
        });
        if geteuid().is_root() {
            command.uid(self.uid).gid(self.gid)
        } else {
            command.args(["-n", "-u", &format!("#{}", self.uid), "--", "setsid"])
        };
        let path = "/usr/local/bin:/usr/bin:/bin";
        // The job's user submits it, and must reach the same cluster.
        let cluster = CLUSTER_VARIABLES
            .iter()
            .filter(|_| self.on_cluster)
            .filter_map(|name| Some(format!("{name}={}", std::env::var(name).ok()?)));
        let given = self
            .settings
            .environment
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        command
            .env_clear()
            .env("PATH", path)
            .current_dir("/")
            .stdin(Stdio::null())
            .args([
                "--wait",
                "setpriv",
                "--no-new-privs",
                "env",
                "-i",
                &format!("PATH={path}"),
            ])
            .args(cluster.chain(given))
            .arg(format!("HOME={}", self.home.display()))
            .args(["/bin/sh", "-c", text, "job"])
            .args(words);
        command
    }

    /// Refuses a user that could do harm, and ends whatever an earlier job left.
    pub(crate) fn prepare(&self) -> Result<()> {
        let settings = &self.context.workspace.settings;
        let user = &self.settings.user;
        let data = &settings.data_dir;
        let cache = &settings.cache_dir;
        fs::set_permissions(data, Permissions::from_mode(0o700)).writing(data)?;
        // Jobs kill all of this user's processes, so on first use refuse a user who has any.
        let claim = data.join("job-user");
        let uid = self.uid.to_string();
        if fs::read_to_string(&claim).ok().as_ref() != Some(&uid) {
            let mut processes = fs::read_dir("/proc").into_iter().flatten().flatten();
            if processes.any(|entry| entry.metadata().is_ok_and(|found| found.uid() == self.uid)) {
                return Err(refusal(format_args!(
                    "{user} has processes, which a job's end would kill; give a user for jobs alone"
                )));
            }
            write_atomically(&claim, uid)?;
        }
        let named = std::env::var("DOCKER_HOST").unwrap_or_default();
        let places = [
            data,
            cache,
            &"/var/run/docker.sock".into(),
            &named.trim_start_matches("unix://").into(),
        ];
        let probed = self.script(PROBE, places).output();
        let probed = probed.map_err(|error| {
            Failure::environment(format!(
                "cannot become {user}: {error}; install sudo and util-linux"
            ))
        })?;
        let found = String::from_utf8_lossy(&probed.stdout);
        let complaint = String::from_utf8_lossy(&probed.stderr);
        match found.lines().next() {
            Some(power) => Err(refusal(format_args!(
                "{user} can {power}; take that right away"
            ))),
            None if probed.status.success() => self.check_folder().and_then(|()| self.clear()),
            None => Err(Failure::environment(format!(
                "cannot become {user}: {}; let this user run any command as it, through sudo",
                complaint.trim()
            ))),
        }
    }

    fn check_folder(&self) -> Result<()> {
        let folder = self.home.parent().unwrap_or(&self.home);
        let tested = self
            .script(r#"[ -w "$1" ] && [ -x "$1" ]"#, [folder])
            .status();
        if tested.is_ok_and(|status| status.success()) {
            return Ok(());
        }
        Err(Failure::input(format!(
            "server.pull_requests.folder: {} cannot write to {}; make it with `mkdir -m 1777`, or name another",
            self.settings.user,
            folder.display()
        )))
    }

    pub(super) fn clear(&self) -> Result<()> {
        let mut command = self.script(CLEAR, [&self.home]);
        command.args(self.on_cluster.then_some("slurm"));
        let ran = command.stdout(Stdio::null()).stderr(Stdio::null()).status();
        if ran.is_err() || self.home.symlink_metadata().is_ok() {
            let home = self.home.display();
            return Err(Failure::environment(format!(
                "cannot remove {home}; remove it by hand"
            )));
        }
        Ok(())
    }
}
