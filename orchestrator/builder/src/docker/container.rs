//! One container from creation to removal: a tar goes in at `/`, and `/output` comes back.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use bollard::errors::Error;
use bollard::models::{ContainerCreateBody, ContainerSummary};
use bollard::query_parameters::{
    AttachContainerOptionsBuilder, DownloadFromContainerOptionsBuilder,
    ListContainersOptionsBuilder, RemoveContainerOptionsBuilder, UploadToContainerOptionsBuilder,
};
use etalon_support::{Failure, IoContext, Result, Transcript};
use etalon_workspace::Cache;
use futures_util::{StreamExt, TryStreamExt};
use tokio_util::io::ReaderStream;

use super::{Daemon, OWNER_LABEL, REQUEST, TRANSFER, tolerate, within};

const HOST_LABEL: &str = "etalon.host";
const LEASE_LABEL: &str = "etalon.lease";
const MAX_LOG_BYTES: u64 = 64 << 20;
const MAX_OUTPUT_BYTES: u64 = 4 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Code(i64),
    OutOfMemory,
    OutOfTime,
}

/// A container is removed when this is dropped, however the work ended.
pub(crate) struct Container<'a> {
    daemon: &'a Daemon,
    id: String,
}

pub(crate) struct Leftover {
    pub(crate) id: String,
    pub(crate) created: SystemTime,
}

impl Daemon {
    pub(crate) fn create_container(
        &self,
        mut config: ContainerCreateBody,
    ) -> Result<Container<'_>> {
        self.interrupt.check()?;
        config.labels = Some(HashMap::from([
            (OWNER_LABEL.into(), "container".into()),
            (HOST_LABEL.into(), host_name()),
            (
                LEASE_LABEL.into(),
                self.lease.to_string_lossy().into_owned(),
            ),
        ]));
        let create = self.docker.create_container(None, config);
        let id = self.call_uninterrupted("create a container", create)?.id;
        Ok(Container { daemon: self, id })
    }

    pub(crate) fn remove_container(&self, id: &str) -> Result<()> {
        let options = RemoveContainerOptionsBuilder::new()
            .force(true)
            .v(true)
            .build();
        let remove = self.docker.remove_container(id, Some(options));
        // The second means that another process is removing it.
        let remove = async { tolerate(&[404, 409], remove.await) };
        self.call_uninterrupted("remove a container", remove)
            .map(drop)
    }

    /// Our containers whose process has died. Those that another machine created are left out.
    pub(crate) fn leftover_containers(&self) -> Result<Vec<Leftover>> {
        let labels = [
            format!("{OWNER_LABEL}=container"),
            format!("{HOST_LABEL}={}", host_name()),
        ];
        let filters = HashMap::from([("label", labels.to_vec())]);
        let options = ListContainersOptionsBuilder::new()
            .all(true)
            .filters(&filters)
            .build();
        let list = self.docker.list_containers(Some(options));
        let all = self.call("list containers", REQUEST, list)?;
        let orphan = |container: ContainerSummary| {
            let lease = container.labels?.remove(LEASE_LABEL)?;
            let created = Duration::from_secs(container.created?.try_into().ok()?);
            (!Cache::is_live(Path::new(&lease))).then_some(Leftover {
                id: container.id?,
                created: SystemTime::UNIX_EPOCH + created,
            })
        };
        Ok(all.into_iter().filter_map(orphan).collect())
    }
}

fn host_name() -> String {
    rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .into_owned()
}

impl Container<'_> {
    pub(crate) fn upload(&self, tar: &Path) -> Result<()> {
        let file = tokio::fs::File::from_std(File::open(tar).writing(tar)?);
        let body = bollard::body_try_stream(ReaderStream::with_capacity(file, 1 << 18));
        let options = UploadToContainerOptionsBuilder::new().path("/").build();
        let upload = self
            .daemon
            .docker
            .upload_to_container(&self.id, Some(options), body);
        self.daemon
            .call("copy files into a container", TRANSFER, upload)
    }

    /// Runs it to its end, with both its streams in `log`.
    pub(crate) fn run(&self, limit: Duration, log: &Path, on_line: &dyn Fn(&str)) -> Result<Exit> {
        let daemon = self.daemon;
        let docker = &daemon.docker;
        let mut file = File::create(log).writing(log)?;
        let options = AttachContainerOptionsBuilder::new()
            .stream(true)
            .stdout(true)
            .stderr(true);
        let attach = docker.attach_container(&self.id, Some(options.build()));
        let mut output = daemon
            .call("attach to a container", REQUEST, attach)?
            .output;
        daemon.call_uninterrupted("start a container", docker.start_container(&self.id, None))?;

        let mut transcript = Transcript::default();
        let mut logged = Ok(());
        let follow = async {
            while let Some(frame) = output.try_next().await? {
                let lines = transcript.push(&frame.into_bytes(), on_line);
                logged = append_to_log(&mut file, &lines);
                if logged.is_err() {
                    return Ok(());
                }
            }
            match docker.wait_container(&self.id, None).next().await {
                Some(Err(Error::DockerContainerWaitError { .. }) | Ok(_)) | None => Ok(()),
                Some(Err(error)) => Err(error),
            }
        };
        let follow = within(limit, &daemon.interrupt, follow);
        let ended = daemon.runtime.block_on(follow)?;
        logged
            .and_then(|()| append_to_log(&mut file, &transcript.finish()))
            .writing(log)?;
        let Some(ended) = ended else {
            return Ok(Exit::OutOfTime);
        };
        let inspect = async {
            ended?;
            docker.inspect_container(&self.id, None).await
        };
        let inspected = daemon.call("run a container", REQUEST, inspect)?;
        let state = inspected.state.unwrap_or_default();
        match state.exit_code {
            _ if state.running == Some(true) => Err(Failure::environment(
                "Docker lost track of a running container; try again",
            )),
            Some(code) if code == 0 || state.oom_killed != Some(true) => Ok(Exit::Code(code)),
            _ => Ok(Exit::OutOfMemory),
        }
    }

    /// Saves one of its folders as a tar.
    pub(crate) fn download(&self, folder: &str, tar: &Path) -> Result<()> {
        let mut file = File::create(tar).writing(tar)?;
        let options = DownloadFromContainerOptionsBuilder::new()
            .path(folder)
            .build();
        let download = async {
            let mut stream = self
                .daemon
                .docker
                .download_from_container(&self.id, Some(options));
            let mut size = 0;
            while let Some(bytes) = stream.try_next().await? {
                size += bytes.len() as u64;
                if size > MAX_OUTPUT_BYTES {
                    return Ok(Err(Failure::check(
                        "its output is over the limit of 4 GiB; write less to $OUT",
                    )));
                }
                if let Err(failure) = file.write_all(&bytes).writing(tar) {
                    return Ok(Err(failure));
                }
            }
            Ok(Ok(()))
        };
        self.daemon
            .call("copy files out of a container", TRANSFER, download)?
    }
}

impl Drop for Container<'_> {
    fn drop(&mut self) {
        // If the daemon is gone, `etalon clean` finds the container by its labels later.
        let _ = self.daemon.remove_container(&self.id);
    }
}

/// A log that reaches its limit starts again, since its end is what explains a failure.
fn append_to_log(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    if file.stream_position()? > MAX_LOG_BYTES {
        file.set_len(0)?;
        file.rewind()?;
        file.write_all(b"[earlier output dropped]\n")?;
    }
    file.write_all(bytes)
}
