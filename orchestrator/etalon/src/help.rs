//! Arranges the help texts, where clap's own layout would be too long to take in.

use clap::Command;

/// Every command that is not hidden, by task. The everyday ones come first.
const GROUPS: [(&str, &[&str]); 8] = [
    ("Measure", &["run", "report", "list", "doctor", "denoise"]),
    ("Find a regression's cause", &["profile", "bisect"]),
    ("Gate changes in CI", &["gate", "record", "notes"]),
    (
        "Build and verify",
        &["build", "verify", "diff", "engine", "image", "clean"],
    ),
    (
        "Write benchmarks and adapters",
        &["new", "source", "validate", "suite"],
    ),
    (
        "Track results over time",
        &[
            "import", "changes", "triage", "history", "serve", "account", "token",
        ],
    ),
    ("Install", &["completions", "man"]),
    (
        "Sightglass's commands",
        &["benchmark", "effect-size", "summarize", "fingerprint"],
    ),
];

/// What `etalon run -h` shows. `--help` has the rest.
const EVERYDAY_RUN_OPTIONS: [&str; 8] = [
    "targets",
    "engines",
    "engine_flags",
    "save",
    "phase",
    "fail_on",
    "format",
    "file",
];

pub(crate) fn arrange(root: Command) -> Command {
    let mut listing = String::new();
    for (title, names) in GROUPS {
        listing += &format!("{title}:\n");
        for command in names.iter().filter_map(|name| root.find_subcommand(name)) {
            let about = command.get_about().unwrap_or_default();
            listing += &format!("  {:12} {about}\n", command.get_name());
        }
        listing.push('\n');
    }
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{listing}Options:\n{{options}}{{after-help}}"
    );
    root.help_template(template).mut_subcommand("run", |run| {
        run.mut_args(|option| {
            let is_everyday = EVERYDAY_RUN_OPTIONS.contains(&option.get_id().as_str());
            option.hide_short_help(!is_everyday)
        })
    })
}
