use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use etalon_builder::{BuildOptions, Cleaning, Clutter, Fate, Item, Session};
use etalon_report::readable_bytes;
use etalon_support::{Fault, Result, columns};
use etalon_workspace::Context;
use serde_json::json;

use crate::output::OutputArgs;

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
    output: OutputArgs,
}

fn kind_parser() -> impl TypedValueParser<Value = Clutter> {
    PossibleValuesParser::new(Clutter::all().map(|kind| kind.to_string())).try_map(|name| {
        Clutter::all()
            .find(|kind| kind.to_string() == name)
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

pub(crate) fn run(context: &Context, args: Args) -> Result<()> {
    args.output.check(&[])?;
    let cleaning = Cleaning {
        older_than: args.older_than,
        dry_run: args.dry_run,
    };
    let mut cleaned = Vec::new();
    let session = &Session::new(context, &BuildOptions::default());
    for kind in Clutter::all().filter(|kind| args.kinds.is_empty() || args.kinds.contains(kind)) {
        let needs_docker = !matches!(kind, Clutter::Cached(_));
        match cleaning.clean(session, kind) {
            Ok(items) => cleaned.push((kind, items)),
            Err(failure)
                if needs_docker && args.kinds.is_empty() && failure.fault == Fault::Environment =>
            {
                context.warn(format_args!("{kind} are left as they are: {failure}"));
            }
            Err(failure) => return Err(failure),
        }
    }

    let going = if args.dry_run {
        "WOULD REMOVE"
    } else {
        "REMOVED"
    };
    let mut rows = vec![["KIND", "FOUND", going, "IN USE"].map(String::from)];
    for (kind, items) in &cleaned {
        rows.push(row(kind.to_string(), items.iter()));
    }
    rows.push(row(
        "total".into(),
        cleaned.iter().flat_map(|(_, items)| items),
    ));
    let kinds: Vec<_> = cleaned
        .iter()
        .map(|(kind, items)| json!({"kind": kind.to_string(), "items": items}))
        .collect();
    args.output.print(
        &columns(&rows, &[]),
        &json!({"dry_run": args.dry_run, "kinds": kinds}),
    )
}

fn row<'a>(name: String, items: impl Iterator<Item = &'a Item> + Clone) -> [String; 4] {
    let amount = |is_counted: fn(Fate) -> bool| {
        let counted = items.clone().filter(|item| is_counted(item.fate));
        let count = counted.clone().count();
        match counted.filter_map(|item| item.bytes).reduce(|a, b| a + b) {
            Some(bytes) => format!("{count} ({})", readable_bytes(bytes)),
            None => count.to_string(),
        }
    };
    let removed = amount(|fate| matches!(fate, Fate::Removed | Fate::Removable));
    let in_use = amount(|fate| fate == Fate::InUse);
    [name, amount(|_| true), removed, in_use]
}
