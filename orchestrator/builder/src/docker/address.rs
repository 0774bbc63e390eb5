//! Finds the daemon as the `docker` command would.

use std::env;
use std::path::{Path, PathBuf};

use etalon_model::Digest;
use etalon_support::{Failure, Result, read_json};
use itertools::chain;
use serde_json::Value;

const SYSTEM_SOCKET: &str = "/var/run/docker.sock";
const PODMAN_SOCKET: &str = "/run/podman/podman.sock";

/// `DOCKER_HOST`, else the chosen context, else the first socket that exists of Docker, rootless
/// Docker, rootless Podman and Podman.
pub(super) fn find() -> Result<String> {
    if let Some(host) = variable("DOCKER_HOST") {
        return Ok(host);
    }
    let settings = variable("DOCKER_CONFIG").map(PathBuf::from);
    let settings = settings
        .or_else(|| Some(env::home_dir()?.join(".docker")))
        .unwrap_or_default();
    let context = variable("DOCKER_CONTEXT")
        .or_else(|| text_at(&settings.join("config.json"), "/currentContext"));
    if let Some(name) = context.filter(|name| !["", "default"].contains(&name.as_str())) {
        let description = settings.join(format!("contexts/meta/{}/meta.json", Digest::of(&name)));
        return text_at(&description, "/Endpoints/docker/Host").ok_or_else(|| {
            Failure::environment(format!(
                "building needs Docker, and its context `{name}` does not exist; choose another or set DOCKER_HOST"
            ))
        });
    }
    let rootless = variable("XDG_RUNTIME_DIR").into_iter();
    let rootless = rootless.flat_map(|folder| {
        ["docker.sock", "podman/podman.sock"].map(|name| format!("{folder}/{name}"))
    });
    let socket = chain!(
        [SYSTEM_SOCKET.to_owned()],
        rootless,
        [PODMAN_SOCKET.to_owned()]
    )
    .find(|socket| Path::new(socket).exists());
    Ok(format!(
        "unix://{}",
        socket.as_deref().unwrap_or(SYSTEM_SOCKET)
    ))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn text_at(file: &Path, pointer: &str) -> Option<String> {
    let document: Value = read_json(file).ok()?;
    Some(document.pointer(pointer)?.as_str()?.to_owned())
}
