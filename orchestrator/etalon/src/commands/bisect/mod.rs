use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::value_parser;
use etalon_investigate::bisect::{self, GitGraph, Graph, Journal, Rules};
use etalon_measure::Machine;
use etalon_model::{Conditions, Digest, Phase, RunHeader, SCHEMA, short_rev};
use etalon_stats::Threshold;
use etalon_workspace::Git;
use serde_json::json;

use crate::commits::CommitOptions;
use crate::host::HostOptions;
use crate::output::{Printing, check_apart, extended};
use crate::prepare::select;
use crate::presenting::parse_threshold;
use crate::presenting::profiles::{difference, difference_text};
use crate::sampling::{Method, parse_seconds};
use crate::sitting::Sitting;
use crate::{Context, Failure};

mod lab;
pub(crate) mod predicate;
mod text;

use lab::Workbench;

/// Of the culprit's profile.
const TOP_FUNCTIONS: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Benchmarks, by name, suite, glob or path; the one that changed most is followed [default: the default suite]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,

    /// A commit from before the change
    #[arg(long, value_name = "REV", required_unless_present = "predicate")]
    good: Option<String>,

    /// A later commit that has the change, be it a slowdown or a speed-up
    #[arg(long, value_name = "REV", required_unless_present = "predicate")]
    bad: Option<String>,

    /// The engine's git repository, which is only read [default: etalon.yaml's, else its published crate's]
    #[arg(long, value_name = "URL_OR_PATH")]
    repo: Option<String>,

    /// The smallest change that matters
    #[arg(long, value_name = "PERCENT", value_parser = parse_threshold, default_value = "2")]
    threshold: Threshold,

    /// The most rounds for any one question, such as on which side a commit lies
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(2..), default_value = "200")]
    max_rounds: u32,

    /// The most time for measuring any one question
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, default_value = "300")]
    time_limit: f64,

    /// Also revert each culprit on top of the bad commit, and measure that
    #[arg(long)]
    revert_check: bool,

    /// Do not profile the culprit against its parent
    #[arg(long)]
    no_profile: bool,

    /// For `git bisect run`: exit with 0 if HEAD is good, 1 if it is bad, and 125 if it cannot be told
    #[arg(long, conflicts_with_all = ["revert_check", "no_profile", "format", "file"])]
    predicate: bool,

    /// Keep the log here [default: in the data folder, under a name that the same command finds again]
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,

    /// Use the log's answers even if it was finished; an unfinished one is always resumed
    #[arg(long)]
    resume: bool,

    /// Begin anew, even if the log is unfinished
    #[arg(long, conflicts_with = "resume")]
    restart: bool,

    #[command(flatten)]
    commits: CommitOptions,

    #[command(flatten)]
    method: Method,

    #[command(flatten)]
    host: HostOptions,

    #[command(flatten)]
    printing: Printing,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    args.printing.check()?;
    check_apart(
        args.printing.destination.file.as_deref(),
        args.log.as_slice(),
    )?;
    args.method.check_for_search()?;
    let machine = Machine::this()?;
    let asked = args
        .method
        .settings(args.host.cpus(&machine)?, args.threshold)?;
    let selected = select(&context.workspace, &args.targets, &[])?;
    let git_run = args
        .predicate
        .then(|| predicate::Asked::read(context, &args))
        .transpose()?;
    let (repository, [good, bad]) = match &git_run {
        Some(asked) => (Some(asked.repository.clone()), asked.ends.clone()),
        None => (
            args.repo.clone(),
            [&args.good, &args.bad].map(|own| own.clone().unwrap_or_default()),
        ),
    };
    let commits = args.commits.open(context, repository)?;
    let (good, bad) = (
        commits.resolve("--good", &good)?,
        commits.resolve("--bad", &bad)?,
    );
    let mirror = commits.mirror(&[&good, &bad])?;
    let graph = GitGraph(Git::new(&context.workspace, &mirror));
    // Ends that make no range are refused before anything is built.
    graph.path(&good, &bad)?;

    let benchmarks = commits.benchmarks(&selected)?.benchmarks;
    let ends = [
        commits.needed_engine("--good", &good)?,
        commits.needed_engine("--bad", &bad)?,
    ];
    let sitting = Sitting::open((context, &machine), (&benchmarks, &ends), asked, None)?;
    sitting.require_deciding_event()?;
    sitting.announce(&args.host)?;
    let header = sitting.header.clone();
    drop(sitting);
    let workbench = Workbench::new(context, &commits, &benchmarks, header.settings.clone())?;
    let rules = Rules {
        subjects: workbench.subjects(),
        threshold: args.threshold,
        precision: header.settings.deciding().precision(),
        rounds: args.max_rounds as usize,
        seconds: args.time_limit,
    };
    let mut question = json!({
        "good": good,
        "bad": bad,
        "engines": header.engines,
        "benchmarks": Vec::from_iter(header.benchmarks.iter().map(|own| (&own.name, header.benchmark_digest(own)))),
        "phases": Vec::from_iter(header.settings.phases()),
        "event": header.settings.deciding(),
        "host": [&header.host.name, &header.host.processor],
    });
    // Each phase is measured alone, so which is the last makes no difference.
    let each_round = RunHeader {
        settings: header.settings.only(Phase::Execution),
        ..header
    };
    let conditions = each_round.conditions().beyond_benchmark_digest();
    if conditions != Conditions::USUAL {
        question["conditions"] = conditions.to_string().into();
    }
    let log = args.log.clone().unwrap_or_else(|| {
        let name = format!("{}.jsonl", Digest::of(question.to_string()).short());
        context
            .workspace
            .settings
            .data_dir
            .join("bisections")
            .join(name)
    });
    let mut journal = Journal::open(workbench, &log, question)?;
    if args.restart || (journal.is_finished() && !args.resume) {
        journal.restart()?;
    }
    context.progress.say(match journal.answers() {
        (0, _) => format!("logging to {}", log.display()),
        (builds, rounds) => format!(
            "resuming from {}, which has {builds} builds and {rounds} rounds",
            log.display()
        ),
    });
    let ended = match git_run {
        Some(asked) => asked.answer(&mut journal, [&good, &bad], rules),
        None => search(&args, (&mut journal, &log), &graph, ([&good, &bad], rules)),
    };
    ended.map_err(|failure| match failure.fault {
        etalon_model::Fault::Interrupted => Failure {
            message: "interrupted; repeat the command to go on".into(),
            ..failure
        },
        _ => failure,
    })
}

