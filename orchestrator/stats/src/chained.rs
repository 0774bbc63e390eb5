//! A geometric mean over time, of series that come, go and have gaps.
//!
//! Each series that has a point at a position proposes a level: that of the index at the series' point
//! before, moved by its own change since. The index takes their mean. So a series that joins or
//! leaves moves nothing, and one that comes back after a gap counts its change once.

/// The logarithm past which a level would no longer be a finite number when it is squared.
const FARTHEST: f64 = 300.0;

pub struct ChainedIndex(Vec<Proposals>);

#[derive(Clone, Default)]
struct Proposals {
    /// The sum of the logarithms of the changes that end here.
    sum: f64,
    /// Each position at which some of them began, with how many did.
    starts: Vec<(usize, u32)>,
}

impl ChainedIndex {
    pub fn new(positions: usize) -> Self {
        Self(vec![Proposals::default(); positions])
    }

    /// `change` is the logarithm of a series' value at `to` over that at the earlier `from`.
    pub fn add(&mut self, from: usize, to: usize, change: f64) {
        let Proposals { sum, starts } = &mut self.0[to];
        *sum += change;
        match starts.iter_mut().find(|(start, _)| *start == from) {
            Some((_, count)) => *count += 1,
            None => starts.push((from, 1)),
        }
    }

    /// The index at each position, from 1. It stays as it was where no change ends.
    pub fn levels(&self) -> Vec<f64> {
        let mut logs: Vec<f64> = Vec::new();
        for Proposals { sum, starts } in &self.0 {
            let mut total = *sum;
            let mut count = 0.0;
            for &(start, series) in starts {
                total += logs[start] * f64::from(series);
                count += f64::from(series);
            }
            logs.push(if starts.is_empty() {
                logs.last().copied().unwrap_or_default()
            } else {
                (total / count).clamp(-FARTHEST, FARTHEST)
            });
        }
        logs.into_iter().map(f64::exp).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_series_with_a_gap_counts_once_and_changes_no_earlier_level() {
        for (its_change, last) in [(0.2, 0.2), (0.0, 0.1)] {
            let mut index = ChainedIndex::new(4);
            for (from, change) in [0.0, 0.2, 0.0].into_iter().enumerate() {
                index.add(from, from + 1, change);
            }
            index.add(0, 3, its_change);
            assert_eq!(index.levels(), [0.0, 0.0, 0.2, last].map(f64::exp));
        }
    }
}
