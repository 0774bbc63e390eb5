//! The command line: arguments in, progress and results out, and an exit code.

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, PoisonError};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use etalon_support::{Failure, Interrupt, Result, process_tree};
use etalon_workspace::{Catalogue, Context, Settings, Workspace};

use crate::progress::ProgressDisplay;

mod args;
mod commands;
mod examples;
mod help;
mod output;
mod presenting;
mod progress;
mod signals;

const CATALOGUE: Catalogue = Catalogue(include!(concat!(env!("OUT_DIR"), "/catalogue.rs")));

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
    #[command(subcommand, after_help = examples::NOTES)]
    Notes(commands::notes::Command),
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
    #[command(subcommand, after_help = examples::HISTORY)]
    History(commands::history::Command),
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
    /// Build, fetch, push, list and check engines by NAME@REV
    #[command(subcommand, after_help = examples::ENGINE)]
    Engine(Box<commands::engine::Command>),
    /// Build, lock, push or fetch the base image
    #[command(subcommand, after_help = examples::IMAGE)]
    Image(commands::image::Command),
    /// List benchmarks, suites, engines and configurations
    #[command(after_help = examples::LIST)]
    List(commands::list::Args),
    /// Write a new benchmark, or an adapter for your own runtime
    #[command(after_help = examples::NEW)]
    New(commands::new::Args),
    /// Pin a recipe's sources and layers by hash
    #[command(subcommand, after_help = examples::SOURCE)]
    Source(commands::source::Command),
    /// Choose a suite that stands for many benchmarks
    #[command(subcommand, after_help = examples::SUITE)]
    Suite(commands::suite::Command),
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
    Benchmark(Box<commands::sightglass::BenchmarkArgs>),
    /// Compare engines as `report` does, with Sightglass's flags
    #[command(after_help = examples::EFFECT_SIZE)]
    EffectSize(commands::sightglass::EffectSizeArgs),
    /// Summarise engines as `report` does, with Sightglass's flags
    #[command(after_help = examples::SUMMARIZE)]
    Summarize(commands::sightglass::SummarizeArgs),
    /// Describe a machine, an engine or a benchmark, with Sightglass's fields
    #[command(after_help = examples::FINGERPRINT)]
    Fingerprint(commands::sightglass::FingerprintArgs),
    #[command(flatten)]
    Replaced(commands::sightglass::Replaced),
    /// Print a shell's completions
    #[command(after_help = examples::COMPLETIONS)]
    Completions(commands::manuals::Completions),
    /// Write the manual pages to a folder
    #[command(after_help = examples::MAN)]
    Man(commands::manuals::Pages),
    #[command(flatten)]
    Hidden(commands::hidden::Command),
    #[command(hide = true)]
    Worker,
}

fn command() -> clap::Command {
    help::arrange(Cli::command())
}

fn main() -> ExitCode {
    // Even a mistake in the arguments must stop `git bisect run`, so this cannot wait for the parser.
    let least_error_code = if env::args_os().any(|word| word == "--predicate") {
        commands::bisect::ABORT
    } else {
        0
    };
    let cli = match command()
        .try_get_matches()
        .and_then(|matches| Cli::from_arg_matches(&matches))
    {
        Err(error) if error.use_stderr() && least_error_code > 0 => {
            let _ = error.print();
            return least_error_code.into();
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
        ExitCode::from(failure.fault.exit_code().max(least_error_code))
    })
}

