//! Wasmtime's own command-line flags, as an engine configuration.

use clap::{Parser, ValueEnum};
use etalon_engine_abi::{Context, Error, Result};
use wasmtime::{Config, ProfilingStrategy};
use wasmtime_cli_flags::{CommonOptions, WasiOptions};

const HINT: &str = "the flags are the -O, -C, -D and -W groups of `wasmtime run`, \
                    `--target` and `--profile=perfmap`";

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

/// Refuses options that parse, but that only the `wasmtime` program acts on.
/// Ignoring one would label a measurement with a setting that it did not have.
fn reject_ineffective(options: &CommonOptions) -> Result<()> {
    let wasm = &options.wasm;
    // The pooling allocator takes its slot sizes from two of the limits.
    let pooling = options.opts.pooling_allocator == Some(true);
    #[rustfmt::skip]
    let ineffective = [
        ("-C cache-config", options.codegen.cache_config.is_some()),
        ("-D debugger", options.debug.debugger.is_some()),
        ("-D logging", options.debug.logging == Some(true)),
        ("-D log-to-files", options.debug.log_to_files == Some(true)),
        ("-S", options.wasi != WasiOptions::default()),
        ("-W max-instances", wasm.max_instances.is_some()),
        ("-W max-memories", wasm.max_memories.is_some()),
        ("-W max-memory-size", wasm.max_memory_size.is_some() && !pooling),
        ("-W max-table-elements", wasm.max_table_elements.is_some() && !pooling),
        ("-W max-tables", wasm.max_tables.is_some()),
        ("-W timeout", wasm.timeout.is_some()),
        ("-W trap-on-grow-failure", wasm.trap_on_grow_failure == Some(true)),
        ("-W unknown-imports-default", wasm.unknown_imports_default == Some(true)),
        ("-W unknown-imports-trap", wasm.unknown_imports_trap == Some(true)),
    ];
    match ineffective.into_iter().find(|&(_, given)| given) {
        Some((flag, _)) => Err(Error::new(format!(
            "`{flag}` has no effect on a benchmark; remove it"
        ))),
        None => Ok(()),
    }
}
