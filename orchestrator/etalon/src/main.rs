//! The command line: arguments in, progress and results out, and an exit code.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::Ordering;

use clap::{CommandFactory, Parser, Subcommand};
pub(crate) use etalon_workspace::Failure;
use etalon_workspace::{Interrupt, process_tree};

pub(crate) use crate::context::Context;

mod commands;
mod commits;
mod context;
mod examples;
mod farming;
mod host;
mod labels;
mod lineup;
mod options;
mod output;
mod parcel;
mod prepare;
mod presenting;
mod profiling;
mod progress;
mod sampling;
mod saving;
mod signals;
mod sitting;
mod tracking;

/// Builds WebAssembly benchmarks and engines reproducibly in Docker, and measures them on the host.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = examples::ETALON)]
struct Cli {
    /// The folder with benchmarks/, engines/ and checksums/ [default: the nearest one upward]
    #[arg(long, global = true, value_name = "DIR", env = "ETALON_WORKSPACE")]
    workspace: Option<PathBuf>,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Build what is missing, check digests, measure and report
    #[command(after_help = examples::RUN)]
    Run(Box<commands::run::Args>),
    /// Summarise or compare the engines of saved runs, or of Sightglass's results
    #[command(after_help = examples::REPORT)]
    Report(commands::report::Args),
    /// Show where a phase spends its time, or how two engines differ in that
    #[command(after_help = examples::PROFILE)]
    Profile(Box<commands::profile::Args>),
    /// Find the commits that made an engine slower or faster
    #[command(after_help = examples::BISECT)]
    Bisect(Box<commands::bisect::Args>),
    /// Add a run's metrics to a commit's git note
    #[command(after_help = examples::RECORD)]
    Record(commands::record::Args),
    /// Fail if a commit changed a metric without declaring it
    #[command(after_help = examples::GATE)]
    Gate(Box<commands::gate::Args>),
    /// Fetch, push and show the metrics in git notes
    #[command(after_help = examples::NOTES)]
    Notes(commands::notes::Args),
    /// Add results to the history, here or on a server
    #[command(after_help = examples::IMPORT)]
    Import(commands::import::Args),
    /// Find the lasting steps in the history
    #[command(after_help = examples::CHANGES)]
    Changes(commands::changes::Args),
    /// List, show and decide on regressions
    #[command(after_help = examples::TRIAGE)]
    Triage(commands::triage::Args),
    /// Back up the history, and list or forget its runs
    #[command(after_help = examples::HISTORY)]
    History(commands::history::Args),
    /// Serve the history's pages and API, send its mail, and answer pull requests
    #[command(after_help = examples::SERVE)]
    Serve(commands::serve::Args),
    /// Manage the server's accounts
    #[command(subcommand, after_help = examples::ACCOUNT)]
    Account(commands::accounts::Account),
    /// Manage the tokens of the server's API
    #[command(subcommand, after_help = examples::TOKEN)]
    Token(commands::accounts::Token),
    /// Build benchmarks and engines, and check them against checksums/
    #[command(after_help = examples::BUILD)]
    Build(commands::build::Args),
    /// Rebuild from nothing, compare with checksums/, and explain any difference
    #[command(after_help = examples::VERIFY)]
    Verify(commands::verify::Args),
    /// Explain how two artifacts differ
    #[command(after_help = examples::DIFF)]
    Diff(commands::diff::Args),
    /// Build, fetch, push and list engines by NAME@REV
    #[command(after_help = examples::ENGINE)]
    Engine(Box<commands::engine::Args>),
    /// Build, lock, push or fetch the base image
    #[command(after_help = examples::IMAGE)]
    Image(commands::image::Args),
    /// List benchmarks, suites, engines and configurations
    #[command(after_help = examples::LIST)]
    List(commands::list::Args),
    /// Write a new benchmark that builds and runs as it is
    #[command(after_help = examples::NEW)]
    New(commands::new::Args),
    /// Choose a suite that stands for many benchmarks
    #[command(after_help = examples::SUITE)]
    Suite(commands::suite::Args),
    /// Check this machine for what makes measurements noisy, and for Docker
    #[command(after_help = examples::DOCTOR)]
    Doctor(commands::doctor::Args),
    /// Run a command with the governor, boost and priority set for measuring
    #[command(after_help = examples::DENOISE)]
    Denoise(commands::denoise::Args),
    /// Check benchmarks' imports and exports and, by running them, their markers, output and length
    #[command(after_help = examples::VALIDATE)]
    Validate(commands::validate::Args),
    /// Show disk use, and remove caches, images and leftover containers
    #[command(after_help = examples::CLEAN)]
    Clean(commands::clean::Args),
    /// `run`, with Sightglass's flags and defaults
    #[command(after_help = examples::BENCHMARK)]
    Benchmark(Box<commands::sightglass::Benchmark>),
    /// Compare engines as `report` does, with Sightglass's flags
    #[command(after_help = examples::EFFECT_SIZE)]
    EffectSize(commands::sightglass::EffectSize),
    /// Summarise engines as `report` does, with Sightglass's flags
    #[command(after_help = examples::SUMMARIZE)]
    Summarize(commands::sightglass::Summarize),
    /// Print a shell's completions
    #[command(after_help = examples::COMPLETIONS)]
    Completions(commands::manuals::Completions),
    /// Write the manual pages to a folder
    #[command(after_help = examples::MAN)]
    Man(commands::manuals::Pages),
    #[command(hide = true)]
    Submit(commands::submit::Args),
    #[command(hide = true)]
    Worker(commands::worker::Args),
}

