//! The adapter's flags, named as in Wasmi's own command line.

use clap::{Parser, ValueEnum};
use etalon_engine_abi::{Error, Result};
use wasmi::{CompilationMode, Config};

// Wasmi's defaults suit embedded hosts, and stop at 1,000 nested calls. These
// let it run whatever fits on a compiling engine's native stack.
const MAX_CALL_DEPTH: usize = 1 << 16;
const MAX_STACK_HEIGHT: usize = 16 << 20;

#[derive(Parser)]
#[command(no_binary_name = true, args_override_self = true)]
pub(crate) struct Flags {
    // Wasmi itself is lazy by default, which moves compilation into execution.
    #[arg(long, value_name = "MODE", default_value = "eager")]
    compilation_mode: Mode,
    #[arg(long, value_name = "N")]
    pub(crate) fuel: Option<u64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    Eager,
    LazyTranslation,
    Lazy,
}

impl Flags {
    pub(crate) fn parse(words: &[&str]) -> Result<Self> {
        Self::try_parse_from(words).map_err(|error| {
            let text = error.to_string();
            let cause = text.lines().next().unwrap_or_default();
            Error::new(format!(
                "invalid flags `{}`: {}; the flags are \
                 `--compilation-mode eager|lazy-translation|lazy` and `--fuel N`",
                words.join(" "),
                cause.trim_start_matches("error: "),
            ))
        })
    }

    pub(crate) fn config(&self) -> Config {
        let mut config = Config::default();
        config
            .compilation_mode(match self.compilation_mode {
                Mode::Eager => CompilationMode::Eager,
                Mode::LazyTranslation => CompilationMode::LazyTranslation,
                Mode::Lazy => CompilationMode::Lazy,
            })
            .consume_fuel(self.fuel.is_some())
            .set_max_recursion_depth(MAX_CALL_DEPTH)
            .set_max_stack_height(MAX_STACK_HEIGHT)
            .wasm_simd(true);
        config
    }
}
