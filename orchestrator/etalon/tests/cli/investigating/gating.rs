//! The gate, on notes that git itself wrote.

use serde_json::Value;

use crate::support::{Ran, Sandbox, mutate, rows};

const METRIC: &str = "execution/instructions-retired";

/// The workspace is the repository.
struct Repository(Sandbox);

impl Repository {
    /// A commit for each value of the benchmark `lua`.
    fn with(values: &[f64]) -> Self {
        let repository = Self(Sandbox::new());
        repository.0.shell("git init -q -b main");
        values
            .iter()
            .for_each(|&value| drop(repository.step("Change", value)));
        repository
    }

    fn commit(&self, message: &str, note: impl AsRef<[u8]>) -> String {
        self.0.write("message", message);
        self.0.write("note", note);
        self.0.shell(
            "git commit -q --allow-empty --cleanup=verbatim -F message; [ ! -s note ] || git notes --ref perf add -C $(git hash-object -w note); git rev-parse HEAD",
        )
    }

    fn step(&self, message: &str, value: f64) -> String {
        self.commit(message, format!("ci\tlua\tdefault\t{METRIC}\t{value}\n"))
    }

    fn gate(&self, words: &str) -> Ran {
        self.0.run(&format!("gate {words}"))
    }

    #[track_caller]
    fn row(&self, words: &str, code: i32) -> Value {
        self.gate(&format!("{words} --format json"))
            .exits(code)
            .json()["rows"][0]
            .clone()
    }
}

#[test]
fn an_undeclared_increase_fails_and_the_printed_lines_make_it_pass() {
    let note = |[a, b, c, d]: [u32; 4]| {
        format!(
            "ci\tit's [odd]\t-O 'x'\t{METRIC}\t{a}\nci\tit's [odd]\tdefault\t{METRIC}\t{b}\n\
             arm\tlua\tdefault\t{METRIC}\t{c}\nci\tlua\tdefault\t{METRIC}\t{d}\n"
        )
    };
    let repository = Repository::with(&[]);
    repository.commit("First", note([100, 100, 900, 100]));
    repository.commit("Slow", note([120, 104, 1000, 100]));
    let failed = repository.gate("").exits(1).says("+20.0%");
    let pasted = failed.stdout.split_once("message:\n\n").unwrap().1;
    assert_eq!(
        pasted,
        format!(
            "Metric Increase '{METRIC}' (way='-O \\'x\\''):\n    'it\\'s [odd]'\nMetric Increase '{METRIC}' (test_env='arm'):\n    lua\n"
        )
    );
    repository.gate("--env ci --tolerance 25").exits(0);

    repository.0.shell("git reset -q --hard HEAD~");
    repository.commit(
        &format!("Slow\r\n\r\n{}", pasted.replace('\n', "\r\n")),
        note([120, 104, 1000, 100]),
    );
    repository
        .gate("")
        .exits(0)
        .says("1 declared")
        .never_says("warning");
    repository.commit("Later", note([121, 104, 1000, 100]));
    repository.gate("").exits(0).says("(declared)");
    repository.commit("Not declared", note([121, 104, 1000, 110]));
    repository
        .gate("")
        .exits(1)
        .says("(test_env='ci'):\n    lua");
}

#[test]
fn forty_steps_of_half_a_percent_fail_unless_the_depth_hides_them() {
    let repository = Repository::with(
        &(0..=40)
            .map(|step| 1e6 * 1.005_f64.powi(step))
            .collect::<Vec<_>>(),
    );
    let row = repository.row("", 1);
    assert_eq!(
        (&row["baseline"], &row["anchor"]),
        (&1e6.into(), &"oldest".into())
    );
    repository.gate("--revision HEAD~31").exits(0);
    repository.gate("--revision HEAD~30").exits(1);
    repository.gate("--depth 5").exits(0);
}

#[test]
fn an_improvement_is_reported_and_once_it_has_held_giving_it_back_fails() {
    let repository = Repository::with(&[100.0, 100.0, 80.0]);
    repository.gate("").exits(0).says("improved");
    repository
        .gate("--fail-on faster")
        .exits(1)
        .says("Metric Decrease");
    repository.step("One lucky run is no new normal", 100.0);
    repository.gate("").exits(0);
    for value in [80.0, 80.0, 80.0, 100.0] {
        repository.step("Change", value);
    }
    let row = repository.row("", 1);
    assert_eq!(
        (&row["baseline"], &row["anchor"]),
        (&80.0.into(), &"improved".into())
    );
}

