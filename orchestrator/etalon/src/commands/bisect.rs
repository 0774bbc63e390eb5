use std::path::PathBuf;
use std::process::ExitCode;

use clap::value_parser;
use etalon_bisect::{BisectRequest, CommitVerdict};
use etalon_stats::Threshold;
use etalon_support::Result;
use etalon_workspace::Context;

use crate::args::{CommitArgs, GuestArgs, HostArgs, RoundArgs, parse_seconds};
use crate::output::OutputArgs;

/// Git takes any code below this for a verdict on the commit, so an error must not have its usual one.
pub(crate) const ABORT: u8 = 128;
const SKIP: u8 = 125;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Benchmarks, by name, suite, glob or path; the one that changed most is followed [default: the default suite]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,

    /// A commit from before the change; for one on another branch, the merge base is taken
    #[arg(long, value_name = "REV", required_unless_present = "predicate")]
    good: Option<String>,

    /// A later commit that has the change, be it a slowdown or a speed-up
    #[arg(long, value_name = "REV", required_unless_present = "predicate")]
    bad: Option<String>,

    /// The engine's git repository, which is only read [default: etalon.yaml's, else its published crate's]
    #[arg(long, value_name = "URL_OR_PATH")]
    repo: Option<String>,

    /// The smallest change that matters
    #[arg(long, value_name = "PERCENT", default_value = "2")]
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
    guest: GuestArgs,

    #[command(flatten)]
    commits: CommitArgs,

    #[command(flatten)]
    round: RoundArgs,

    #[command(flatten)]
    host: HostArgs,

    #[command(flatten)]
    output: OutputArgs,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode> {
    args.output.check(args.log.as_slice())?;
    args.round.check_for_search()?;
    let mut run = args.commits.request(&args.targets, args.repo);
    run.settings = args.round.settings();
    run.settings.threshold_percent = args.threshold;
    run.benchmarks.invocation = args.guest.invocation();
    run.host = args.host.request();
    let request = BisectRequest {
        run,
        good: args.good,
        bad: args.bad,
        max_rounds: args.max_rounds as usize,
        time_limit: args.time_limit,
        revert_check: args.revert_check,
        profile: !args.no_profile,
        log: args.log,
        resume: args.resume,
        restart: args.restart,
    };
    if args.predicate {
        return Ok(match etalon_bisect::judge_head(context, request)? {
            CommitVerdict::Good => ExitCode::SUCCESS,
            CommitVerdict::Bad => ExitCode::FAILURE,
            CommitVerdict::Skip => SKIP.into(),
        });
    }
    let found = etalon_bisect::run(context, &request)?;
    args.output.print(&found.text, &found.json)?;
    Ok(ExitCode::SUCCESS)
}
