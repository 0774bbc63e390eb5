//! Wasmtime's own command-line flags, as an engine configuration.

use clap::{Parser, ValueEnum};
use etalon_engine_abi::{Context, Error, Result};
use wasmtime::{Config, ProfilingStrategy};
use wasmtime_cli_flags::CommonOptions;

const HINT: &str = "the flags are the -O, -C, -D and -W groups of `wasmtime run`, \
                    `--target` and `--profile=perfmap`";

/// The options that `CommonOptions::config` passes over. The `wasmtime` program acts on most.
const INEFFECTIVE: [&str; 20] = [
    "arg",
    "cache-config",
    "compile-time-builtin",
    "debugger",
    "gc-zeal-alloc-counter",
    "inherit-stderr",
    "inherit-stdin",
    "inherit-stdout",
    "log-to-files",
    "logging",
    "max-instances",
    "max-memories",
    "max-tables",
    "shared-everything-threads",
    "timeout",
    "trap-on-grow-failure",
    "unknown-exports-allow",
    "unknown-imports-default",
    "unknown-imports-trap",
    "unsafe-intrinsics",
];

pub(crate) struct Flags {
    pub(crate) config: Config,
    pub(crate) fuel: Option<u64>,
}

#[derive(Parser)]
#[command(no_binary_name = true, args_override_self = true)]
struct Arguments {
    #[command(flatten)]
    common: CommonOptions,
    #[arg(long)]
    profile: Option<Profile>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Profile {
    Perfmap,
}

impl Flags {
    pub(crate) fn parse(words: &[&str]) -> Result<Self> {
        let invalid = format!("invalid flags `{}`", words.join(" "));
        // On `-O help` and its like, Wasmtime's parser exits the process.
        let asks_for_help = |word: &&str| word.ends_with("help") || word.ends_with("help-long");
        if words.iter().any(asks_for_help) {
            return Err(format!("an engine prints no help; {HINT}")).context(invalid);
        }
        let mut arguments = Arguments::try_parse_from(words)
            .map_err(|error| explain(&error))
            .context(&invalid)?;
        // This proposal needs asynchronous components, which are not built in,
        // so `-W all-proposals` must pass over it.
        arguments.common.wasm.component_model_error_context = Some(false);
        // This call also fills in the option groups that are read below.
        let mut config = arguments.common.config(None).context(&invalid)?;
        reject_ineffective(&arguments.common).context(&invalid)?;
        if let Some(Profile::Perfmap) = arguments.profile {
            config.profiler(ProfilingStrategy::PerfMap);
        }
        let fuel = arguments.common.wasm.fuel;
        Ok(Self { config, fuel })
    }
}

fn explain(error: &clap::Error) -> String {
    let text = error.to_string();
    let lines: Vec<&str> = text
        .trim_start_matches("error: ")
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .chain([HINT])
        .collect();
    lines.join("; ")
}

/// Refuses options that parse, but that never reach the engine.
/// Ignoring one would label a measurement with a setting that it did not have.
fn reject_ineffective(options: &CommonOptions) -> Result<()> {
    let is_pooling = options.opts.pooling_allocator == Some(true);
    // Going by their printed form, `-Gname=value`, suits every release, whichever fields it has.
    for word in options.to_string().split_whitespace() {
        let Some((flag, value)) = word.split_once('=') else {
            continue;
        };
        let Some((group, name)) = flag.split_at_checked(2) else {
            continue;
        };
        // The pooling allocator takes its slot sizes from two of the limits.
        let needs_pooling = (name.starts_with("pooling-") && name != "pooling-allocator")
            || ["max-memory-size", "max-table-elements"].contains(&name);
        let next = if needs_pooling && !is_pooling {
            "add `-O pooling-allocator=y`, or remove it"
        } else if ["-S", "-R"].contains(&group) || (INEFFECTIVE.contains(&name) && value != "n") {
            "remove it"
        } else {
            continue;
        };
        return Err(Error::new(format!(
            "`{group} {name}` has no effect on a benchmark; {next}"
        )));
    }
    Ok(())
}