#[test]
fn a_declaration_excuses_only_its_direction_and_waits_for_the_next_note() {
    let repository = Repository::with(&[100.0]);
    repository.step("Metric Decrease: lua", 120.0);
    repository.gate("").exits(1);
    repository.step("Still slow", 120.0);
    repository.gate("").exits(1);
    repository.commit("Never measured\n\nMetric Increase: l*", "");
    repository.step("The tip of the push", 120.0);
    assert_eq!(repository.row("", 0)["status"], "declared");
    repository.step("It is used up", 140.0);
    assert_eq!(repository.row("", 1)["baseline"], 120.0);
}

#[test]
fn a_branch_pools_its_declarations_and_so_does_its_merge() {
    let repository = Repository::with(&[100.0]);
    repository.0.shell("git switch -qc topic");
    repository.step("Metric Increase: lua", 110.0);
    repository.step("More of the same", 130.0);
    repository.gate("").exits(1);
    assert_eq!(repository.row("--base main", 0)["baseline"], 100.0);

    repository.0.shell("git switch -q main");
    repository.step("Metric Decrease: lua", 50.0);
    assert_eq!(
        repository.row("--base main --revision topic", 0)["baseline"],
        100.0
    );
    repository.0.shell(&format!(
        "git merge -q --no-ff topic -m Merge; git notes --ref perf add -m 'ci\tlua\tdefault\t{METRIC}\t65'"
    ));
    assert_eq!(repository.row("", 0)["status"], "declared");
    repository.step("After", 66.0);
    assert_eq!(repository.row("", 0)["baseline"], 65.0);
}

#[test]
fn a_near_miss_and_a_name_that_matches_nothing_are_warned_of() {
    let repository = Repository::with(&[100.0]);
    repository.step(
        "Slow\n\nmetric increase: lua\nMetric Increase 'exec': lau",
        120.0,
    );
    repository
        .gate("")
        .exits(1)
        .says("`metric increase: lua` declares nothing")
        .says("`lau`, which matches no benchmark here; did you mean `lua`?")
        .says("`exec`, which matches no metric");
}

#[test]
fn tolerances_come_from_the_repositorys_settings_by_benchmark_and_metric() {
    let repository = Repository::with(&[100.0, 108.0]);
    repository
        .0
        .write("etalon.yaml", include_str!("../../fixtures/v1/gate.yaml"));
    assert_eq!(repository.row("", 0)["tolerance_percent"], 10.0);
    let elsewhere = Sandbox::new();
    elsewhere
        .run(&format!(
            "gate --repo '{}'",
            repository.0.path("benchmarks").display()
        ))
        .exits(0);
    elsewhere
        .run("gate")
        .exits(2)
        .says("is in no git repository");
    repository.0.write(
        "etalon.yaml",
        "gate:\n  tolerance: 9\n  tolerances: [{benchmark: xz, percent: 1}]\n",
    );
    repository.gate("").exits(0);
    repository.gate("--tolerance 7").exits(1);
    repository.0.write("etalon.yaml", "gate:\n  tolerence: 9\n");
    repository
        .gate("")
        .exits(2)
        .says("did you mean `tolerance`?");
}

#[test]
fn a_missing_baseline_is_never_a_pass_but_a_new_benchmark_is_only_listed() {
    let repository = Repository::with(&[100.0]);
    repository.gate("").exits(3).never_says("passes");
    repository.commit("No note", "");
    repository.gate("").exits(3).says("has no metrics");
    repository.commit(
        "Metric Removal: lua",
        format!("ci\txz\tdefault\t{METRIC}\t5\n"),
    );
    repository.gate("").exits(0).says("1 new");
    repository.commit("Elsewhere", format!("arm\tlua\tdefault\t{METRIC}\t100\n"));
    repository.gate("").exits(3).says("etalon notes fetch");
    repository.gate("--base nowhere").exits(2);

    for value in [104.0, 108.0] {
        repository.step("Creep", value);
    }
    for depth in [1, 2] {
        repository.0.shell(&format!(
            "git clone -q --depth {depth} \"file://$PWD\" shallow{depth}"
        ));
        let words = format!("--repo shallow{depth} --fetch");
        repository
            .gate(&words)
            .exits(3)
            .says("--unshallow")
            .never_says("passes");
        repository.gate(&format!("{words} --base HEAD~3")).exits(3);
    }
    repository.0.shell("git -C shallow2 fetch -q --unshallow");
    repository.gate("--repo shallow2").exits(1);
}

