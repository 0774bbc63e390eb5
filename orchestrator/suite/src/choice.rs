//! Clusters benchmarks, and takes one from each cluster.

use std::collections::BTreeMap;

use nalgebra::DVector;
use serde::Serialize;

use crate::clusters::{centre, cluster};
use crate::components::Components;

/// The cost of choosing both `NAME` and `NAME-VARIANT`, which are one program. It exceeds any
/// distance.
const TWIN_COST: f64 = 1e6;

pub(crate) struct BenchmarkTraits {
    pub name: String,
    /// The same names for every benchmark. What could not be measured is `None`.
    pub traits: BTreeMap<String, Option<f64>>,
    /// What one compilation and execution take.
    pub seconds: f64,
    /// Whether any of the engines skips it.
    pub is_skipped: bool,
}

#[derive(Serialize)]
pub(crate) struct Choice {
    /// The share of the variance that each principal component explains, largest first.
    pub variance_explained: Vec<f64>,
    /// The components that the clusters were found in.
    pub components: Vec<Component>,
    /// The share of their variance that lies between the clusters, and not within them.
    pub variance_between_clusters: f64,
    pub clusters: Vec<Cluster>,
    pub benchmarks: Vec<ScoredBenchmark>,
}

#[derive(Serialize)]
pub(crate) struct Component {
    /// Each trait's weight, heaviest first.
    pub loadings: Vec<(String, f64)>,
}

