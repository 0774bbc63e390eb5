use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use etalon_build::Checksums;
use etalon_model::{SCHEMA, one_line};
use etalon_pick::Choice;
use serde_json::json;

use crate::lineup::Staging;
use crate::output::{Destination, Printing};
use crate::sampling::{parse_seconds, workload};
use crate::{Context, Failure};

mod traits;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Characterise benchmarks, cluster them, and write a suite with one from each cluster
    Pick(Pick),
}

#[derive(clap::Args)]
struct Pick {
    /// The benchmarks to choose from, by name, suite, glob or path
    #[arg(value_name = "TARGET", default_value = "all")]
    targets: Vec<String>,

    /// How many to choose
    #[arg(short = 'k', long, value_name = "K", default_value = "6")]
    count: NonZeroUsize,

    /// Write the plot here, as SVG [default: beside the file of -o]
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,

    /// Prefer benchmarks that the first engine compiles and executes within this time
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = parse_seconds)]
    prefer_under: f64,

    /// Measure each benchmark in this many rounds
    #[arg(long, value_name = "N", default_value = "3")]
    processes: NonZeroUsize,

    /// Characterise each benchmark's small workload, to try things out
    #[arg(long)]
    small_workload: bool,

    #[command(flatten)]
    staging: Staging,

    #[command(flatten)]
    printing: Printing,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    let Command::Pick(args) = args.command;
    let suite_file = args.printing.destination.file.as_ref();
    let beside = suite_file
        .filter(|file| !file.starts_with("/dev"))
        .map(|file| file.with_extension("svg"));
    let plot = Destination {
        file: args.plot.clone().or(beside),
    };
    args.printing.check().and(plot.check())?;
    if plot.file.is_some() && plot.file.as_ref() == suite_file {
        return Err(Failure::input(
            "the suite and the plot would be one file; name another with --plot",
        ));
    }
    let selected = context.workspace.select_benchmarks(&args.targets)?;
    let prepared = args
        .staging
        .prepare(context, (&selected, Checksums::Check))?
        .whole()?;
    let (count, total) = (args.count.get(), prepared.benchmarks.len());
    if count > total || total < 2 {
        return Err(Failure::input(format!(
            "cannot choose {count} of {total} benchmarks; give at least two, and no fewer than -k"
        )));
    }
    if prepared.engines[0].is_native() {
        return Err(Failure::input(
            "the first engine counts Wasm instructions, so it cannot be native; put another before it",
        ));
    }

    let workload = workload(args.small_workload);
    let subjects = traits::measure(context, &prepared, workload, args.processes.get())?;
    if subjects.len() < count {
        return Err(Failure::input(format!(
            "cannot choose {count}, since the first engine runs only {}; lower -k, or put another engine first",
            subjects.len()
        )));
    }
    let choice = Choice::of(subjects, count, args.prefer_under).ok_or_else(|| {
        Failure::input("nothing tells these benchmarks apart; take any of them, or give others")
    })?;
    if let Some(file) = &plot.file {
        plot.write(&choice.plot().map_err(Failure::input)?)?;
        context
            .progress
            .say(format_args!("the plot is in {}", file.display()));
    }
    let engines = Vec::from_iter(
        prepared
            .engines
            .iter()
            .map(|engine| engine.identity.label.as_str()),
    );
    let mut document = json!(choice);
    (document["schema"], document["engines"]) = (json!(SCHEMA), json!(engines));
    let suite = suite(&choice, &engines);
    if suite_file.is_some() {
        context.progress.say(suite.trim_end());
    }
    args.printing.print(&suite, &document)?;
    Ok(ExitCode::SUCCESS)
}

/// A suite file, with the evidence in its comments.
fn suite(choice: &Choice, engines: &[&str]) -> String {
    let kept = choice.components.len();
    let mut lines = vec![
        format!(
            "# {} of {} benchmarks, chosen by `etalon suite pick` on {}.",
            choice.clusters.len(),
            choice.benchmarks.len(),
            engines.join(", ")
        ),
        format!(
            "# {kept} principal components explain {:.0}% of the variance, and the clusters {:.0}% of theirs.",
            100.0 * choice.variance_explained[..kept].iter().sum::<f64>(),
            100.0 * choice.variance_between_clusters
        ),
    ];
    lines.extend((0..kept.min(3)).map(|component| format!("# {}", choice.axis(component))));
    for cluster in &choice.clusters {
        let members = format!("# For {}", cluster.members.join(", "));
        lines.extend([String::new(), members, cluster.representative.clone()]);
    }
    lines.iter().map(|line| one_line(line) + "\n").collect()
}
