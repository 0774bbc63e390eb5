//! One planted fault for each variation, and random bytes.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::verifying::target;

fn causes_of(line: &str) -> serde_json::Value {
    let sandbox = Sandbox::with_image();
    sandbox.recipe("planted", &[&format!("({line}) >$OUT/benchmark.wasm")], "");
    sandbox.shell("cd benchmarks/planted; touch a b c");
    let planted = target(
        &sandbox.run("verify --vary --format json").exits(1),
        "planted",
    );
    assert_eq!(planted["status"], "nondeterministic", "{planted}");
    assert!(
        planted["mismatches"][0]["difference"].is_object(),
        "{planted}"
    );
    planted["causes"].clone()
}

macro_rules! planted {
    ($($test:ident: $line:literal => $variation:literal,)*) => {$(
        #[test]
        fn $test() {
            assert_eq!(causes_of($line), json!([concat!("the output depends on the ", $variation)]));
        }
    )*};
}

planted! {
    the_year_is_blamed_on_the_clock: "date -u +%Y" => "clock",
    nanoseconds_are_blamed_on_the_clock: "date +%s%N" => "clock",
    the_hostname_is_blamed_alone: "uname -n" => "hostname",
    the_user_is_blamed_alone: "whoami" => "user",
    the_umask_is_blamed_alone: "touch new; stat -c %a new" => "umask",
    the_locale_is_blamed_alone: "printf 't\\nz\\n' | sort" => "locale",
    the_time_zone_is_blamed_alone: "date -d @0 +%H" => "time zone",
    the_file_order_is_blamed_alone: "find . -type f" => "file order",
    the_cpu_count_is_blamed_alone: "nproc" => "CPU count",
    the_build_path_is_blamed_alone: "pwd" => "build path",
    the_environment_is_blamed_alone: "env | sort" => "environment",
}

#[test]
fn random_bytes_are_blamed_on_no_variation() {
    assert_eq!(
        causes_of("head -c 16 /dev/urandom"),
        json!(["the output is random: builds disagree when nothing is varied"])
    );
}

#[test]
fn a_sound_recipe_passes_and_one_that_breaks_says_under_what() {
    let sandbox = Sandbox::with_image();
    sandbox.hello("hello", "hi");
    sandbox.recipe(
        "brittle",
        &["test $(hostname) = etalon", "echo >$OUT/benchmark.wasm"],
        "",
    );
    sandbox.run("build --update-checksums").exits(0);
    let ran = sandbox
        .run("verify --vary --format json")
        .exits(1)
        .says("with another hostname: the build exited");
    assert_eq!(
        [
            &target(&ran, "hello")["status"],
            &target(&ran, "brittle")["status"]
        ],
        ["reproduced", "failed"]
    );
}
