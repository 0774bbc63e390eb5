//! Profiles of the real Wasmtime, and of engines whose work is known.

use std::fs;

use serde_json::Value;

use crate::support::investigating::{share, two_engines};
use crate::support::measuring::records;
use crate::support::{Sandbox, rows};

#[test]
fn a_planted_slowdown_tops_the_difference_and_a_share_that_merely_grew_is_not_blamed() {
    let sandbox = two_engines();
    let found = sandbox
        .run("profile ok.wasm -e a.so -e b.so --save stored --format json")
        .exits(0)
        .json();
    let functions = &found["differences"][0]["functions"];
    assert_eq!(
        (&functions[0]["name"], &functions[0]["origin"]),
        (&"planted".into(), &"engine".into())
    );
    assert!(share(&found["profiles"][1], "shrunk") > share(&found["profiles"][0], "shrunk"));
    assert!(
        rows(functions, &[("name", "shrunk")])[0]["difference"]
            .as_f64()
            .unwrap()
            < 0.0
    );
    let text = sandbox.run("profile --from stored").exits(0).stdout;
    assert!(text.lines().nth(2).unwrap().ends_with("planted"), "{text}");

    let report = sandbox.run("report stored --format json").exits(0).json();
    assert_eq!(
        (&report["summaries"], &report["comparisons"]),
        (&Value::Array(vec![]), &Value::Array(vec![]))
    );
    assert_eq!(
        report["engines"][1]["sha256"],
        sandbox.shell("sha256sum b.so")[..64]
    );
}

#[test]
fn a_run_with_profiles_shows_them_in_each_report_and_compares_only_its_own_rounds() {
    let sandbox = two_engines();
    let words =
        "run ok.wasm -e a.so -e b.so --processes 2 --iterations-per-process 1 --profile --save run";
    sandbox
        .run(words)
        .exits(0)
        .says("Profile of ok on b, execution")
        .says("planted");
    let report = sandbox.run("report run --format json").exits(0).json();
    assert!(
        report["comparisons"]
            .as_array()
            .unwrap()
            .iter()
            .all(|row| row["observations"] == 2)
    );
    assert_eq!(report["profiles"][0]["functions"][0]["name"], "big");
    sandbox
        .run("report run --format html")
        .says("<td>planted</td>")
        .says("Flame graph of")
        .says("<code>etalon run ");
    sandbox
        .run("report run --format markdown")
        .says("| planted |");
}

#[test]
fn a_version_1_profile_is_exported_in_each_format_with_its_names_as_text() {
    let sandbox = Sandbox::new();
    sandbox.write("stored", include_str!("../../fixtures/v1/profile.jsonl"));
    let export = |file: &str| {
        sandbox
            .run(&format!("profile --from stored -o {file}"))
            .exits(0);
        fs::read_to_string(sandbox.path(file)).unwrap()
    };
    assert_eq!(
        export("a.folded"),
        "main 1000000 1000000\nmain;<b>&[u8, 4] 7_ 3000000 6000000\n"
    );
    assert!(export("a.svg").contains("&lt;b&gt;&amp;[u8, 4] 7_ (6,000,000 ns"));
    sandbox.shell("xmllint --noout --nonet a.svg");

    let speedscope: Value = serde_json::from_str(&export("a.speedscope.json")).unwrap();
    let second = &speedscope["profiles"][1];
    let leaf = second["samples"][1][1].as_u64().unwrap() as usize;
    assert_eq!(
        speedscope["shared"]["frames"][leaf]["name"],
        "<b>&[u8; 4] 7"
    );
    assert_eq!(
        (&second["weights"][1], &second["endValue"]),
        (&6e6.into(), &7e6.into())
    );
    let firefox: Value = serde_json::from_str(&export("a.firefox.json")).unwrap();
    assert_eq!(
        firefox["threads"][1]["samples"]["weight"],
        serde_json::json!([1000, 6000])
    );
    sandbox
        .run("report stored --format html")
        .exits(0)
        .never_says("<b>");

    let stored = fs::read_to_string(sandbox.path("stored")).unwrap();
    sandbox.write("stored", stored.replace("[[0,1],", "[[0,2],"));
    sandbox
        .run("profile --from stored")
        .exits(2)
        .says("stored:2: this profile's parts do not fit");
    sandbox.write("stored", crate::support::RUN_V1);
    sandbox
        .run("profile --from stored")
        .exits(2)
        .says("holds no profile");
}

#[test]
fn a_function_is_shown_from_both_sides_with_the_samples_on_its_instructions() {
    let sandbox = two_engines();
    let words = "profile ok.wasm -e a.so -e b.so --processes 2 --function shrun --save stored --format json";
    let found = sandbox.run(words).exits(0).json();
    let listing = &found["listings"][0];
    assert_eq!(listing["name"], "shrunk");
    let lines = rows(&listing["lines"], &[]);
    for side in [0, 1] {
        let samples = lines
            .iter()
            .filter_map(|line| line[side]["samples"].as_u64());
        assert!(listing["sides"][side]["samples"].as_u64() > Some(0));
        assert_eq!(listing["sides"][side]["samples"], samples.sum::<u64>());
    }
    let profiles = records(&sandbox.path("stored"), "profile");
    assert_eq!(profiles[0]["iterations"], profiles[1]["iterations"]);
    let is_return = |line: &&Value| line[0]["mnemonic"] == "ret" && line[1]["mnemonic"] == "ret";
    assert!(lines.iter().any(is_return), "{listing}");
    let size = sandbox.shell("nm -S b.so | grep ' shrunk$' | cut -d' ' -f2");
    assert_eq!(
        listing["sides"][1]["bytes"],
        u64::from_str_radix(&size, 16).unwrap()
    );

    for format in ["text", "html"] {
        let shown = sandbox.run(&format!(
            "profile --from stored --function shrunk --format {format}"
        ));
        shown.exits(0).says("Machine code of shrunk").says("ret");
    }
    // Which function changed most is up to the host's noise, in so few rounds.
    let report = sandbox.json("report stored");
    let changes = rows(
        &report["differences"][0]["functions"],
        &[("origin", "engine")],
    );
    let size = |change: &&Value| change["difference"].as_f64().unwrap().abs() as u64;
    let largest = changes.into_iter().max_by_key(size).unwrap();
    sandbox.run("report stored --format html").says(&format!(
        "Machine code of {}",
        largest["name"].as_str().unwrap()
    ));
    sandbox
        .run("profile --from stored --function shrank")
        .exits(2)
        .says("did you mean `shrunk`?")
        .says("a cannot give the guest's machine code");
}
