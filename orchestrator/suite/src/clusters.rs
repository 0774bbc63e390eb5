//! Clusters of even size.
//!
//! A geomean weighs its benchmarks alike, so each should stand for as many others. Left to
//! themselves, two odd programs would get a cluster, and as much say as ten ordinary ones.

use itertools::Itertools;
use nalgebra::DVector;

type Groups = Vec<Vec<usize>>;

/// Sizes differ by at most one. Nothing is random, so the same points give the same clusters.
pub(crate) fn cluster(points: &[DVector<f64>], count: usize) -> Groups {
    let cost = |groups: &Groups| -> f64 { groups.iter().map(|group| scatter(points, group)).sum() };
    let best = |options: Vec<Groups>| {
        let priced = options.into_iter().map(|groups| (cost(&groups), groups));
        priced.min_by(|a, b| a.0.total_cmp(&b.0))
    };
    let mut groups = ward(points, count);
    while let Some((_, evener)) = best(moves(&groups)) {
        groups = evener;
    }
    while let Some((_, tighter)) =
        best(swaps(&groups)).filter(|(swapped, _)| *swapped < cost(&groups))
    {
        groups = tighter;
    }
    for group in &mut groups {
        group.sort_unstable();
    }
    groups.sort();
    groups
}

pub(crate) fn centre(points: &[DVector<f64>], group: &[usize]) -> DVector<f64> {
    let sum: DVector<f64> = group.iter().map(|&index| &points[index]).sum();
    sum / group.len() as f64
}

fn scatter(points: &[DVector<f64>], group: &[usize]) -> f64 {
    let centre = centre(points, group);
    let offsets = group
        .iter()
        .map(|&index| (&points[index] - &centre).norm_squared());
    offsets.sum()
}

fn ward(points: &[DVector<f64>], count: usize) -> Groups {
    let pairs = points.iter().tuple_combinations();
    let mut distances: Vec<_> = pairs.map(|(a, b)| a.metric_distance(b)).collect();
    let tree = kodama::linkage(&mut distances, points.len(), kodama::Method::Ward);
    let mut groups: Vec<_> = (0..points.len()).map(|index| vec![index]).collect();
    for step in tree.steps().iter().take(points.len().saturating_sub(count)) {
        let merged = [step.cluster1, step.cluster2].map(|index| std::mem::take(&mut groups[index]));
        groups.push(merged.concat());
    }
    groups.retain(|group| !group.is_empty());
    groups
}

/// Each member, as its group and its place there.
fn members(groups: &Groups) -> impl Iterator<Item = (usize, usize)> {
    (0..groups.len()).flat_map(|group| (0..groups[group].len()).map(move |place| (group, place)))
}

/// Every way to move one member so that the sizes become more even.
fn moves(groups: &Groups) -> Vec<Groups> {
    let mut options = Vec::new();
    for (from, place) in members(groups) {
        for to in (0..groups.len()).filter(|&to| groups[to].len() + 1 < groups[from].len()) {
            let mut changed = groups.clone();
            let member = changed[from].remove(place);
            changed[to].push(member);
            options.push(changed);
        }
    }
    options
}

/// Every way to exchange two members.
fn swaps(groups: &Groups) -> Vec<Groups> {
    let mut options = Vec::new();
    for (a, here) in members(groups) {
        for (b, there) in members(groups).filter(|(b, _)| a < *b) {
            let mut changed = groups.clone();
            changed[a][here] = groups[b][there];
            changed[b][there] = groups[a][here];
            options.push(changed);
        }
    }
    options
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_gets_no_cluster_of_its_own() {
        let points = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 100.0].map(|x| DVector::from_element(1, x));
        assert_eq!(ward(&points, 2).iter().map(Vec::len).min(), Some(1));
        assert_eq!(cluster(&points, 2), [vec![0, 1, 2, 3], vec![4, 5, 6]]);
    }
}