fn main() -> ExitCode {
    // Even a mistake in the arguments must stop `git bisect run`, so this cannot wait for the parser.
    let least = match std::env::args_os().any(|word| word == "--predicate") {
        true => commands::bisect::predicate::ABORT,
        false => 0,
    };
    let cli = match Cli::try_parse() {
        Err(error) if error.use_stderr() && least > 0 => {
            let _ = error.print();
            return least.into();
        }
        parsed => parsed.unwrap_or_else(|error| error.exit()),
    };
    let interrupt = Interrupt::default();
    let outcome = run(cli, &interrupt);
    if interrupt.check().is_err() {
        // Libraries start programs too, such as Docker's credential helpers.
        process_tree::end_children();
    }
    outcome.unwrap_or_else(|failure| {
        let _ = writeln!(io::stderr(), "error: {failure}");
        ExitCode::from(failure.fault.exit_code().max(least))
    })
}

fn run(cli: Cli, interrupt: &Interrupt) -> Result<ExitCode, Failure> {
    let open = |is_fatal| {
        let context = Context::open(cli.workspace.as_deref(), interrupt)?;
        interrupt.is_fatal().store(is_fatal, Ordering::SeqCst);
        signals::catch(interrupt).map(|()| context)
    };
    // A signal ends these commands on the spot, except while git or the like has to be stopped first.
    let plain = || open(true);
    // These have containers or workers to remove, or settings to restore.
    let tidy = || open(false);
    match cli.command {
        Command::Run(args) => commands::run::run(&tidy()?, *args),
        Command::Report(args) => commands::report::run(&plain()?, args),
        Command::Profile(args) => commands::profile::run(&tidy()?, *args),
        Command::Bisect(args) => commands::bisect::run(&tidy()?, *args),
        Command::Record(args) => commands::record::run(&plain()?, args),
        Command::Gate(args) => commands::gate::run(&tidy()?, *args),
        Command::Notes(args) => commands::notes::run(&tidy()?, args),
        Command::Import(args) => commands::import::run(&plain()?, args),
        Command::Changes(args) => commands::changes::run(&plain()?, args),
        Command::Triage(args) => commands::triage::run(&plain()?, args),
        Command::History(args) => commands::history::run(&plain()?, args),
        Command::Serve(args) => commands::serve::run(&tidy()?, args),
        Command::Account(command) => command.run(&plain()?),
        Command::Token(command) => command.run(&plain()?),
        Command::Build(args) => commands::build::run(&tidy()?, args),
        Command::Verify(args) => commands::verify::run(&tidy()?, args),
        Command::Clean(args) => commands::clean::run(&tidy()?, args),
        Command::Diff(args) => commands::diff::run(&plain()?, args),
        Command::Engine(args) => commands::engine::run(&tidy()?, *args),
        Command::Image(args) => commands::image::run(&tidy()?, args),
        Command::List(args) => commands::list::run(&plain()?, args),
        Command::Doctor(args) => commands::doctor::run(&plain()?, args),
        Command::Denoise(args) => commands::denoise::run(&tidy()?, args),
        Command::Validate(args) => commands::validate::run(&tidy()?, args),
        Command::New(args) => commands::new::run(&plain()?, args),
        Command::Suite(args) => commands::suite::run(&tidy()?, args),
        Command::Benchmark(args) => args.run(&tidy()?),
        Command::EffectSize(args) => args.run(&plain()?),
        Command::Summarize(args) => args.run(&plain()?),
        Command::Completions(args) => args.run(Cli::command()),
        Command::Man(args) => args.run(Cli::command()),
        Command::Submit(args) => commands::submit::run(&tidy()?, args),
        Command::Worker(args) => commands::worker::run(args),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_examples_that_parse() {
        let root = Cli::command();
        for command in root
            .get_subcommands()
            .filter(|own| !own.is_hide_set())
            .chain([&root])
        {
            let help = command
                .get_after_help()
                .map(ToString::to_string)
                .unwrap_or_default();
            // Words of explanation follow two spaces, and a redirection is the shell's.
            let examples = help
                .lines()
                .filter(|line| line.starts_with("  "))
                .filter_map(|line| {
                    line[line.find("etalon ")?..]
                        .split("  ")
                        .next()?
                        .split(" >")
                        .next()
                });
            let examples = Vec::from_iter(examples);
            assert!(!examples.is_empty(), "{}", command.get_name());
            for example in examples {
                let parsed = Cli::try_parse_from(shlex::split(example).unwrap());
                assert!(
                    parsed.is_ok(),
                    "{example}: {:?}",
                    parsed.err().map(|own| own.to_string())
                );
            }
        }
    }
}
