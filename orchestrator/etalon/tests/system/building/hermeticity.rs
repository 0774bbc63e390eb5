//! What a build can and cannot see.

use crate::support::{Ran, Sandbox};

#[test]
fn a_build_has_no_network_root_or_capabilities_and_fixed_surroundings() {
    let sandbox = Sandbox::with_image();
    let facts = "{ ls /sys/class/net; id -u; grep -E 'CapBnd|NoNewPrivs' /proc/self/status; hostname; umask; pwd; \
                 echo $LC_ALL $TZ; test $(stat -c %Y benchmark.yaml) = $SOURCE_DATE_EPOCH; touch /usr/x || echo read-only; } >$OUT/facts";
    sandbox.recipe("probe", &[facts], "");
    let facts = sandbox
        .run("build probe --format json")
        .exits(0)
        .output_text("facts");
    let expected = "lo\n1000\nCapBnd:\t0000000000000000\nNoNewPrivs:\t1\netalon\n0022\n/build/src\nC.UTF-8 UTC0\nread-only\n";
    assert_eq!(facts, expected);
}

#[test]
fn the_hosts_tools_variables_paths_and_file_times_have_no_effect() {
    let build = |is_cluttered: bool| {
        let sandbox = Sandbox::with_image();
        sandbox.hello("hello", "hi");
        sandbox.recipe(
            "hello",
            &[
                "$CC $CFLAGS main.c -o $OUT/benchmark.wasm",
                "(env; stat -c '%a %u %Y' *) >$OUT/seen",
            ],
            "",
        );
        let mut command = sandbox.command("build hello --format json");
        if is_cluttered {
            sandbox.shell("mkdir bin; echo 'exit 1' >bin/wasm-opt; chmod +x bin/*; chmod 600 benchmarks/*/*; touch -d 1999-01-01 benchmarks/*/*");
            command.env("PATH", sandbox.path("bin")).envs([
                ("CFLAGS", "-O0"),
                ("TZ", "Asia/Tokyo"),
                ("SECRET", "x"),
            ]);
        }
        Ran::of(&mut command).exits(0).json()["targets"][0]["files"].clone()
    };
    assert_eq!(build(false), build(true));
}

#[test]
fn a_build_is_held_to_its_limits_of_time_and_memory() {
    let sandbox = Sandbox::with_image();
    sandbox.recipe("slow", &["sleep 600"], "limits: {seconds: 1}");
    sandbox.recipe("greedy", &["tail /dev/zero"], "limits: {memory_mb: 64}");
    sandbox
        .run("build")
        .exits(1)
        .says("slow: the build took over 1 s")
        .says("greedy: the build needed over 64 MB");
    assert!(sandbox.containers().is_empty());
}

#[test]
fn links_that_leave_their_folder_are_refused_going_in_and_coming_out() {
    let sandbox = Sandbox::with_image();
    sandbox.recipe("out", &["ln -s /etc/passwd $OUT/benchmark.wasm"], "");
    sandbox
        .run("build out")
        .exits(1)
        .says("its output is refused");
    sandbox.hello("in", "hi");
    sandbox.shell("ln -s ../../secret benchmarks/in/link");
    sandbox.run("build in").exits(2).says("link");
    assert!(sandbox.artifacts().is_empty());
}