fn run(cli: Cli, interrupt: &Interrupt) -> Result<ExitCode> {
    let open = |is_fatal| {
        let context = open_context(cli.workspace.as_deref(), interrupt)?;
        interrupt.is_fatal().store(is_fatal, Ordering::SeqCst);
        signals::catch(interrupt).map(|()| context)
    };
    // A signal ends these commands on the spot, except while git or the like has to be stopped first.
    let simple = || open(true);
    // These have containers or workers to remove, or settings to restore.
    let with_cleanup = || open(false);
    let success = |()| ExitCode::SUCCESS;
    match cli.command {
        Command::Run(args) => commands::run::run(&with_cleanup()?, *args),
        Command::Report(args) => commands::report::run(&simple()?, args),
        Command::Profile(args) => commands::profile::run(&with_cleanup()?, *args),
        Command::Bisect(args) => commands::bisect::run(&with_cleanup()?, *args),
        Command::Record(args) => commands::record::run(&simple()?, args).map(success),
        Command::Gate(args) => commands::gate::run(&with_cleanup()?, *args),
        Command::Notes(args) => commands::notes::run(&with_cleanup()?, args).map(success),
        Command::Import(args) => commands::import::run(&simple()?, args).map(success),
        Command::Changes(args) => commands::changes::run(&simple()?, args).map(success),
        Command::Triage(args) => commands::triage::run(&simple()?, args).map(success),
        Command::History(args) => commands::history::run(&simple()?, args).map(success),
        Command::Serve(args) => commands::serve::run(&with_cleanup()?, args).map(success),
        Command::Account(command) => command.run(&simple()?).map(success),
        Command::Token(command) => command.run(&simple()?).map(success),
        Command::Build(args) => commands::build::run(&with_cleanup()?, args),
        Command::Verify(args) => commands::verify::run(&with_cleanup()?, args),
        Command::Clean(args) => commands::clean::run(&with_cleanup()?, args).map(success),
        Command::Diff(args) => commands::diff::run(args),
        Command::Engine(args) => commands::engine::run(&with_cleanup()?, *args),
        Command::Image(args) => commands::image::run(&with_cleanup()?, args).map(success),
        Command::List(args) => commands::list::run(&simple()?, args).map(success),
        Command::Doctor(args) => commands::doctor::run(&simple()?, args).map(success),
        Command::Denoise(args) => commands::denoise::run(&with_cleanup()?, args),
        Command::Validate(args) => commands::validate::run(&with_cleanup()?, args),
        Command::New(args) => commands::new::run(&simple()?, args).map(success),
        Command::Source(args) => commands::source::run(&with_cleanup()?, args).map(success),
        Command::Suite(args) => commands::suite::run(&with_cleanup()?, args).map(success),
        Command::Benchmark(args) => args.run(&with_cleanup()?),
        Command::EffectSize(args) => args.run(&simple()?),
        Command::Summarize(args) => args.run(&simple()?),
        Command::Fingerprint(args) => args.run().map(success),
        Command::Replaced(command) => Err(command.failure()),
        Command::Completions(args) => args.run(command()).map(success),
        Command::Man(args) => args.run(command()).map(success),
        Command::Hidden(args) => commands::hidden::run(&with_cleanup()?, args).map(success),
        Command::Worker => commands::hidden::worker().map(success),
    }
}

fn open_context(named: Option<&Path>, interrupt: &Interrupt) -> Result<Context> {
    let current = env::current_dir().map_err(|error| {
        Failure::environment(format!(
            "the current folder cannot be read ({error}); change to another"
        ))
    })?;
    let root = Workspace::find_root(named, &current)?;
    let settings = Settings::load(root.as_deref().unwrap_or(&current), &|name| {
        env::var_os(name)
    })?;
    let workspace = Workspace::new(root, settings, CATALOGUE, interrupt.clone());
    let display = Mutex::new(ProgressDisplay::default());
    Ok(Context::new(workspace, move |progress| {
        display
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .show(progress);
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_lists_every_command() {
        let help = command().render_help().to_string();
        for command in Cli::command().get_subcommands() {
            let is_listed = help.contains(&format!("\n  {} ", command.get_name()));
            assert_eq!(is_listed, !command.is_hide_set(), "{}", command.get_name());
        }
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        let root = Cli::command();
        for command in root
            .get_subcommands()
            .filter(|command| !command.is_hide_set())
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
            let examples: Vec<_> = examples.into_iter().collect();
            assert!(!examples.is_empty(), "{}", command.get_name());
            for example in examples {
                let parsed = Cli::try_parse_from(shlex::split(example).unwrap());
                assert!(
                    parsed.is_ok(),
                    "{example}: {:?}",
                    parsed.err().map(|error| error.to_string())
                );
            }
        }
    }
}
