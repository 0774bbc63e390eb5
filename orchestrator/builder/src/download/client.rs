//! Runs a download script on the host, or in a networked container if the host lacks its client.

use std::env;
use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use bollard::models::{ContainerCreateBody, HostConfig};
use etalon_support::process::{self, Finished, log_tail};
use etalon_support::{Failure, Fault, IoContext, Result, disk, write_atomically};
use etalon_workspace::Downloads;
use tempfile::TempDir;

use crate::docker::Exit;
use crate::tree::Tree;
use crate::{Session, archive};

const PRELUDE: &str = include_str!("../../scripts/prelude.sh");
const CLIENT_MISSING: i64 = 127;
const CONTAINER_LIMIT: Duration = Duration::from_secs(4 * 3600);
const PROXIES: [&str; 4] = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"];

pub(crate) struct Request {
    files: Vec<(PathBuf, String)>,
    variables: Vec<(&'static str, String)>,
    /// The target under whose name its progress is shown.
    label: Option<String>,
}

pub(crate) struct Response {
    folder: TempDir,
    pub(crate) status: i64,
    /// The end of what the client printed, as indented lines to put after a message.
    pub(crate) complaint: String,
}

impl Response {
    pub(crate) fn file(&self, name: &str) -> Option<PathBuf> {
        Some(self.folder.path().join("out").join(name)).filter(|path| path.is_file())
    }
}

impl Request {
    pub(crate) fn new(script: &str) -> Self {
        Self {
            files: vec![("download.sh".into(), format!("{PRELUDE}\n{script}"))],
            variables: Vec::new(),
            label: None,
        }
    }

    pub(crate) fn shown_as(self, label: &str) -> Self {
        let label = Some(label.to_owned());
        Self { label, ..self }
    }

    fn show(&self, session: &Session, line: &str) {
        if let Some(label) = &self.label {
            session.output(label, line);
        }
    }

    pub(crate) fn file(mut self, name: impl Into<PathBuf>, text: String) -> Self {
        self.files.push((name.into(), text));
        self
    }

    pub(crate) fn set(mut self, name: &'static str, value: impl ToString) -> Self {
        self.variables.push((name, value.to_string()));
        self
    }

    pub(crate) fn run(self, session: &Session) -> Result<Response> {
        let settings = &session.workspace.settings;
        let mirror = settings.debian_mirror.as_deref().unwrap_or_default();
        let snapshot = settings.debian_snapshot.as_deref().unwrap_or_default();
        let request = self.set("MIRROR", mirror).set("SNAPSHOT", snapshot);
        let folder = session.cache()?.scratch()?;
        let log = folder.path().join("log");
        let mut status = CLIENT_MISSING;
        let mut complaint = String::new();
        if settings.downloads != Downloads::Container {
            let finished = request.on_host(session, folder.path())?;
            status = finished.code;
            complaint = finished.complaint();
        }
        if settings.downloads != Downloads::Host && status == CLIENT_MISSING {
            match request.in_container(session, folder.path(), &log) {
                Ok(code) => {
                    status = code;
                    complaint = log_tail(&log);
                }
                Err(failure) if failure.fault == Fault::Interrupted => return Err(failure),
                Err(failure) => {
                    complaint += &format!("\n    the download container is no help: {failure}")
                }
            }
        }
        if status != 0 {
            // Curl, for one, says only that it could not write.
            disk::check_room(folder.path())?;
        }
        Ok(Response {
            folder,
            status,
            complaint,
        })
    }

    fn on_host(&self, session: &Session, folder: &Path) -> Result<Finished> {
        for (name, text) in &self.files {
            write_atomically(&folder.join(name), text)?;
        }
        fs::create_dir(folder.join("out")).writing(folder)?;
        let mut command = Command::new("/bin/sh");
        command
            .arg("download.sh")
            .current_dir(folder)
            .envs(self.variables.iter().cloned())
            .envs([("LC_ALL", "C"), ("IN_CONTAINER", "")])
            .env("OUT", folder.join("out"))
            .env("USER_FOLDER", env::current_dir().unwrap_or_default());
        let on_line = |line: &str| self.show(session, line);
        process::run_watched(&mut command, &[], &session.workspace.interrupt, &on_line)
            .map_err(|failure| failure.about("downloading"))
    }

    fn in_container(&self, session: &Session, folder: &Path, log: &Path) -> Result<i64> {
        let daemon = session.daemon()?;
        let image = &session.workspace.settings.download_image;
        daemon.pull_image_if_absent(image)?;
        let mut variables = vec!["IN_CONTAINER=1".to_owned(), "OUT=/output".to_owned()];
        for (name, value) in &self.variables {
            variables.push(format!("{name}={value}"));
        }
        for (name, value) in env::vars_os() {
            if PROXIES.iter().any(|proxy| name.eq_ignore_ascii_case(proxy)) {
                variables.push(format!("{}={}", name.display(), value.display()));
            }
        }

        let transfer = folder.join("transfer.tar");
        let pack = || {
            let mut tree = Tree::new(BufWriter::new(File::create(&transfer)?));
            tree.folder(Path::new("output"), 0o777)?;
            for (name, text) in &self.files {
                tree.text(Path::new("input").join(name), text)?;
            }
            // A network that inspects TLS needs the host's authorities.
            if let Some(bundle) =
                env::var_os("SSL_CERT_FILE").and_then(|path| fs::read_to_string(path).ok())
            {
                tree.text("usr/local/share/ca-certificates/host.crt", &bundle)?;
            }
            tree.finish().map(drop)
        };
        pack().writing(&transfer)?;
        let container = daemon.create_container(ContainerCreateBody {
            image: Some(image.clone()),
            entrypoint: Some(vec!["/bin/sh".into(), "download.sh".into()]),
            working_dir: Some("/input".into()),
            env: Some(variables),
            host_config: Some(HostConfig {
                // Mirrors and proxies are often reachable only as the host sees them.
                network_mode: Some("host".into()),
                ..Default::default()
            }),
            ..Default::default()
        })?;
        container.upload(&transfer)?;
        let Exit::Code(status) =
            container.run(CONTAINER_LIMIT, log, &|line| self.show(session, line))?
        else {
            return Err(Failure::environment("it ran out of time or memory"));
        };
        container.download("/output", &transfer)?;
        archive::extract_output(&transfer, &folder.join("out")).writing(folder)?;
        Ok(status)
    }
}
