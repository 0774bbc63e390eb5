use std::num::NonZeroUsize;
use std::process::ExitCode;

use etalon_investigate::gate::{Case, Status};
use etalon_model::{Fault, SCHEMA};
use etalon_stats::Threshold;
use serde_json::json;

use super::notes::NotesOptions;
use crate::options::group_of;
use crate::output::{Printing, extended};
use crate::presenting::parse_threshold;
use crate::{Context, Failure};

mod measuring;
mod text;

#[derive(clap::Args)]
#[command(group = group_of::<measuring::Options>("measuring").requires("measure_baseline"))]
pub(crate) struct Args {
    /// Judge all commits since this one as one change
    #[arg(long, value_name = "REV")]
    base: Option<String>,

    /// The commit to judge
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    commit: String,

    /// The change to allow where etalon.yaml has no rule [default: `gate.tolerance` there, else 5, or 2 with --measure-baseline]
    #[arg(long, alias = "threshold", value_name = "PERCENT", value_parser = parse_threshold)]
    tolerance: Option<Threshold>,

    /// How many commits to look back for a baseline [default: `gate.depth` in etalon.yaml, else 1000]
    #[arg(long, value_name = "N")]
    depth: Option<NonZeroUsize>,

    /// Judge only this environment [default: each one in the commit's note]
    #[arg(long, value_name = "NAME", env = "ETALON_ENV", value_parser = super::record::parse_env)]
    env: Option<String>,

    /// Exit with 1 for this too; repeat for both
    #[arg(long, value_enum, value_name = "VERDICT", value_delimiter = ',')]
    fail_on: Vec<FailOn>,

    /// First merge this remote's notes
    #[arg(long, value_name = "REMOTE", num_args = 0..=1, default_missing_value = "origin")]
    fetch: Option<String>,

    #[command(flatten)]
    notes: NotesOptions,

    /// Build the baseline and the commit, and measure both in the same rounds; the options below are for this
    #[arg(long, help_heading = "Measuring the baseline")]
    measure_baseline: bool,

    #[command(flatten)]
    measuring: measuring::Options,

    #[command(flatten)]
    printing: Printing,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FailOn {
    /// An undeclared increase, which always fails
    Slower,
    /// An undeclared decrease
    #[value(alias = "improvement")]
    Faster,
    /// Noise that is wider than the tolerance
    Unsure,
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    args.printing.check()?;
    let checkout = args.notes.open(context)?;
    let mut settings = checkout.settings(context, args.depth)?;
    let when_measuring = args.measure_baseline.then(Threshold::default);
    settings.tolerance = args.tolerance.or(settings.tolerance).or(when_measuring);
    let commit = checkout.commit("--commit", &args.commit)?;
    let base = args
        .base
        .map(|base| checkout.commit("--base", &base))
        .transpose()?;
    args.fetch
        .map_or(Ok(()), |remote| checkout.fetch(context, &remote))?;
    let case = Case::read(&checkout.notes, &commit, base.as_deref(), &settings)?;
    let (outcome, mut errors) = match args.measure_baseline {
        true => {
            let env = args.env.as_deref().unwrap_or("local");
            args.measuring
                .judge(context, (checkout.top()?, &commit), (&case, &settings), env)?
        }
        false => (case.judge_notes(args.env.as_deref())?, Vec::new()),
    };
    outcome
        .warnings
        .iter()
        .for_each(|warning| context.warn(&warning.message));

    let asked = args.fail_on.iter().map(|own| match own {
        FailOn::Slower => Status::Regressed,
        FailOn::Faster => Status::Improved,
        FailOn::Unsure => Status::Unsure,
    });
    let failing = Vec::from_iter(asked.chain([Status::Regressed, Status::Lost]));
    let is_failed =
        !errors.is_empty() || outcome.rows.iter().any(|row| failing.contains(&row.status));
    let (result, code) = match &outcome.missing {
        _ if is_failed => ("failed", Fault::Check.exit_code()),
        Some(_) => ("missing", Fault::Environment.exit_code()),
        None => ("passed", 0),
    };
    // A change that may be noise calls for a better measurement, and not for a declaration.
    let changes = Vec::from_iter(failing.into_iter().filter(|own| *own != Status::Unsure));
    let declarations = outcome.declarations(&changes);
    let more =
        json!({"schema": SCHEMA, "result": result, "declarations": declarations, "errors": errors});
    args.printing.print(
        &text::of(&outcome, is_failed, &declarations),
        &extended(&outcome, more),
    )?;
    errors.extend(
        outcome
            .missing
            .map(|why| format!("the baseline is missing: {why}")),
    );
    context.fail_for(&errors);
    Ok(code.into())
}
