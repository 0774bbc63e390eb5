use std::process::ExitCode;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use etalon_build::{Cleaning, Clutter, Fate, Item, Reach};
use etalon_model::{Fault, SCHEMA};
use etalon_report::readable_bytes;
use serde_json::json;

use crate::options::BuildOptions;
use crate::output::{Printing, columns};
use crate::{Context, Failure};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to remove [default: every kind]
    #[arg(value_name = "KIND", value_parser = kind_parser())]
    kinds: Vec<Clutter>,

    /// Remove only what has not been used for this long, such as 12h or 30d
    #[arg(long, value_name = "AGE", value_parser = parse_age)]
    older_than: Option<Duration>,

    /// Show disk use and what would go, and remove nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    printing: Printing,
}

fn kind_parser() -> impl TypedValueParser<Value = Clutter> {
    PossibleValuesParser::new(Clutter::all().map(Clutter::name)).try_map(|name| {
        Clutter::all()
            .find(|kind| kind.name() == name)
            .ok_or("unknown kind")
    })
}

fn parse_age(text: &str) -> Result<Duration, &'static str> {
    let units = [
        ('s', 1),
        ('m', 60),
        ('h', 3600),
        ('d', 86_400),
        ('w', 604_800),
    ];
    let seconds = units.iter().find_map(|&(unit, seconds)| {
        text.strip_suffix(unit)?
            .parse::<u64>()
            .ok()?
            .checked_mul(seconds)
    });
    seconds
        .map(Duration::from_secs)
        .ok_or("give a whole number and a unit of s, m, h, d or w, such as 30d")
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    args.printing.check()?;
    let cleaning = Cleaning {
        older_than: args.older_than,
        dry_run: args.dry_run,
    };
    let mut cleaned = Vec::new();
    BuildOptions::default().with_session(context, Reach::Cache, |session| {
        for kind in Clutter::all().filter(|kind| args.kinds.is_empty() || args.kinds.contains(kind))
        {
            let needs_docker = !matches!(kind, Clutter::Cached(_));
            match cleaning.clean(session, kind) {
                Ok(items) => cleaned.push((kind, items)),
                Err(failure)
                    if needs_docker
                        && args.kinds.is_empty()
                        && failure.fault == Fault::Environment =>
                {
                    context.warn(format_args!(
                        "{} are left as they are: {failure}",
                        kind.name()
                    ));
                }
                Err(failure) => return Err(failure),
            }
        }
        Ok(())
    })?;

    let going = if args.dry_run {
        "WOULD REMOVE"
    } else {
        "REMOVED"
    };
    let mut rows = vec![["KIND", "FOUND", going, "IN USE"].map(String::from)];
    let mut add_row = |name: &str, items: &[&Item]| {
        let amount = |fates: &[Fate]| {
            let chosen = items
                .iter()
                .filter(|item| fates.is_empty() || fates.contains(&item.fate));
            match (
                chosen.clone().count(),
                chosen.filter_map(|item| item.bytes).reduce(|a, b| a + b),
            ) {
                (count, None) => count.to_string(),
                (count, Some(bytes)) => format!("{count} ({})", readable_bytes(bytes)),
            }
        };
        rows.push([
            name.into(),
            amount(&[]),
            amount(&[Fate::Removed, Fate::Removable]),
            amount(&[Fate::InUse]),
        ]);
    };
    for (kind, items) in &cleaned {
        add_row(kind.name(), &Vec::from_iter(items));
    }
    add_row(
        "total",
        &Vec::from_iter(cleaned.iter().flat_map(|(_, items)| items)),
    );
    let kinds = Vec::from_iter(
        cleaned
            .iter()
            .map(|(kind, items)| json!({"kind": kind.name(), "items": items})),
    );
    args.printing.print(
        &columns(&rows, &[]),
        &json!({"schema": SCHEMA, "dry_run": args.dry_run, "kinds": kinds}),
    )?;
    Ok(ExitCode::SUCCESS)
}
