use std::process::ExitCode;

use etalon_build::Checksums;

use super::expected;
use super::obtained::Obtained;
use super::selection::{Selection, add_pinned_natives};
use crate::options::{BuildOptions, PushOptions, ReachOptions};
use crate::output::Printing;
use crate::{Context, Failure};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Push each artifact to the store
    #[arg(long)]
    push: bool,

    /// Run the benchmarks on the engines of -e [default: wasmtime], and record what they print, and then their checksums
    #[arg(long, conflicts_with_all = ["all", "all_releases"])]
    update_expected: bool,

    #[command(flatten)]
    checksums: ChecksumOptions,

    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    options: BuildOptions,

    #[command(flatten)]
    reach: ReachOptions,

    #[command(flatten)]
    pushing: PushOptions,

    #[command(flatten)]
    printing: Printing,
}

#[derive(clap::Args)]
pub(super) struct ChecksumOptions {
    /// Record what was built in checksums/, instead of checking it against them
    #[arg(long)]
    update_checksums: bool,
}

impl ChecksumOptions {
    pub(super) fn policy(&self) -> Checksums {
        if self.update_checksums {
            Checksums::Update
        } else {
            Checksums::Check
        }
    }
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    args.printing.check()?;
    if !args.push && (args.pushing.sign.is_some() || args.pushing.replace) {
        return Err(Failure::input(
            "--sign and --replace are for pushing; add --push",
        ));
    }
    let recorded = (args.update_expected)
        .then(|| {
            expected::record(
                context,
                &args.selection,
                (&args.options, args.reach.reach()),
            )
        })
        .transpose()?;
    let policy = if args.update_expected {
        Checksums::Update
    } else {
        args.checksums.policy()
    };
    let obtained = args
        .options
        .with_session(context, args.reach.reach(), |session| {
            let publisher = args
                .push
                .then(|| args.pushing.publisher(session))
                .transpose()?;
            let mut goals =
                recorded.map_or_else(|| args.selection.resolve(&context.workspace, session), Ok)?;
            if policy == Checksums::Update {
                add_pinned_natives(&context.workspace, &mut goals)?;
            }
            if goals.is_empty() {
                return Err(Failure::input(
                    "there is nothing to build; add benchmarks/NAME/benchmark.yaml",
                ));
            }
            Obtained::new(session, goals, policy, publisher.as_ref())
        })?;
    let code = obtained.say_failures(context);
    args.printing.print(&obtained.text(), &obtained.json())?;
    Ok(code)
}