fn search(
    args: &Args,
    (journal, log): (&mut Journal<Workbench>, &Path),
    graph: &GitGraph,
    (ends, rules): ([&str; 2], Rules),
) -> Result<ExitCode, Failure> {
    let findings = bisect::bisect(journal, graph, ends, rules, args.revert_check)?;
    let (benchmark, phase, event) = journal.lab.subject(findings.subject);
    let share = |own: &&bisect::Culprit| own.share.unwrap_or(0.0);
    let main = findings
        .culprits
        .iter()
        .max_by(|a, b| share(a).total_cmp(&share(b)));
    let profiles = match main.filter(|_| !args.no_profile) {
        Some(culprit) => journal
            .lab
            .profiles(findings.subject, [&culprit.parent, &culprit.commit])?,
        None => None,
    };
    let difference = profiles
        .as_ref()
        .map(|own| difference(own.each_ref(), args.threshold, TOP_FUNCTIONS));
    journal.finish()?;
    let title = format!(
        "{benchmark}, {phase}, from {} to {}",
        short_rev(ends[0]),
        short_rev(ends[1])
    );
    let mut text = text::of(&findings, (&title, &event), args.threshold, graph)?;
    text.extend(
        difference
            .iter()
            .map(|own| format!("\n{}", difference_text(own))),
    );
    let more = json!({
        "schema": SCHEMA, "good": ends[0], "bad": ends[1], "benchmark": benchmark, "phase": phase,
        "event": event, "difference": difference, "log": log.to_string_lossy(),
    });
    args.printing.print(&text, &extended(&findings, more))?;
    Ok(ExitCode::SUCCESS)
}
