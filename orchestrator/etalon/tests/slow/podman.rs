//! Podman, through its Docker API.

use std::process::{Command, Stdio};

use crate::support::{Daemon, Ran, Sandbox, in_repository, wait_until};

#[test]
fn podman_builds_the_same_bytes_as_docker_and_its_images_are_cleaned() {
    let sandbox = Sandbox::with_image();
    sandbox.hello("hello", "hi");
    sandbox.run("build hello --update-checksums").exits(0);
    in_repository(&format!(
        "image push --store {}",
        sandbox.path("store").display()
    ))
    .exits(0);
    sandbox.write("etalon.yaml", "stores: [store]\n");

    // By default Podman asks for more files and processes than a confined host allows.
    sandbox.write(
        "containers.conf",
        "[containers]\ndefault_ulimits = [\"nofile=1024:1024\", \"nproc=4096:4096\"]\n",
    );
    let folder = sandbox.path("").display().to_string();
    let host = format!("unix://{folder}podman.sock");
    let podman = format!(
        "podman --root {folder}root --runroot {folder}run --cgroup-manager cgroupfs --runtime runc"
    );
    let _service = Daemon(
        Command::new("sh")
            .args([
                "-c",
                &format!("exec {podman} system service --time 0 {host}"),
            ])
            .env("CONTAINERS_CONF", sandbox.path("containers.conf"))
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    wait_until("Podman listens", || sandbox.path("podman.sock").exists());
    let run = |words: &str| Ran::of(sandbox.command(words).env("DOCKER_HOST", &host)).exits(0);
    run("doctor").says("Podman");
    run("verify hello --vary").says("1 reproduced");
    run("clean images --older-than 1h");
    sandbox.shell(&format!("{podman} images | grep etalon-base"));
    run("clean images");
    assert_eq!(sandbox.shell(&format!("{podman} images --quiet")), "");
}
