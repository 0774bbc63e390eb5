//! `denoise`, in a mount namespace where a folder stands in for the kernel's CPU settings.

use std::process::{Command, Stdio};

use crate::support::{Ran, Sandbox, signal, wait_until};

const SHOW: &str = "cat cpus/intel_pstate/no_turbo cpus/cpufreq/boost cpus/cpu?/cpufreq/* | xargs";
const USUAL: &str = "0 1 1 powersave schedutil";
const QUIET: &str = "1 0 0 performance performance";

fn host() -> Sandbox {
    let sandbox = Sandbox::new();
    let files = [
        "intel_pstate/no_turbo",
        "cpufreq/boost",
        "cpu0/cpufreq/boost",
        "cpu0/cpufreq/scaling_governor",
        "cpu1/cpufreq/scaling_governor",
    ];
    for (file, value) in files
        .into_iter()
        .zip(USUAL.split(' '))
        .chain([("online", "0-1")])
    {
        sandbox.write(format!("cpus/{file}"), format!("{value}\n"));
    }
    sandbox
}

/// `before` is a shell line to run in the namespace first.
fn denoise(sandbox: &Sandbox, before: &str, words: &[&str]) -> Command {
    let script =
        format!(r#"mount --bind cpus /sys/devices/system/cpu; {before} exec "$0" denoise -- "$@""#);
    sandbox.unshared(&script, words)
}

#[test]
fn the_command_runs_on_the_tuned_host_and_its_failure_still_restores_it() {
    let sandbox = host();
    Ran::of(&mut denoise(
        &sandbox,
        "",
        &["sh", "-c", &format!("{SHOW}; exit 7")],
    ))
    .exits(7)
    .says(QUIET);
    assert_eq!(sandbox.shell(SHOW), USUAL);
    Ran::of(&mut denoise(&sandbox, "", &["no-such-program"]))
        .exits(2)
        .says("no-such-program");
    assert_eq!(sandbox.shell(SHOW), USUAL);
}

#[test]
fn a_setting_that_cannot_be_made_undoes_the_others_and_runs_nothing() {
    let sandbox = host();
    let forbid = "mount --bind -o ro cpus/cpu1 /sys/devices/system/cpu/cpu1;";
    Ran::of(&mut denoise(&sandbox, forbid, &["touch", "ran"]))
        .exits(3)
        .says("cpu1/cpufreq/scaling_governor");
    assert!(sandbox.shell(SHOW) == USUAL && !sandbox.path("ran").exists());
}

#[test]
fn a_signal_restores_the_host_and_after_kill_the_next_start_does() {
    let sandbox = host();
    for (name, code) in [
        ("INT", Some(130)),
        ("TERM", Some(143)),
        ("HUP", Some(129)),
        ("KILL", None),
    ] {
        let mut command = denoise(
            &sandbox,
            "",
            &["sh", "-c", &format!("touch {name}; exec cat")],
        );
        let mut child = command
            .stdin(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let _open = child.stdin.take();
        wait_until("the command runs", || sandbox.path(name).exists());
        Ran::of(&mut denoise(&sandbox, "", &["true"]))
            .exits(3)
            .says("another `etalon denoise`");
        signal(&child, name);
        assert_eq!(
            (child.wait().unwrap().code(), sandbox.shell(SHOW).as_str()),
            (code, code.map_or(QUIET, |_| USUAL))
        );
    }
    Ran::of(&mut denoise(&sandbox, "", &["true"]))
        .exits(0)
        .says("restored 5 settings");
    assert_eq!(sandbox.shell(SHOW), USUAL);
}

#[test]
fn a_version_1_journal_is_restored_and_names_no_file_but_a_setting() {
    let sandbox = host();
    let journal = include_str!("../../fixtures/v1/denoise.json").replace(
        "BOOT",
        &sandbox.shell("cat /proc/sys/kernel/random/boot_id"),
    );
    sandbox.write(sandbox.data().join("denoise.json"), journal);
    Ran::of(&mut denoise(&sandbox, "", &[]))
        .exits(0)
        .says("restored 1 settings");
    assert_eq!(
        sandbox.shell("cat cpus/cpu1/cpufreq/scaling_governor cpus/online"),
        "ondemand\n0-1"
    );
}
