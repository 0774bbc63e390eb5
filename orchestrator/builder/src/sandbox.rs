//! One hermetic build of one target. It reads no cache of artifacts, and writes none.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use bollard::models::{ContainerCreateBody, HostConfig, HostConfigLogConfig};
use etalon_support::process::log_tail;
use etalon_support::{Failure, Fault, IoContext, Result, disk};
use etalon_workspace::{CacheKind, Kind};

use crate::artifact::Output;
use crate::conditions::{Conditions, Variation};
use crate::docker::Exit;
use crate::engine::reuse::IncrementalBuild;
use crate::inputs::Inputs;
use crate::{Session, archive, estimate, image, pack};

/// A container with no network, mounts, root or capabilities.
pub(crate) fn confined(
    image: &str,
    conditions: &Conditions,
    memory_mb: u32,
    command: Vec<String>,
    variables: Vec<String>,
) -> ContainerCreateBody {
    let memory = i64::from(memory_mb) << 20;
    let id = conditions.user().1;
    let options = format!("rw,exec,mode=1777,size={memory}");
    let in_memory = |folder: &str| (folder.to_owned(), options.clone());
    ContainerCreateBody {
        image: Some(image.to_owned()),
        entrypoint: Some(command),
        env: Some(variables),
        hostname: Some(conditions.hostname().to_owned()),
        user: Some(format!("{id}:{id}")),
        host_config: Some(HostConfig {
            network_mode: Some("none".into()),
            cap_drop: Some(vec!["ALL".into()]),
            security_opt: Some(vec!["no-new-privileges".into()]),
            memory: Some(memory),
            memory_swap: Some(memory),
            pids_limit: Some(4096),
            tmpfs: Some(HashMap::from([in_memory("/build"), in_memory("/tmp")])),
            log_config: Some(HostConfigLogConfig {
                typ: Some("none".into()),
                config: None,
            }),
            ..Default::default()
        }),
        ..Default::default()
    }
}

/// `attempt` tells the logs of several builds of one target apart.
pub(crate) fn run(
    session: &Session,
    inputs: &Inputs,
    conditions: &Conditions,
    reuse: Option<&IncrementalBuild>,
    attempt: &str,
) -> Result<Output> {
    let base = session.base()?;
    let target = inputs.target;
    let limits = inputs.target.recipe.limits;
    let name = target.to_string();
    let scratch = session.cache()?.scratch()?;
    let transfer = scratch.path().join("transfer.tar");
    pack::pack(session, inputs, conditions, reuse, &transfer)?;
    let layers = image::write_recipe_layers(session, inputs, scratch.path())?;

    session.step(&name, attempt);
    let earlier = reuse.and_then(|reuse| reuse.earlier.as_ref());
    if target.kind == Kind::Engine && earlier.is_none() {
        estimate::announce(
            session,
            &name,
            inputs.crates.len(),
            session.daemon()?.machine()?.cpus,
        );
    }
    let mut variables = conditions.variables();
    variables.extend(base.environment_of(target, &format!("/build/{}", conditions.folders().0)));
    let mut command = vec!["/bin/sh".to_owned(), "/input/sandbox.sh".to_owned()];
    for (name, value) in variables {
        command.push(format!("{name}={value}"));
    }
    // These change only the log, so they are no inputs. A benchmark's build is short.
    if target.kind == Kind::Engine {
        command.extend(estimate::CARGO_PROGRESS.map(|(name, value)| format!("{name}={value}")));
    }
    let mut config = confined(
        &base.tag(),
        conditions,
        limits.memory_mb,
        command,
        conditions.sandbox_variables(),
    );
    // Rootless Podman refuses to start a container that asks for what it cannot give.
    if conditions.varies(Variation::CpuCount) && session.daemon()?.machine()?.has_cpuset {
        config.host_config.get_or_insert_default().cpuset_cpus = Some("0".into());
    }
    let container = session.daemon()?.create_container(config)?;
    for layer in layers {
        container.upload(&layer)?;
        fs::remove_file(&layer).writing(&layer)?;
    }
    container.upload(&transfer)?;
    if let Some((compiled, _)) = earlier {
        container.upload(compiled)?;
    }

    let log = log_path(session, inputs, attempt)?;
    let time_limit = Duration::from_secs(limits.seconds.into());
    let problem = match container.run(time_limit, &log, &|line| session.output(&name, line))? {
        Exit::Code(0) => None,
        Exit::Code(_) if disk::is_reported_full(&log_tail(&log)) => {
            return Err(Failure::environment(format!(
                "the build ran out of space; free some on Docker's disk, or raise `limits.memory_mb` in its recipe{}",
                log_tail(&log)
            )));
        }
        Exit::Code(code) => Some(format!("exited with code {code}")),
        Exit::OutOfTime => Some(format!(
            "took over {} s; raise `limits.seconds` in its recipe",
            limits.seconds
        )),
        Exit::OutOfMemory => Some(format!(
            "needed over {} MB; raise `limits.memory_mb` in its recipe",
            limits.memory_mb
        )),
    };
    if let Some(problem) = problem {
        return Err(Failure::check(format!(
            "the build {problem}{}\n  full log: {}",
            log_tail(&log),
            log.display()
        )));
    }
    container.download("/output", &transfer)?;
    if let Some(reuse) = reuse
        && let Err(failure) = reuse.keep(session, |tar| container.download("/kept", tar))
    {
        session.workspace.interrupt.check()?;
        session.warn(&format!(
            "{name}: what it compiled is not kept for the next commit: {failure}"
        ));
    }
    drop(container);

    let folder = Output::files_folder(&scratch);
    let extracted = archive::extract_output(&transfer, &folder);
    let paths = archive::blame(extracted, Fault::Check, &folder)
        .map_err(|failure| failure.about("its output is refused"))?;
    let extension = match target.kind {
        Kind::Engine => "so",
        Kind::Native => crate::NATIVE_EXTENSION,
        _ => "wasm",
    };
    let is_program = |path: &PathBuf| path.extension() == Some(extension.as_ref());
    if !paths.iter().any(is_program) {
        session.warn(&format!(
            "{name} left no .{extension} file in $OUT, so it cannot be measured"
        ));
    }
    if paths.is_empty() {
        return Err(Failure::check(format!(
            "the build left nothing in $OUT; write its .{extension} file there"
        )));
    }
    Output::new(scratch, paths)
}

fn log_path(session: &Session, inputs: &Inputs, attempt: &str) -> Result<PathBuf> {
    let attempt = attempt.replace(|c: char| !c.is_alphanumeric(), "-");
    session.cache()?.claim(
        CacheKind::Logs,
        &format!(
            "{}-{}-{attempt}.log",
            inputs.target.id(),
            inputs.key.short()
        ),
    )
}
