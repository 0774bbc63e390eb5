//! Metrics across commits, as tables with sparklines.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use etalon_report::{readable, words};
use etalon_support::{Failure, Result, clip, did_you_mean, short_rev, table};
use etalon_workspace::Pattern;
use itertools::chain;
use serde_json::{Value, json};

use crate::Repository;
use crate::history::History;
use crate::trend::Trend;

const SPARKLINE_WIDTH: usize = 30;

/// Each filter is a name or a glob.
pub struct ShowRequest {
    pub env: Option<String>,
    pub benchmark: Option<String>,
    /// Engine flags, or `default` for none.
    pub way: Option<String>,
    pub metric: Option<String>,
    /// The last commit to show.
    pub revision: String,
    pub depth: Option<NonZeroUsize>,
}

/// Gives the metrics as text, and as a JSON list of series.
pub fn show(repository: &Repository, request: &ShowRequest) -> Result<(String, Value)> {
    let context = repository.context;
    let depth = repository.settings(request.depth)?.depth;
    let commit = repository.commit("--revision", &request.revision)?;
    let history = History::read(&repository.notes, &commit, depth)?;
    let patterns = [
        &request.env,
        &request.benchmark,
        &request.way,
        &request.metric,
    ]
    .map(|filter| filter.clone().map(Pattern::from));
    let (trends, damage) = history.trends(|key| {
        let mut pairs = patterns.iter().zip(key.parts());
        pairs.all(|(pattern, name)| pattern.as_ref().is_none_or(|pattern| pattern.matches(name)))
    });
    if let Some(warning) = damage {
        context.warn(&warning.message);
    }
    if trends.is_empty() {
        let (all, _) = history.trends(|_| true);
        let names: BTreeSet<_> = all.iter().flat_map(|trend| trend.key.parts()).collect();
        let mut stray = patterns
            .iter()
            .flatten()
            .filter(|pattern| !names.iter().any(|name| pattern.matches(name)));
        let near = stray.find_map(|pattern| did_you_mean(pattern.as_str(), &names));
        return Err(if all.is_empty() {
            Failure::environment(format!(
                "the last {depth} commits have no metrics; run `etalon record` or `etalon notes fetch`"
            ))
        } else {
            Failure::input(format!(
                "no metric matches; {}",
                near.unwrap_or("`etalon notes show` alone lists them all".into())
            ))
        });
    }
    let mut text = overview(&trends);
    if let [only] = &trends[..] {
        text = text + "\n" + &by_commit(only);
    }
    Ok((text, json!(trends)))
}

fn overview(trends: &[Trend]) -> String {
    let lines = trends.iter().filter_map(|trend| {
        let [env, benchmark, way, metric] = trend.key.parts().map(String::from);
        let event = trend.key.event();
        let first = trend.points.first()?.value;
        let last = trend.points.last()?.value;
        let value = readable(last, &event);
        let change = words::percent(last / first);
        let bars = trend.sparkline(SPARKLINE_WIDTH);
        Some([env, benchmark, way, metric, value, change, bars])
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

/// Lists the commits with the newest last, where it stays on the screen.
fn by_commit(trend: &Trend) -> String {
    let event = trend.key.event();
    let earlier = chain!([None], trend.points.iter().map(Some));
    let lines = trend.points.iter().zip(earlier).map(|(point, earlier)| {
        let mark = if point.restarted {
            "new benchmark"
        } else if point.declared {
            "declared"
        } else {
            ""
        };
        [
            short_rev(point.commit).into(),
            readable(point.value, &event),
            earlier
                .map(|earlier| words::percent(point.value / earlier.value))
                .unwrap_or_default(),
            mark.into(),
            clip(point.subject, 50),
        ]
    });
    table(["COMMIT", "VALUE", "STEP", "", "SUBJECT"], lines, &[1, 2])
}
