//! Waits for HTTP from blocking code, within the stall limit, and puts its faults into words.

use std::error::Error;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;
use etalon_support::{Attempt, AttemptError, Failure, Interrupt, Result};
use futures_util::{Stream, StreamExt};
use itertools::Itertools;
use reqwest::StatusCode;
use tokio::runtime::{Builder, Handle, Runtime};

use crate::download::Download;

const TIMEOUT_VARIABLE: &str = "ETALON_STORE_TIMEOUT";
const DEFAULT_STALL_LIMIT: Duration = Duration::from_secs(30);
pub(crate) const USER_AGENT: &str = concat!("etalon/", env!("CARGO_PKG_VERSION"));

pub(crate) struct Network {
    /// `None` only while dropping.
    runtime: Option<Runtime>,
    handle: Handle,
    stall_limit: Duration,
    pub(crate) interrupt: Interrupt,
}

/// Lets a long request show that bytes are still moving.
#[derive(Clone, Default)]
pub(crate) struct Progress(Arc<AtomicBool>);

impl Progress {
    pub(crate) fn note(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Network {
    pub(crate) fn new(interrupt: &Interrupt) -> Result<Self> {
        let stall_limit = stall_limit()?;
        choose_tls_provider();
        // The worker reads the socket while the caller's thread hashes and writes.
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .map_err(|error| {
                Failure::environment(format!(
                    "cannot start networking: {error}; check the limit on open files"
                ))
            })?;
        Ok(Self {
            handle: runtime.handle().clone(),
            runtime: Some(runtime),
            stall_limit,
            interrupt: interrupt.clone(),
        })
    }

    pub(crate) fn wait<T>(&self, future: impl Future<Output = T>) -> Attempt<T> {
        self.wait_with(&Progress::default(), future)
    }

    pub(crate) fn wait_with<T>(
        &self,
        progress: &Progress,
        future: impl Future<Output = T>,
    ) -> Attempt<T> {
        self.handle.block_on(async {
            let mut future = pin!(future);
            let mut moved = Instant::now();
            loop {
                self.interrupt.check()?;
                if let Ok(value) = tokio::time::timeout(Interrupt::POLL, &mut future).await {
                    return Ok(value);
                }
                if progress.0.swap(false, Ordering::Relaxed) {
                    moved = Instant::now();
                } else if moved.elapsed() >= self.stall_limit {
                    let seconds = self.stall_limit.as_secs_f64();
                    return Err(AttemptError::Transient {
                        cause: format!("the server stalled for {seconds} s"),
                        next: "try again later, or allow more seconds with ETALON_STORE_TIMEOUT"
                            .into(),
                    });
                }
            }
        })
    }

    pub(crate) fn download<'a, E: Error + 'static>(
        &'a self,
        length: Option<u64>,
        mut body: impl Stream<Item = Result<Bytes, E>> + Unpin + 'a,
    ) -> Download<'a> {
        let cut = |error: E| AttemptError::Transient {
            cause: format!("the download was cut: {}", root_cause(&error)),
            next: "check the network and try again".into(),
        };
        let chunks = Box::new(std::iter::from_fn(move || match self.wait(body.next()) {
            Ok(chunk) => chunk.map(|chunk| chunk.map_err(cut)),
            Err(error) => Some(Err(error)),
        }));
        Download { length, chunks }
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        // A plain drop would wait for a name look-up or a credential helper that hangs.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// Call this before any client is built.
pub fn choose_tls_provider() {
    // An error means that the process has chosen a provider already.
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but is light to build"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

fn stall_limit() -> Result<Duration> {
    let Some(text) = std::env::var_os(TIMEOUT_VARIABLE).filter(|text| !text.is_empty()) else {
        return Ok(DEFAULT_STALL_LIMIT);
    };
    let seconds = text.to_str().and_then(|text| text.parse().ok());
    let limit = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.filter(|limit| !limit.is_zero()).ok_or_else(|| {
        Failure::input(format!(
            "{TIMEOUT_VARIABLE} is `{}`; set it to a positive number of seconds",
            text.display()
        ))
    })
}

/// Explains a client that could not be built.
pub fn no_tls(error: &(dyn Error + 'static)) -> Failure {
    Failure::environment(format!(
        "cannot set up TLS: {}; install the system's certificate authorities (`ca-certificates`)",
        root_cause(error)
    ))
}

/// Explains a request that got no answer.
pub(crate) fn unreachable(error: &reqwest::Error) -> AttemptError {
    AttemptError::Transient {
        cause: format!("cannot reach the server: {}", root_cause(error)),
        next: "check the address and the network".into(),
    }
}

/// Explains an answer that is not a success. Its body is never shown: it may echo credentials.
pub(crate) fn refused(status: StatusCode, how_to_log_in: &str) -> AttemptError {
    let reason = status.canonical_reason().unwrap_or("(unknown)");
    let cause = format!("the server answered {} {reason}", status.as_u16());
    if status.is_server_error() {
        let next = "try again later, or tell the store's owner".into();
        return AttemptError::Transient { cause, next };
    }
    let next = match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => how_to_log_in,
        StatusCode::TOO_MANY_REQUESTS => "try again later",
        _ => "check the address, or ask the store's owner",
    };
    Failure::environment(format!("{cause}; {next}")).into()
}

/// The innermost error. Those around it quote the URL, and with it any credentials.
pub fn root_cause(mut error: &(dyn Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    let text = error.to_string();
    let mut words = text.split(' ').take_while(|word| !word.contains("://"));
    words.join(" ")
}
