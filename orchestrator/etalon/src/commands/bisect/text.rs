//! A bisection's findings, in words.

use etalon_investigate::bisect::{Culprit, Findings, GitGraph, Obstacle, Range};
use etalon_model::{Event, printable, short_rev};
use etalon_report::words;
use etalon_stats::{Judgement, Threshold, Verdict};

use crate::Failure;

/// Of a range. The JSON has them all.
const MOST_COMMITS: usize = 20;

pub(super) fn change(change: Judgement, event: &Event) -> String {
    format!(
        "{} ({})",
        words::verdict(change, event),
        words::interval(change)
    )
}

fn share(share: Option<f64>) -> String {
    share
        .map(|own| format!(", {:.0}% of the change", 100.0 * own))
        .unwrap_or_default()
}

pub(super) fn of(
    findings: &Findings,
    (title, event): (&str, &Event),
    threshold: Threshold,
    graph: &GitGraph,
) -> Result<String, Failure> {
    let name = |commit: &str| {
        Ok::<_, Failure>(format!("{} {}", short_rev(commit), graph.subject(commit)?))
    };
    let mut lines = vec![format!("{title}: {}", change(findings.change, event))];
    lines.extend(match findings.change.verdict {
        Verdict::Same => Some(format!("There is no change of {}% or more, so nothing was searched.", threshold.percent())),
        Verdict::Unsure => Some("No change could be confirmed, so nothing was searched. To look for a smaller one, raise --time-limit and\n--max-rounds with --resume, or count instructions with --measure callgrind.".into()),
        _ => None,
    });
    for culprit in findings.culprits.iter().chain(&findings.undone) {
        let Culprit {
            commit,
            merged_by,
            undone_by,
            revert_check,
            ..
        } = culprit;
        let role = if undone_by.is_some() {
            "Undone"
        } else {
            "Culprit"
        };
        let part = share(culprit.share.filter(|_| undone_by.is_none()));
        lines.push(format!("\n{role}: {}", name(commit)?));
        lines.push(format!(
            "  Against its parent: {}{part}",
            change(culprit.change, event)
        ));
        for (label, other) in [("Merged by", merged_by), ("Undone by", undone_by)] {
            lines.extend(
                other
                    .as_deref()
                    .map(name)
                    .transpose()?
                    .map(|other| format!("  {label}: {other}")),
            );
        }
        lines.extend(revert_check.as_ref().map(|check| match &check.error {
            Some(error) => format!("  Reverted on the bad commit: not measured: {error}"),
            None => format!(
                "  Reverted on the bad commit: {}",
                change(check.change, event)
            ),
        }));
    }
    for Range {
        after,
        commits,
        ratio,
        share: part,
        reason,
    } in &findings.ranges
    {
        let last = commits.last().unwrap_or(after);
        let size = ratio.map(words::percent).unwrap_or_default() + &share(*part);
        lines.push(format!(
            "\nRange: {}..{}: {size}",
            short_rev(after),
            short_rev(last)
        ));
        lines.push(match reason {
            Obstacle::Untestable => "  Commits that do not build or run hide the culprit, which is one of these:".into(),
            Obstacle::Unconfirmed => "  No single commit could be confirmed. For small steps lower --threshold, and for noise raise --time-limit:".into(),
        });
        for commit in commits.iter().take(MOST_COMMITS) {
            lines.push(format!("    {}", name(commit)?));
        }
        let more = commits.len().saturating_sub(MOST_COMMITS);
        lines.extend((more > 0).then(|| format!("    and {more} more")));
    }
    lines.push(format!(
        "\nTested {} commits in {} rounds.\n",
        findings.tested.len(),
        findings.rounds
    ));
    Ok(printable(&lines.join("\n")))
}