#[test]
fn noise_that_is_wider_than_the_tolerance_is_unsure_and_fails_only_on_request() {
    let from_history = Repository::with(&[100.0, 108.0, 97.0, 106.0, 99.0, 110.0]);
    let from_repeats = Repository::with(&[]);
    for values in [[90, 100, 112], [98, 110, 124]] {
        from_repeats.commit(
            "Change",
            values
                .map(|value| format!("ci\tlua\tdefault\t{METRIC}\t{value}\n"))
                .into_iter()
                .collect::<String>(),
        );
    }
    for repository in [from_history, from_repeats] {
        assert_eq!(repository.row("", 0)["status"], "unsure");
        repository
            .gate("--fail-on unsure")
            .exits(1)
            .says("--measure-baseline");
        repository.step("Far beyond the noise", 200.0);
        repository.gate("").exits(1);
    }
}

#[test]
fn a_baseline_with_no_result_fails_until_its_removal_is_declared() {
    let lua = format!("ci\tlua\tdefault\t{METRIC}\t100\n");
    let both = format!("{lua}ci\txz\tdefault\t{METRIC}\t5\n");
    let repository = Repository::with(&[]);
    repository.commit("First", &both);
    for message in ["Trap in xz", "Metric Decrease: xz"] {
        repository.commit(message, &lua);
        let outcome = repository.gate("--format json").exits(1).json();
        let lost = rows(&outcome["rows"], &[("status", "lost")]);
        assert_eq!(
            (&lost[0]["benchmark"], &lost[0]["value"]),
            (&"xz".into(), &Value::Null)
        );
    }
    let failed = repository.gate("").exits(1);
    let pasted = failed.stdout.split_once("message:\n\n").unwrap().1;
    assert_eq!(pasted, format!("Metric Removal '{METRIC}':\n    xz\n"));
    repository.commit(pasted, &lua);
    repository.gate("").exits(0).says("1 declared");
    repository.commit("Later", &lua);
    repository.gate("").exits(0).never_says("xz");
    repository.commit("It is back", &both);
    repository.commit("And lost again", &lua);
    repository.gate("").exits(1).says("1 lost");
}

#[test]
fn no_commits_repeats_can_widen_the_noise_enough_to_hide_a_doubling() {
    let histories: [&[&[u32]]; 4] = [
        &[&[100], &[100, 190], &[101], &[200]],
        &[&[100, 400], &[200]],
        &[&[100], &[101], &[99], &[100], &[200, 900]],
        &[
            &[100, 101],
            &[100, 1000],
            &[99, 100],
            &[100],
            &[101],
            &[200],
        ],
    ];
    for history in histories {
        let repository = Repository::with(&[]);
        for repeats in history {
            let line = |value| format!("ci\tlua\tdefault\texecution/nanoseconds\t{value}000\n");
            repository.commit("Change", repeats.iter().map(line).collect::<String>());
        }
        assert_eq!(repository.row("", 1)["status"], "regressed", "{history:?}");
    }
}

#[test]
fn a_rise_from_zero_fails_and_a_fall_to_zero_is_an_improvement() {
    Repository::with(&[0.0, 0.0])
        .gate("")
        .exits(0)
        .says("1 same");
    Repository::with(&[0.0, 0.0, 5000.0])
        .gate("")
        .exits(1)
        .says("from 0");
    assert_eq!(
        Repository::with(&[5000.0, 0.0]).row("", 0)["status"],
        "improved"
    );
}

#[test]
fn a_change_within_the_tolerance_is_not_called_the_same() {
    let repository = Repository::with(&[]);
    for (size, status) in [(1000, "missing"), (1000, "same"), (1045, "tolerated")] {
        repository.commit(
            "Change",
            format!("ci\tlua\tdefault\tcompilation/code-bytes\t{size}\n"),
        );
        assert_eq!(
            repository.gate("--format json").json()["rows"][0]["status"],
            status
        );
    }
    repository.gate("").exits(0).says("+4.5%");
}

