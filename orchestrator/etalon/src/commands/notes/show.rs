//! Metrics across commits, as tables with sparklines.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use etalon_investigate::gate::{History, Key, Trend};
use etalon_model::{SCHEMA, short_rev};
use etalon_report::{clip, readable, words};
use etalon_workspace::{Pattern, did_you_mean};
use serde_json::json;

use super::NotesOptions;
use crate::output::{Printing, table};
use crate::{Context, Failure};

const SPARKLINE_WIDTH: usize = 30;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A benchmark's name or a glob [default: all]
    benchmark: Option<String>,

    /// A metric, such as execution/nanoseconds, or a glob [default: all]
    metric: Option<String>,

    /// Only this environment
    #[arg(long, value_name = "NAME")]
    env: Option<String>,

    /// Only these engine flags, or `default` for none
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    way: Option<String>,

    /// The last commit to show
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    commit: String,

    /// How many commits to look back [default: `gate.depth` in etalon.yaml, else 1000]
    #[arg(long, value_name = "N")]
    depth: Option<NonZeroUsize>,

    #[command(flatten)]
    notes: NotesOptions,

    #[command(flatten)]
    printing: Printing,
}

pub(super) fn run(context: &Context, args: &Args) -> Result<(), Failure> {
    args.printing.check()?;
    let checkout = args.notes.open(context)?;
    let depth = checkout.settings(context, args.depth)?.depth;
    let history = History::read(
        &checkout.notes,
        &checkout.commit("--commit", &args.commit)?,
        depth,
    )?;
    let patterns = [&args.env, &args.benchmark, &args.way, &args.metric]
        .map(|own| own.clone().map(Pattern::from));
    let (trends, damage) = history.trends(|key| {
        let mut pairs = patterns.iter().zip(parts(key));
        pairs.all(|(pattern, name)| pattern.as_ref().is_none_or(|own| own.matches(name)))
    });
    damage
        .iter()
        .for_each(|warning| context.warn(&warning.message));
    if trends.is_empty() {
        let (all, _) = history.trends(|_| true);
        let names = BTreeSet::from_iter(all.iter().flat_map(|trend| parts(&trend.key)));
        let mut stray = patterns
            .iter()
            .flatten()
            .filter(|own| !names.iter().any(|name| own.matches(name)));
        let near = stray.find_map(|own| did_you_mean(own.as_str(), &names));
        return Err(match all.is_empty() {
            true => Failure::environment(format!(
                "the last {depth} commits have no metrics; run `etalon record` or `etalon notes fetch`"
            )),
            false => Failure::input(format!(
                "no metric matches; {}",
                near.unwrap_or("`etalon notes show` alone lists them all".into())
            )),
        });
    }
    let mut text = overview(&trends);
    if let [only] = &trends[..] {
        text = text + "\n" + &by_commit(only);
    }
    args.printing
        .print(&text, &json!({"schema": SCHEMA, "series": trends}))
}

fn parts(key: &Key) -> [&str; 4] {
    [&key.env, &key.benchmark, &key.way, &key.metric]
}

fn overview(trends: &[Trend]) -> String {
    let lines = trends.iter().filter_map(|trend| {
        let ([env, benchmark, way, metric], event) =
            (parts(&trend.key).map(String::from), trend.key.event());
        let (first, last) = (trend.points.first()?.value, trend.points.last()?.value);
        let (value, change) = (readable(last, &event), words::percent(last / first));
        Some([
            env,
            benchmark,
            way,
            metric,
            value,
            change,
            trend.sparkline(SPARKLINE_WIDTH),
        ])
    });
    table(
        [
            "ENV",
            "BENCHMARK",
            "WAY",
            "METRIC",
            "LATEST",
            "CHANGE",
            "TREND",
        ],
        lines,
        &[4, 5],
    )
}

/// The newest last, where it stays on the screen.
fn by_commit(trend: &Trend) -> String {
    let event = trend.key.event();
    let earlier = [None].into_iter().chain(trend.points.iter().map(Some));
    let lines = trend.points.iter().zip(earlier).map(|(point, earlier)| {
        let mark = match (point.restarted, point.declared) {
            (true, _) => "new benchmark",
            (_, true) => "declared",
            _ => "",
        };
        [
            short_rev(point.commit).into(),
            readable(point.value, &event),
            earlier
                .map(|own| words::percent(point.value / own.value))
                .unwrap_or_default(),
            mark.into(),
            clip(point.subject, 50),
        ]
    });
    table(["COMMIT", "VALUE", "STEP", "", "SUBJECT"], lines, &[1, 2])
}
