//! `clean`. Images are removed only from a daemon that the test has started.

use std::process::{Command, Stdio};

use crate::support::{Daemon, Ran, Sandbox, signal, wait_until};

const CACHES: &str = "artifacts downloads logs mismatches catalogues scratch";

#[test]
fn caches_go_by_kind_and_age_and_nothing_else_does() {
    let sandbox = Sandbox::with_image();
    for name in ["old", "new"] {
        sandbox.recipe(name, &[&format!("echo {name} >$OUT/benchmark.wasm")], "");
    }
    let old = sandbox
        .run("build old new --format json")
        .exits(0)
        .output("..");
    let foreign = [
        sandbox.cache().join("notes"),
        sandbox.cache().join("v1/logs/mine.log"),
        sandbox.data().join("runs/a.jsonl"),
    ];
    foreign
        .iter()
        .for_each(|path| drop(sandbox.write(path, "mine")));
    sandbox.shell(&format!("touch -d '9 days ago' {}", old.display()));

    sandbox
        .run_without_docker("clean --dry-run")
        .exits(0)
        .says("WOULD REMOVE")
        .says("KiB")
        .says("images are left");
    sandbox.run("clean logs").exits(0);
    assert_eq!(
        (sandbox.artifacts().len(), sandbox.cached("logs").len()),
        (2, 1)
    );
    sandbox.run("clean artifacts --older-than 1w").exits(0);
    assert!(!old.exists() && sandbox.artifacts().len() == 1);
    sandbox.run_without_docker("clean").exits(0);
    assert!(sandbox.cached("artifacts").is_empty() && foreign.iter().all(|path| path.exists()));
    sandbox.run_without_docker("clean images").exits(3);
    sandbox.run("clean runs").exits(2);
    sandbox
        .run("clean logs --older-than 5")
        .exits(2)
        .says("such as 30d");
}

#[test]
fn a_running_build_is_left_alone_and_a_killed_ones_container_is_removed() {
    let sandbox = Sandbox::with_image();
    sandbox.recipe(
        "slow",
        &[
            "until [ -e /tmp/go ]; do sleep 0.1; done",
            "echo >$OUT/benchmark.wasm",
        ],
        "",
    );
    for is_killed in [true, false] {
        let build = sandbox.spawn("build");
        wait_until("the build has begun", || sandbox.has_logged("until"));
        if is_killed {
            signal(&build, "KILL");
            Ran::wait(build);
            sandbox.run("clean containers --dry-run").exits(0);
            assert_eq!(sandbox.containers().len(), 1);
            sandbox.run(&format!("clean containers {CACHES}")).exits(0);
            assert!(sandbox.containers().is_empty() && sandbox.cached("scratch").is_empty());
        } else {
            sandbox.run(&format!("clean containers {CACHES}")).exits(0);
            sandbox.shell(&format!(
                "docker exec {} touch /tmp/go",
                sandbox.containers()[0]
            ));
            Ran::wait(build).exits(0);
            assert_eq!(sandbox.artifacts().len(), 1);
        }
    }
}

#[test]
fn only_our_own_images_go_and_only_when_nothing_builds() {
    let sandbox = Sandbox::new();
    let folder = sandbox.path("").display().to_string();
    let host = format!("unix://{}", sandbox.path("d.sock").display());
    sandbox.write("daemon.json", "{}");
    let line = format!(
        "exec $([ $(id -u) = 0 ] || echo sudo) dockerd --config-file daemon.json --data-root {folder}data --exec-root {folder}x \
         --pidfile {folder}pid -H {host} --group $(id -gn) --bridge=none --iptables=false --storage-driver vfs"
    );
    let _daemon = Daemon(
        Command::new("sh")
            .args(["-c", &line])
            .current_dir(&folder)
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    wait_until("the daemon answers", || {
        Ran::of(Command::new("docker").args(["-H", &host, "info"])).code == Some(0)
    });
    let docker =
        |words: &str| sandbox.shell(&format!("tar -c daemon.json | docker -H {host} {words}"));
    docker("import --change 'LABEL etalon.created=image' - etalon-base:ours");
    docker("import --change 'LABEL etalon.created=image' --change 'LABEL more=1' - derived:theirs");
    docker("import - etalon-base:theirs");
    let left_after = |words: &str| {
        Ran::of(sandbox.command(words).env("DOCKER_HOST", &host)).exits(0);
        docker("images --format '{{.Tag}}' | sort | xargs")
    };
    assert_eq!(left_after("clean --dry-run"), "ours theirs theirs");
    assert_eq!(left_after("clean --older-than 1h"), "ours theirs theirs");
    let building = std::fs::File::open(sandbox.path("../host.lock")).unwrap();
    building.lock_shared().unwrap();
    assert_eq!(left_after("clean"), "ours theirs theirs");
    building.unlock().unwrap();
    assert_eq!(left_after("clean"), "theirs theirs");
}
