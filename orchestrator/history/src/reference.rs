//! Chains ratios to different reference engines into one series, on the scale of the first.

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
    let references: Vec<_> = by_arrival.map(reference).unique().collect();
    for (count, new) in references.iter().enumerate().skip(1) {
        let known = &references[..=count];
        let mut both: Vec<_> = (points.iter_mut())
            .filter(|point| known.contains(&reference(point)))
            .collect();
        link(&mut both, |point| reference(point) == *new);
    }
}

/// Scales the new points to the others.
fn link(points: &mut [&mut Point], is_new: impl Fn(&Point) -> bool) {
    let Some(join) = (1..points.len()).find(|&at| is_new(points[at - 1]) != is_new(points[at]))
    else {
        return;
    };
    let side = |wanted: bool| -> Vec<f64> {
        let indices = (0..points.len()).filter(|&index| is_new(points[index]) == wanted);
        let nearest = indices.k_smallest_by_key(WINDOW, |index| index.abs_diff(join));
        nearest.map(|index| points[index].value).collect()
    };
    let factor = |commit: &[&mut Point]| {
        let latest = |wanted| commit.iter().rfind(|point| is_new(point) == wanted);
        Some(latest(false)?.value / latest(true)?.value)
    };
    let commits = points.chunk_by(|a, b| a.position == b.position);
    let shared: Vec<_> = commits.filter_map(factor).collect();
    if let Some(link) = Link::between(&side(false), &side(true), &shared) {
        points[join].is_seam = !link.is_measured;
        for point in points.iter_mut().filter(|point| is_new(point)) {
            point.value *= link.factor;
        }
    }
}
