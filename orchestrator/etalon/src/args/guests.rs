//! Which builds of the benchmarks run, and how their guests are started.

use std::path::PathBuf;

use etalon_model::Invocation;
use etalon_runner::RunRequest;
use etalon_support::{Failure, Result};
use etalon_workspace::Variant;

#[derive(clap::Args)]
#[command(next_help_heading = "Benchmarks")]
pub(crate) struct VariantArgs {
    /// A build to compare: 'CFLAGS+=-O3', 'wasm-opt -O3', @REV, @worktree, a module's path, or '' for the recipe as it is; the first is the baseline
    #[arg(long = "variant", value_name = "VARIANT", allow_hyphen_values = true)]
    variants: Vec<Variant>,
}

impl VariantArgs {
    /// With one engine, the variants are what is compared, and so what `--name` names.
    pub(crate) fn add_to(&self, request: &mut RunRequest) -> Result<()> {
        let mut variants = self.variants.clone();
        let engines = request.engines.get_or_insert_default();
        if !variants.is_empty() && engines.names.len().max(engines.flags.len()) <= 1 {
            if engines.labels.len() > variants.len() {
                return Err(Failure::input(format!(
                    "--name is given {} times for {} variants; give it at most once for each",
                    engines.labels.len(),
                    variants.len()
                )));
            }
            for (variant, name) in variants.iter_mut().zip(engines.labels.drain(..)) {
                variant.name = name;
            }
        }
        request.benchmarks.variants = variants;
        Ok(())
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Ordinary programs")]
pub(crate) struct GuestArgs {
    /// An argument of the program, or of the export that is invoked; repeat for more
    #[arg(long = "arg", value_name = "ARGUMENT", allow_hyphen_values = true)]
    args: Vec<String>,

    /// What the program reads on its standard input
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,

    /// A variable for the program; repeat for more
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_variable)]
    guest_env: Vec<(String, String)>,

    /// Call this exported function instead of `_start`
    #[arg(long, value_name = "EXPORT")]
    invoke: Option<String>,
}

fn parse_variable(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.into(), value.into())),
        _ => Err("write it as NAME=VALUE"),
    }
}

impl GuestArgs {
    pub(crate) fn invocation(&self) -> Invocation<PathBuf> {
        Invocation {
            invoke: self.invoke.clone(),
            args: self.args.clone(),
            guest_env: self.guest_env.iter().cloned().collect(),
            stdin: self.stdin.clone(),
        }
    }
}