#[derive(Serialize)]
pub(crate) struct Cluster {
    pub representative: String,
    pub members: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct ScoredBenchmark {
    pub name: String,
    pub cluster: usize,
    pub scores: Vec<f64>,
    pub seconds: f64,
    pub traits: BTreeMap<String, Option<f64>>,
}

impl Choice {
    /// Takes `count` benchmarks, or all if there are fewer. One that an engine skips, or that takes
    /// over `most_seconds`, is chosen only if its cluster has none better. Gives nothing if the benchmarks are all alike.
    pub(crate) fn of(
        benchmarks: Vec<BenchmarkTraits>,
        count: usize,
        most_seconds: f64,
    ) -> Option<Self> {
        let rows: Vec<_> = benchmarks
            .iter()
            .map(|benchmark| benchmark.traits.values().copied().collect())
            .collect();
        let components = Components::of(&rows)?;
        let points: Vec<_> = (0..benchmarks.len())
            .map(|index| components.point(index))
            .collect();
        let groups = cluster(&points, count);
        let centres: Vec<_> = groups.iter().map(|group| centre(&points, group)).collect();
        let seconds = |&index: &usize| benchmarks[index].seconds;
        let affordable = |group: &Vec<usize>| {
            let mut group = group.clone();
            if group.iter().any(|&index| !benchmarks[index].is_skipped) {
                group.retain(|&index| !benchmarks[index].is_skipped);
            }
            let least = group.iter().map(seconds).fold(f64::MAX, f64::min);
            let is_affordable = |index: &usize| seconds(index) <= most_seconds.max(least);
            group.iter().copied().filter(is_affordable).collect()
        };
        let candidates: Vec<_> = groups.iter().map(affordable).collect();
        let chosen = balance(&benchmarks, &points, &centres, &candidates);
        let between: f64 = groups
            .iter()
            .zip(&centres)
            .map(|(group, centre)| group.len() as f64 * centre.norm_squared())
            .sum();
        let name = |index: &usize| benchmarks[*index].name.clone();
        let clusters = groups.iter().zip(&chosen).map(|(group, chosen)| Cluster {
            representative: name(chosen),
            members: group.iter().map(name).collect(),
        });
        let describe = |index: usize| {
            let weights = components.loadings.column(index);
            let names = benchmarks[0].traits.keys().cloned();
            let mut loadings: Vec<_> = names.zip(weights.iter().copied()).collect();
            loadings.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
            Component { loadings }
        };
        let place = |(index, benchmark): (usize, &BenchmarkTraits)| ScoredBenchmark {
            name: benchmark.name.clone(),
            cluster: groups
                .iter()
                .position(|group| group.contains(&index))
                .unwrap_or_default(),
            scores: points[index].as_slice().to_vec(),
            seconds: benchmark.seconds,
            traits: benchmark.traits.clone(),
        };
        Some(Self {
            components: (0..components.kept).map(describe).collect(),
            variance_between_clusters: between
                / points.iter().map(DVector::norm_squared).sum::<f64>(),
            clusters: clusters.collect(),
            benchmarks: benchmarks.iter().enumerate().map(place).collect(),
            variance_explained: components.explained,
        })
    }
}

/// One of each cluster's candidates, typical of it, and together typical of everything.
///
/// Their geomean follows the whole catalogue's if their mean is near its mean, which is the origin.
fn balance(
    benchmarks: &[BenchmarkTraits],
    points: &[DVector<f64>],
    centres: &[DVector<f64>],
    candidates: &[Vec<usize>],
) -> Vec<usize> {
    let cost = |chosen: &Vec<usize>| {
        let sum: DVector<f64> = chosen.iter().map(|&index| &points[index]).sum();
        let offsets = chosen
            .iter()
            .zip(centres)
            .map(|(&index, centre)| (&points[index] - centre).norm_squared());
        let names = || chosen.iter().map(|&index| &benchmarks[index].name);
        let twins = names().filter(|a| names().any(|b| a.starts_with(&format!("{b}-"))));
        sum.norm_squared() + offsets.sum::<f64>() + TWIN_COST * twins.count() as f64
    };
    let mut chosen: Vec<_> = candidates.iter().map(|members| members[0]).collect();
    loop {
        let swaps = candidates
            .iter()
            .enumerate()
            .flat_map(|(cluster, members)| {
                let chosen = &chosen;
                members.iter().map(move |&index| {
                    [&chosen[..cluster], &[index], &chosen[cluster + 1..]].concat()
                })
            });
        match swaps.min_by(|a, b| cost(a).total_cmp(&cost(b))) {
            Some(better) if cost(&better) < cost(&chosen) => chosen = better,
            _ => return chosen,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Three groups of three on a plane. The middle one of each takes longest.
    fn chosen(count: usize, most_seconds: f64) -> Vec<Cluster> {
        let groups = [("a", -10.0, -5.0), ("b", 10.0, -5.0), ("c", 0.0, 10.0)];
        let benchmarks = groups.into_iter().flat_map(|(group, x, y)| {
            [(-1.0, 2.0), (0.0, 9.0), (1.0, 3.0)].map(|(offset, seconds)| BenchmarkTraits {
                name: format!("{group}{offset}"),
                traits: [("x".into(), Some(x + offset)), ("y".into(), Some(y))].into(),
                seconds,
                is_skipped: false,
            })
        });
        Choice::of(benchmarks.collect(), count, most_seconds)
            .unwrap()
            .clusters
    }

    #[test]
    fn planted_groups_are_found_and_their_middles_stand_for_them() {
        for (cluster, group) in chosen(3, 10.0).iter().zip(["a", "b", "c"]) {
            assert_eq!(
                cluster.members,
                ["-1", "0", "1"].map(|end| format!("{group}{end}"))
            );
            assert_eq!(cluster.representative, format!("{group}0"));
        }
        assert_eq!((chosen(1, 10.0).len(), chosen(50, 10.0).len()), (1, 9));
    }

    #[test]
    fn a_program_and_its_variant_are_not_both_chosen() {
        let places = [
            ("a", -11.0),
            ("zip", -10.0),
            ("b", -9.0),
            ("c", 9.0),
            ("zip-simd", 10.0),
            ("d", 11.0),
        ];
        let benchmarks = places.map(|(name, x)| BenchmarkTraits {
            name: name.into(),
            traits: [("x".into(), Some(x))].into(),
            seconds: 0.0,
            is_skipped: false,
        });
        let clusters = Choice::of(benchmarks.into(), 2, 1.0).unwrap().clusters;
        assert!(
            !clusters
                .iter()
                .all(|cluster| cluster.representative.starts_with("zip"))
        );
    }

    #[test]
    fn a_benchmark_that_an_engine_skips_gives_way_to_one_that_all_run() {
        let benchmarks =
            [("a", -1.0), ("skipped", 0.0), ("b", 2.0)].map(|(name, x)| BenchmarkTraits {
                name: name.into(),
                traits: [("x".into(), Some(x))].into(),
                seconds: 0.0,
                is_skipped: name == "skipped",
            });
        let clusters = Choice::of(benchmarks.into(), 1, 1.0).unwrap().clusters;
        assert_eq!(clusters[0].representative, "a");
    }

    #[test]
    fn a_cluster_with_nothing_quick_enough_gives_its_quickest() {
        assert!(
            chosen(3, 1.0)
                .iter()
                .all(|cluster| cluster.representative.ends_with("-1"))
        );
    }
}
