//! A real Slurm of two nodes, `n1` and `n2`, on this machine's loopback.

use std::process::{Command, Stdio};

use super::server::{Daemon, free_port};
use super::{Ran, Sandbox, wait_until};

pub(crate) struct Cluster {
    /// The two nodes, the controller and MUNGE, in the order in which they are to end.
    daemons: Vec<Daemon>,
    pub(crate) settings: String,
    home: Sandbox,
}

impl Cluster {
    pub(crate) fn start() -> Self {
        Self::start_with("")
    }

    /// `more` is further lines of `slurm.conf`.
    pub(crate) fn start_with(more: &str) -> Self {
        let home = Sandbox::new();
        let folder = home.shell("chmod 755 ..; mkdir state n1 n2; pwd");
        let host = home.shell("hostname -s");
        let user = home.shell("id -un");
        let [controller, first, second] = [(); 3].map(|()| free_port());
        let settings = format!(
            "ClusterName=test\nSlurmctldHost={host}(127.0.0.1)\nSlurmctldPort={controller}\nSlurmUser={user}\nSlurmdUser={user}\n\
             CommunicationParameters=NoInAddrAny,NoCtldInAddrAny\nAuthInfo=socket={folder}/munge.sock,cred_expire=5\n\
             StateSaveLocation={folder}/state\nSlurmdSpoolDir={folder}/%n\nSlurmctldPidFile={folder}/controller.pid\n\
             SlurmdPidFile={folder}/%n.pid\nProctrackType=proctrack/linuxproc\nSlurmdTimeout=20\nReturnToService=2\nKillWait=5\nTaskProlog={folder}/prolog\n\
             SchedulerParameters=batch_sched_delay=0,sched_interval=1\n\
             NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 Port={first} CPUs=1 Features=old\n\
             NodeName=n2 NodeHostname={host} NodeAddr=127.0.0.1 Port={second} CPUs=1 Features=new\n\
             PartitionName=bench Nodes=n1,n2 Default=YES State=UP\n{more}\n"
        );
        let settings = home.write("slurm.conf", settings).display().to_string();
        // The nodes stand for two machines, so each has a lock of its own.
        home.write(
            "prolog",
            format!("#!/bin/sh\necho export ETALON_HOST_LOCK={folder}/$SLURMD_NODENAME.lock\n"),
        );
        home.shell("chmod 755 prolog; umask 077; head -c 64 /dev/urandom >munge.key");
        let mut cluster = Self {
            daemons: Vec::new(),
            settings,
            home,
        };
        let munge = [
            "socket=munge.sock",
            "key-file=munge.key",
            "pid-file=munge.pid",
            "seed-file=munge.seed",
        ];
        cluster.launch(&format!(
            "munged -F --force{}",
            munge
                .map(|option| format!(" --{}", option.replace('=', &format!("={folder}/"))))
                .into_iter()
                .collect::<String>()
        ));
        wait_until("MUNGE listens", || cluster.home.path("munge.sock").exists());
        ["slurmctld -D", "slurmd -D -N n2", "slurmd -D -N n1"]
            .into_iter()
            .for_each(|words| cluster.launch(words));
        wait_until("both nodes are idle", || {
            cluster.ask("sinfo -h -o '%D %t' || true") == "2 idle"
        });
        cluster
    }

    fn launch(&mut self, words: &str) {
        let mut command = Command::new("sh");
        command
            .args([
                "-c",
                &format!("PATH=$PATH:/usr/sbin; exec {words} >>daemons.log 2>&1"),
            ])
            .current_dir(self.home.path(""));
        self.daemons.insert(
            0,
            Daemon(command.env("SLURM_CONF", &self.settings).spawn().unwrap()),
        );
    }

    /// A shell line, with Slurm's commands pointed at this cluster.
    pub(crate) fn ask(&self, line: &str) -> String {
        self.home
            .shell(&format!("export SLURM_CONF='{}'; {line}", self.settings))
    }

    /// With no Docker.
    pub(crate) fn command(&self, sandbox: &Sandbox, words: &str) -> Command {
        let mut command = sandbox.command(&format!("{words} --executor slurm"));
        command.env("SLURM_CONF", &self.settings).env(
            "DOCKER_HOST",
            format!("unix://{}", sandbox.path("no.sock").display()),
        );
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn run(&self, sandbox: &Sandbox, words: &str) -> Ran {
        Ran::of(&mut self.command(sandbox, words))
    }

    /// Its job goes on, unknown to Slurm.
    pub(crate) fn kill_n1(&mut self) {
        self.daemons.remove(0);
    }

    pub(crate) fn wait_for_an_empty_queue(&self) {
        wait_until("the queue is empty", || self.ask("squeue -h").is_empty());
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // A step's daemon outlives its node's, and would wait for the controller for ever.
        let script = "for step in $(pgrep -x slurmstepd); do \
            ! tr '\\0' '\\n' </proc/$step/environ | grep -qxF \"SLURM_CONF=$0\" || kill -KILL $step; done";
        self.daemons.clear();
        let _ = Command::new("sh")
            .args(["-c", script, &self.settings])
            .stderr(Stdio::null())
            .status();
    }
}
