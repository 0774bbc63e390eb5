//! A bisection's findings, in words.

use etalon_model::Event;
use etalon_report::words;
use etalon_stats::{Judgement, Threshold, Verdict};
use etalon_support::{Failure, Result, printable, short_rev};

use crate::graph::GitGraph;
use crate::{Findings, Obstacle, Range};

/// The most commits to list for a range. The JSON has them all.
const MOST_COMMITS: usize = 20;

pub(crate) fn change(change: Judgement, event: &Event) -> String {
    format!(
        "{} ({})",
        words::verdict(change, event),
        words::interval(change)
    )
}

pub(crate) fn merge_base(aside: &str, fork: &str) -> String {
    format!(
        "--good {} is no ancestor of --bad, so their merge base {} is measured in its place",
        short_rev(aside),
        short_rev(fork)
    )
}

/// Says what a search from the merge base `fork` has left out.
pub(crate) fn left_aside(aside: &str, fork: &str, verdict: Verdict) -> String {
    let mut text = merge_base(aside, fork) + ".\n";
    if !verdict.is_change() {
        text += &format!(
            "If you saw a difference, it may come from that branch; search it with --good {} --bad {}.\n",
            short_rev(fork),
            short_rev(aside)
        );
    }
    text
}

fn share(share: Option<f64>) -> String {
    share
        .map(|share| format!(", {:.0}% of the change", 100.0 * share))
        .unwrap_or_default()
}

pub(crate) fn of(
    findings: &Findings,
    title: &str,
    event: &Event,
    threshold: Threshold,
    graph: &GitGraph,
) -> Result<String> {
    let name = |commit: &str| {
        Ok::<_, Failure>(format!("{} {}", short_rev(commit), graph.subject(commit)?))
    };
    let mut lines = vec![format!("{title}: {}", change(findings.change, event))];
    lines.extend(match findings.change.verdict {
        Verdict::Same if findings.rounds == 0 => Some("Both ends build to the same bytes, so nothing was searched.".into()),
        Verdict::Same => Some(format!("There is no change of {}% or more, so nothing was searched.", threshold.percent())),
        Verdict::Unsure => Some("No change could be confirmed, so nothing was searched. To look for a smaller one, raise --time-limit and\n--max-rounds with --resume, or count instructions with --measure callgrind.".into()),
        _ => None,
    });
    for culprit in findings.culprits.iter().chain(&findings.undone) {
        let role = if culprit.undone_by.is_some() {
            "Undone"
        } else {
            "Culprit"
        };
        let part = share(culprit.share.filter(|_| culprit.undone_by.is_none()));
        lines.push(format!("\n{role}: {}", name(&culprit.commit)?));
        lines.push(format!(
            "  Against its parent: {}{part}",
            change(culprit.change, event)
        ));
        for (label, other) in [
            ("Merged by", &culprit.merged_by),
            ("Undone by", &culprit.undone_by),
        ] {
            if let Some(other) = other {
                lines.push(format!("  {label}: {}", name(other)?));
            }
        }
        if let Some(check) = &culprit.revert_check {
            let outcome = match &check.error {
                Some(error) => format!("not measured: {error}"),
                None => change(check.change, event),
            };
            lines.push(format!("  Reverted on the bad commit: {outcome}"));
        }
    }
    for range in &findings.ranges {
        let Range { after, commits, .. } = range;
        let last = commits.last().unwrap_or(after);
        let size = range.ratio.map(words::percent).unwrap_or_default() + &share(range.share);
        lines.push(format!(
            "\nRange: {}..{}: {size}",
            short_rev(after),
            short_rev(last)
        ));
        lines.push(match range.reason {
            Obstacle::Untestable => "  Commits that do not build or run hide the culprit, which is one of these:".into(),
            Obstacle::Unconfirmed => "  No single commit could be confirmed. For small steps lower --threshold, and for noise raise --time-limit:".into(),
        });
        for commit in commits.iter().take(MOST_COMMITS) {
            lines.push(format!("    {}", name(commit)?));
        }
        let more = commits.len().saturating_sub(MOST_COMMITS);
        if more > 0 {
            lines.push(format!("    and {more} more"));
        }
    }
    lines.push(format!(
        "\nTested {} commits in {} rounds.\n",
        findings.tested.len(),
        findings.rounds
    ));
    Ok(printable(&lines.join("\n")))
}
