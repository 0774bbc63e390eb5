//! What a regression's changes come to: its title, and its weight among the others.

use etalon_model::{Event, Phase};
use etalon_stats::median;
use itertools::Itertools;

use crate::ChangeKind;
use crate::group::{Member, size};

/// A failure outweighs any slowdown of any suite.
const FAILURE_WEIGHT: f64 = 1e6;

/// The sum, over the benchmarks that have yet to recover, of each one's largest change.
pub(crate) fn weight<'a>(members: impl IntoIterator<Item = &'a Member>) -> f64 {
    let weighed = members.into_iter().map(|member| {
        let weight = match member.kind {
            _ if member.is_recovered => 0.0,
            ChangeKind::Failure => FAILURE_WEIGHT,
            _ => size(member.before, member.after),
        };
        (&member.benchmark, weight)
    });
    let largest = weighed.into_grouping_map().max_by(|_, a, b| a.total_cmp(b));
    largest.into_values().sum()
}

/// As in "compilation of 10 benchmarks, +6%". It speaks of wall time if that changed, and else of
/// the event that changed most. The members are of one kind.
pub(crate) fn title(members: &[Member]) -> Option<String> {
    let by_event = members.iter().into_group_map_by(|member| &member.event);
    let rank = |(event, members): &(&String, Vec<&Member>)| {
        let is_wall = *event == Event::NANOSECONDS.name();
        (
            is_wall,
            weight(members.iter().copied()).to_bits(),
            (*event).clone(),
        )
    };
    let (event, members) = by_event.into_iter().max_by_key(rank)?;
    let first = members.first()?;
    let count = members.iter().unique_by(|member| &member.benchmark).count();
    let benchmarks = match count {
        1 => first.benchmark.clone(),
        _ => format!("{count} benchmarks"),
    };
    let phases = Phase::ALL.into_iter().map(Phase::name);
    let phases = phases.filter(|phase| members.iter().any(|member| member.phase == *phase));
    let phases = phases.format(" and ");
    let subject = match event.as_str() {
        "nanoseconds" => format!("{phases} of {benchmarks}"),
        "code-bytes" => format!("code size of {benchmarks}"),
        "cpu-nanoseconds" => format!("CPU time in {phases} of {benchmarks}"),
        "peak-memory-bytes" => format!("memory in {phases} of {benchmarks}"),
        other => format!("{other} in {phases} of {benchmarks}"),
    };
    let comparable = members
        .iter()
        .filter(|member| member.before > 0.0 && member.after >= 0.0);
    let change = match median(comparable.map(|member| 100.0 * (member.after / member.before - 1.0)))
    {
        Some(percent) if percent.abs() < 2.95 => format!("{percent:+.1}%"),
        Some(percent) => format!("{percent:+.0}%"),
        None => "worse".into(),
    };
    let title = match first.kind {
        ChangeKind::Failure if count == 1 => format!("{benchmarks} fails"),
        ChangeKind::Failure => format!("{benchmarks} fail"),
        ChangeKind::Drift => format!("{subject}, drifting {change}"),
        ChangeKind::Step => format!("{subject}, {change}"),
    };
    Some(match first.cause {
        Some(cause) => format!("{title}, with a change of {cause}"),
        None => title,
    })
}
