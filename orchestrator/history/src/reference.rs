//! Chains ratios to different reference engines into one series, on the scale of the first.

use std::collections::{BTreeMap, HashMap};

use etalon_stats::Link;
use itertools::Itertools;

use crate::curve::{Point, Timeline};

/// How many points on each side of a join show the noise.
const WINDOW: usize = 30;

/// `points` are single runs, in the order of history.
pub(crate) fn chain(points: &mut [Point], timeline: &Timeline) {
    let reference = |point: &Point| timeline.environment(point).reference.as_deref();
    if points.iter().map(reference).all_equal() {
        return;
    }
    let by_arrival = points.iter().sorted_by_key(|point| point.run);
    let ranks: HashMap<_, usize> = by_arrival.map(reference).unique().zip(0..).collect();
    let count = ranks.len();
    let ranks: Vec<_> = points
        .iter()
        .map(|point| ranks[&reference(point)])
        .collect();
    for new in 1..count {
        let known = points
            .iter_mut()
            .zip(&ranks)
            .filter(|(_, rank)| **rank <= new);
        let (mut both, is_new): (Vec<_>, Vec<_>) =
            known.map(|(point, rank)| (point, *rank == new)).unzip();
        link(&mut both, &is_new);
    }
}

/// The place that best parts the new points from the others, whichever come first. A gap that is filled
/// later has the new reference, and must not move it.
fn join(is_new: &[bool]) -> Option<usize> {
    let excesses = is_new.iter().scan(0_i64, |excess, is_new| {
        *excess += if *is_new { 1 } else { -1 };
        Some(*excess)
    });
    let excesses: Vec<_> = excesses.collect();
    let total = *excesses.last()?;
    let switches = (1..is_new.len()).filter(|&at| is_new[at - 1] != is_new[at]);
    switches.max_by_key(|&at| (total - 2 * excesses[at - 1]).abs())
}

/// Scales the new points to the others.
fn link(points: &mut [&mut Point], is_new: &[bool]) {
    let Some(join) = join(is_new) else {
        return;
    };
    let indices = |wanted: bool| (0..is_new.len()).filter(move |&index| is_new[index] == wanted);
    let side = |wanted| -> Vec<f64> {
        let nearest = indices(wanted).k_smallest_by_key(WINDOW, |index| index.abs_diff(join));
        nearest.map(|index| points[index].value).collect()
    };
    let new_values = indices(true).map(|index| (points[index].position, points[index].value));
    let new_values: BTreeMap<_, _> = new_values.collect();
    let factor =
        |index: usize| Some(points[index].value / new_values.get(&points[index].position)?);
    let shared: Vec<_> = indices(false).filter_map(factor).collect();
    if let Some(link) = Link::between(&side(false), &side(true), &shared) {
        points[join].is_seam = !link.is_measured;
        for index in indices(true) {
            points[index].value *= link.factor;
        }
    }
}
