//! SIGTERM and SIGHUP, which reach Etalon alone, leave nothing of its work running.

use std::fs;
use std::process::{Command, Stdio};

use crate::support::measuring::scripted;
use crate::support::{Ran, Sandbox, signal, wait_until};

const RUN: &str = "run ok.wasm -e ./fake.so --processes 1 --iterations-per-process 1";

/// Writes `linger`, a script whose child notes its id in `pid` and then waits. `first` comes before.
fn write_lingering(sandbox: &Sandbox, first: &str) {
    let pid = sandbox.path("pid").display().to_string();
    let script =
        format!("#!/bin/sh\n{first}\nsleep 600 &\necho $! >{pid}.new; mv {pid}.new {pid}\nwait\n");
    sandbox.write("linger", script);
    sandbox.shell("chmod +x linger");
}

fn wait_for_the_end_of_lingering(sandbox: &Sandbox) {
    let pid = fs::read_to_string(sandbox.path("pid")).unwrap();
    wait_until("the lingering process has ended", || {
        let stat = fs::read_to_string(format!("/proc/{}/stat", pid.trim()));
        !stat.is_ok_and(|stat| !stat.contains(") Z "))
    });
    fs::remove_file(sandbox.path("pid")).unwrap();
}

/// Signals the command once `linger` runs, and gives its exit code.
fn stop(sandbox: &Sandbox, command: &mut Command, name: &str) -> Option<i32> {
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    wait_until("the script runs", || sandbox.path("pid").exists());
    signal(&child, name);
    let code = child.wait().unwrap().code();
    wait_for_the_end_of_lingering(sandbox);
    code
}

/// The scripted engine, which runs this shell line in each phase.
fn engine_that_runs(line: &str) -> Sandbox {
    let sandbox = scripted();
    let folder = sandbox.shell("pwd");
    let work =
        format!("#include <stdlib.h>\nvoid work(void) {{ system(\"cd {folder}; {line}\"); }}");
    sandbox.write("work.c", work);
    sandbox.shell("cc -shared -fPIC -pthread scripted.c work.c -o fake.so");
    sandbox
}

#[test]
fn git_and_its_hooks_end_even_if_they_ignore_the_signal() {
    let sandbox = scripted();
    sandbox.run(&format!("{RUN} --save run.jsonl")).exits(0);
    sandbox.shell(
        "git init -q --bare remote; ln -s ../../linger remote/hooks/pre-receive; mkdir repo",
    );
    sandbox.commit("repo");
    sandbox.shell("git -C repo remote add origin ../remote");
    for (words, name, first) in [
        ("record run.jsonl --repo repo --env ci --push", "TERM", ""),
        ("notes push --repo repo", "HUP", "trap '' TERM"),
    ] {
        write_lingering(&sandbox, first);
        assert_eq!(stop(&sandbox, &mut sandbox.command(words), name), Some(130));
    }
}

#[test]
fn the_compilers_of_a_working_tree_end() {
    let sandbox = Sandbox::new();
    sandbox.rust_repository();
    write_lingering(
        &sandbox,
        r#"case "$*" in *--crate-name\ runtime*) ;; *) exec "$@" ;; esac"#,
    );
    let mut command = sandbox.command("engine build ./repo");
    command.env("RUSTC_WRAPPER", sandbox.path("linger"));
    assert_eq!(stop(&sandbox, &mut command, "TERM"), Some(130));
}

#[test]
fn a_guests_children_end_even_in_a_session_of_their_own() {
    let sandbox = engine_that_runs("setsid --wait ./linger");
    write_lingering(&sandbox, "");
    for name in ["TERM", "HUP"] {
        assert_eq!(stop(&sandbox, &mut sandbox.command(RUN), name), Some(130));
    }
}

#[test]
fn a_guests_children_end_with_a_worker_that_finishes() {
    let sandbox = engine_that_runs("sleep 600 & echo $! >pid");
    sandbox.run(RUN).exits(0);
    wait_for_the_end_of_lingering(&sandbox);
}

#[test]
fn denoise_passes_a_signal_on_to_its_commands_children() {
    let sandbox = Sandbox::new();
    write_lingering(&sandbox, "");
    // An empty folder hides the CPUs, so that this machine's settings stay as they are.
    let script =
        r#"mount --bind benchmarks /sys/devices/system/cpu; exec "$0" denoise -- ./linger"#;
    assert_eq!(
        stop(&sandbox, &mut sandbox.unshared(script, &[]), "TERM"),
        Some(143)
    );
}

#[test]
fn a_hangup_that_nohup_ignores_stays_ignored() {
    let sandbox = engine_that_runs("kill -HUP $(cat etalon.pid)");
    let script = format!(r#"echo $$ >etalon.pid; exec nohup "$0" {RUN}"#);
    Ran::of(&mut sandbox.unshared(&script, &[])).exits(0);
}
