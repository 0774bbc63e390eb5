use crate::support::Sandbox;

#[test]
fn an_option_that_could_have_no_effect_is_refused_and_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.import("m", 0..45, &[("a", 20..99), ("b", 30..99)]);
    let before = sandbox.json("triage");
    let file = sandbox.reports("m", 45..46, &[("a", 0..0)], &[]);
    let database = sandbox.data().join("history.db").display().to_string();
    for (words, cause) in [
        (
            format!("import {file} --higher-is-better nanosecs"),
            "no event \"nanosecs\"",
        ),
        (
            format!("import {file} --higher-is-better nanoseconds --lower-is-better nanoseconds"),
            "give it one direction",
        ),
        (
            format!("changes {} absent", "a ".repeat(20)),
            "at most 20 words",
        ),
        (
            "triage 1 --merge-into 2 --state ignored".into(),
            "cannot be used with",
        ),
        (
            "triage 1 --merge-into 2 --title lost".into(),
            "cannot be used with",
        ),
        ("serve --port 0 --executor slurm".into(), "which are off"),
        (format!("changes -o {database}"), "name another"),
        (format!("history runs -o {database}"), "name another"),
        (
            "token list -o absent/list".into(),
            "its folder does not exist",
        ),
    ] {
        sandbox.run(&words).exits(2).says(cause);
    }
    assert_eq!(sandbox.json("triage"), before);
    assert_eq!(
        sandbox.json("history runs")["runs"]
            .as_array()
            .unwrap()
            .len(),
        45
    );
}
