use std::path::{Path, PathBuf};
use std::process::ExitCode;

use etalon_authoring::record_expected_output;
use etalon_builder::{BuildReport, Checksums, Session, add_pinned_natives};
use etalon_support::{Failure, Result};
use etalon_workspace::Context;

use crate::args::{BuildArgs, ChecksumArgs, PolicyArgs, PushArgs, SelectionArgs};
use crate::output::{Format, OutputArgs, exit_code, fail_for, has_format_extension};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Push each artifact to the store
    #[arg(long)]
    push: bool,

    /// Run the benchmarks on the engines of -e [default: wasmtime], and record what they print, and then their checksums
    #[arg(long, conflicts_with_all = ["all", "all_releases"])]
    update_expected: bool,

    #[command(flatten)]
    checksums: ChecksumArgs,

    #[command(flatten)]
    selection: SelectionArgs,

    #[command(flatten)]
    build: BuildArgs,

    #[command(flatten)]
    policy: PolicyArgs,

    #[command(flatten)]
    pushing: PushArgs,

    /// Copy each target's files to a folder of its name in this one
    #[arg(short, long, value_name = "DIR", help_heading = "Results")]
    output: Option<PathBuf>,

    /// How to print the results
    #[arg(long, value_enum, default_value_t, help_heading = "Results")]
    format: Format,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode> {
    args.output.as_deref().map_or(Ok(()), check_folder)?;
    if !args.push && (args.pushing.sign.is_some() || args.pushing.replace) {
        return Err(Failure::input(
            "--sign and --replace are for pushing; add --push",
        ));
    }
    let selection = args.selection.selection();
    let options = args.build.options(args.policy.policy());
    let recorded = args
        .update_expected
        .then(|| record_expected_output(context, &selection, &options))
        .transpose()?;
    let checksums = if args.update_expected {
        Checksums::Update
    } else {
        args.checksums.policy()
    };
    let session = Session::new(context, &options);
    let publisher = args
        .push
        .then(|| args.pushing.publisher(&session))
        .transpose()?;
    let mut targets = recorded.map_or_else(|| selection.resolve(&session), Ok)?;
    if checksums == Checksums::Update {
        add_pinned_natives(&context.workspace, &mut targets)?;
    }
    if targets.is_empty() {
        return Err(Failure::input(
            "there is nothing to build; add benchmarks/NAME/benchmark.yaml",
        ));
    }
    let report = BuildReport::build(&session, targets, checksums, publisher.as_ref())?;
    if let Some(folder) = &args.output {
        report.copy_to(folder)?;
    }
    present(context, &report, &OutputArgs::to_stdout(args.format))
}

fn check_folder(folder: &Path) -> Result<()> {
    if folder.is_file() || has_format_extension(folder) {
        return Err(Failure::input(format!(
            "-o {}: this names a folder for the built files; to keep the table or the JSON, redirect standard output",
            folder.display()
        )));
    }
    Ok(())
}

/// Prints the failures and the results, and gives the worst failure's exit code.
pub(super) fn present(
    context: &Context,
    report: &BuildReport,
    output: &OutputArgs,
) -> Result<ExitCode> {
    fail_for(context, report.failures());
    output.print(&report.text(), &report.json())?;
    Ok(exit_code(
        report.failures().map(|failure| failure.fault).max(),
    ))
}