#[test]
fn an_option_for_measuring_is_refused_unless_the_gate_measures() {
    let repository = Repository::with(&[100.0, 100.0]);
    for option in [
        "lua",
        "-e other",
        "--engine-flags winch",
        "--measure callgrind",
        "--processes 9",
        "--no-pin",
        "--small-workload",
        "--phase compilation",
        "--strict",
        "--jobs 1",
        "--offline",
        "--features a",
    ] {
        repository.gate(option).exits(2).says("--measure-baseline");
    }
}

#[test]
fn notes_of_version_1_and_of_ghc_are_read_and_damaged_ones_never_crash_the_gate() {
    let repository = Repository::with(&[]);
    let note = include_str!("../../fixtures/v1/note.tsv");
    repository.commit("First", note);
    repository.commit("Second", note.replace("2.5e9", "2.75e9") + "not a metric\n");
    let outcome = repository
        .gate("--format json")
        .exits(1)
        .says("1 lines of notes are left out")
        .json();
    assert_eq!(outcome["rows"].as_array().unwrap().len(), 4);
    assert_eq!(
        rows(&outcome["rows"], &[("status", "regressed")])[0]["metric"],
        "compile_time/bytes allocated"
    );

    let messages = mutate::mutants(
        "Metric Increase ['a', \"b\"] (test_env='c', way='d'):\n    {e,f}*, 'g'".as_bytes(),
        40,
    );
    for (bytes, message) in mutate::mutants(note.as_bytes(), 40).zip(messages) {
        repository.commit(
            &format!(
                "Damaged\n\n{}",
                String::from_utf8_lossy(&message).replace('\0', "")
            ),
            bytes,
        );
        let ran = repository.gate("").never_says("NaN");
        assert!(matches!(ran.code, Some(0 | 1 | 3)), "{ran:?}");
    }
    repository.0.run("notes show").exits(0).never_says("NaN");
}

#[test]
fn a_metric_is_shown_across_commits_with_a_sparkline() {
    let repository = Repository::with(&[100.0, 130.0]);
    let last = repository.step("Slower\x1b[2J\n\nMetric Increase: lua", 170.0);
    let shown = repository
        .0
        .run("notes show lua execution")
        .exits(0)
        .says("+70.0%  ▁▄█")
        .never_says("\x1b");
    assert_eq!(
        shown.stdout.lines().last().unwrap(),
        format!("{}    170  +30.8%  declared  Slower [2J", &last[..12])
    );
    let json = repository
        .0
        .run("notes show --depth 2 --format json")
        .json();
    assert_eq!(json["series"][0]["points"][0]["value"], 130.0);
    repository
        .0
        .run("notes show lau")
        .exits(2)
        .says("did you mean `lua`?");
    let steady = Repository::with(&[100_000.0, 100_001.0]).0;
    steady.run("notes show").exits(0).says("▁▁");
}

#[test]
fn markdown_has_the_verdict_the_table_and_the_lines_to_paste_and_names_stay_text() {
    let repository = Repository::with(&[]);
    for value in [100, 120] {
        repository.commit(
            "Change",
            format!("ci\t<b>|```\tdefault\t{METRIC}\t{value}\n"),
        );
    }
    repository.gate("-o gate.md").exits(1);
    let page = repository.0.shell("cat gate.md");
    for part in [
        " fails the gate\n\n#### ci, way default: 1 regressed\n",
        &format!("| regressed | &lt;b&gt;\\|\\`\\`\\` | {METRIC} | 100 | 120 | +20.0% |"),
        &format!("message:\n\n    Metric Increase '{METRIC}':\n        '<b>|```'"),
    ] {
        assert!(page.contains(part), "{part}\n{page}");
    }
    Repository::with(&[100.0])
        .gate("--format markdown")
        .exits(3)
        .says("- **Error:** the baseline is missing");
}

#[test]
fn a_note_follows_an_amended_commit_only_if_git_is_told_to_carry_it() {
    let repository = Repository::with(&[100.0, 120.0]);
    let amend = "commit -q --amend --allow-empty -m 'Metric Increase: lua'";
    repository
        .0
        .shell(&format!("git -c notes.rewriteRef=refs/notes/perf {amend}"));
    assert_eq!(repository.row("", 0)["status"], "declared");
    repository.0.shell(&format!("git {amend} -m Again"));
    assert_ne!(repository.gate("").code, Some(0));
}
