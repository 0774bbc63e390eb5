//! A blocking client of the Docker API, in which every call has a deadline and can be interrupted.

use std::future::Future;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bollard::Docker;
use bollard::errors::Error;
use etalon_model::{Finding, Status};
use etalon_support::{Failure, Interrupt, Result};
use tokio::runtime::Runtime;

mod address;
mod container;
mod images;

pub(crate) use container::Exit;

/// This label is on every image and container that we create, and on nothing else.
pub(crate) const OWNER_LABEL: &str = "etalon.created";

const HANDSHAKE: Duration = Duration::from_secs(15);
const REQUEST: Duration = Duration::from_secs(120);
const TRANSFER: Duration = Duration::from_secs(1800);

pub(crate) struct Daemon {
    docker: Docker,
    runtime: Runtime,
    interrupt: Interrupt,
    /// Tells `etalon clean` whether our containers still have an owner.
    lease: PathBuf,
    /// Its name and version.
    product: String,
    pub(crate) architecture: String,
}

pub(crate) struct DaemonMachine {
    pub(crate) cpus: usize,
    /// Whether it can confine a container to some of them, which a rootless daemon often cannot.
    pub(crate) has_cpuset: bool,
}

/// Whether Docker can be used, as one of the host's checks.
pub fn docker_finding(interrupt: &Interrupt) -> Finding {
    let error = match Daemon::connect(interrupt, Path::new("")) {
        Ok(daemon) => {
            let message = format!("{} answers", daemon.product);
            return Finding::new("docker", Status::Ok, message);
        }
        Err(error) => error,
    };
    let (failure, fix) = match error {
        ConnectError::Forbidden(failure) => (failure, "sudo usermod -aG docker $USER"),
        ConnectError::Other(failure) => (failure, "sudo systemctl start docker"),
    };
    Finding::new("docker", Status::Limited, failure.message).with_fix(fix)
}

#[derive(derive_more::From)]
pub(crate) enum ConnectError {
    /// This user may not use the daemon's socket.
    Forbidden(Failure),
    #[from]
    Other(Failure),
}

impl From<ConnectError> for Failure {
    fn from(error: ConnectError) -> Self {
        let (ConnectError::Forbidden(failure) | ConnectError::Other(failure)) = error;
        failure
    }
}

impl Daemon {
    pub(crate) fn connect(interrupt: &Interrupt, lease: &Path) -> Result<Self, ConnectError> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .map_err(|error| Failure::environment(format!("cannot start a thread: {error}")))?;
        let address = address::find()?;
        let handshake = async {
            let docker = Docker::connect_with_host(&address)?
                .with_timeout(TRANSFER)
                .negotiate_version()
                .await?;
            let version = docker.version().await?;
            Ok((docker, version))
        };
        let (docker, version) = runtime
            .block_on(within(HANDSHAKE, interrupt, handshake))?
            .unwrap_or(Err(Error::RequestTimeoutError))
            .map_err(|error| unreachable_daemon(&address, &error))?;
        let mut components = version.components.iter().flatten();
        let is_podman = components.any(|component| component.name.starts_with("Podman"));
        let name = if is_podman { "Podman" } else { "Docker Engine" };
        Ok(Self {
            docker,
            runtime,
            interrupt: interrupt.clone(),
            lease: lease.to_owned(),
            product: format!("{name} {}", version.version.unwrap_or_default()),
            architecture: version.arch.unwrap_or_default(),
        })
    }

    pub(crate) fn machine(&self) -> Result<DaemonMachine> {
        let info = self.call("describe its machine", REQUEST, self.docker.info())?;
        Ok(DaemonMachine {
            cpus: info.ncpu.unwrap_or(1).unsigned_abs() as usize,
            has_cpuset: info.cpu_set == Some(true),
        })
    }

    /// `action` completes "Docker could not …".
    fn call<T>(
        &self,
        action: &str,
        limit: Duration,
        call: impl Future<Output = Result<T, Error>>,
    ) -> Result<T> {
        self.finish(action, within(limit, &self.interrupt, call))
    }

    /// Ignores an interruption, since a call abandoned halfway could leave a container behind.
    fn call_uninterrupted<T>(
        &self,
        action: &str,
        call: impl Future<Output = Result<T, Error>>,
    ) -> Result<T> {
        self.finish(action, within(REQUEST, &Interrupt::default(), call))
    }

    fn finish<T>(
        &self,
        action: &str,
        call: impl Future<Output = Result<Option<Result<T, Error>>>>,
    ) -> Result<T> {
        let answer = self
            .runtime
            .block_on(call)?
            .unwrap_or(Err(Error::RequestTimeoutError));
        answer.map_err(|error| {
            Failure::environment(format!(
                "Docker could not {action}: {}; check the daemon and its disk space",
                root_cause(&error)
            ))
        })
    }
}

/// Awaits `work`, and returns `None` if time runs out.
async fn within<T>(
    limit: Duration,
    interrupt: &Interrupt,
    work: impl Future<Output = T>,
) -> Result<Option<T>> {
    let interrupted = async {
        loop {
            if let Err(failure) = interrupt.check() {
                return failure;
            }
            tokio::time::sleep(Interrupt::POLL).await;
        }
    };
    tokio::select! {
        biased;
        failure = interrupted => Err(failure),
        done = tokio::time::timeout(limit, work) => Ok(done.ok()),
    }
}

fn unreachable_daemon(address: &str, error: &Error) -> ConnectError {
    let failure = |next: &str| {
        Failure::environment(format!(
            "building needs Docker, which does not answer at {address} ({}); {next}",
            root_cause(error)
        ))
    };
    let is_forbidden = causes(error)
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::PermissionDenied);
    if is_forbidden {
        ConnectError::Forbidden(failure("join the `docker` group"))
    } else if address.starts_with("ssh:") || address.ends_with(":2376") {
        failure("SSH and TLS are not supported, so forward its socket and set DOCKER_HOST").into()
    } else {
        failure("start Docker Engine or set DOCKER_HOST").into()
    }
}

fn causes(error: &Error) -> impl Iterator<Item = &(dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error as &dyn std::error::Error), |error| {
        error.source()
    })
}

fn root_cause(error: &Error) -> String {
    match error {
        Error::DockerStreamError { error } => return error.clone(),
        Error::DockerResponseServerError { message, .. } => return message.trim().to_owned(),
        _ => {}
    }
    causes(error)
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}

/// Turns the given refusals, such as 404, into `None`.
fn tolerate<T>(statuses: &[u16], answer: Result<T, Error>) -> Result<Option<T>, Error> {
    match answer {
        Err(Error::DockerResponseServerError { status_code, .. })
            if statuses.contains(&status_code) =>
        {
            Ok(None)
        }
        other => other.map(Some),
    }
}
