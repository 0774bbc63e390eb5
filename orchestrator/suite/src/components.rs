//! Principal component analysis.

use nalgebra::{DMatrix, DVector};

/// The kept components explain at least this much. The rest is mostly noise.
const KEPT_VARIANCE: f64 = 0.9;

pub(crate) struct Components {
    /// The share of the variance that each explains, largest first.
    pub(crate) explained: Vec<f64>,
    pub(crate) kept: usize,
    /// A row for each benchmark, and a column for each component.
    pub(crate) scores: DMatrix<f64>,
    /// A row for each trait.
    pub(crate) loadings: DMatrix<f64>,
}

impl Components {
    /// `rows` has the same traits for each benchmark. Gives nothing if no trait varies.
    pub(crate) fn of(rows: &[Vec<Option<f64>>]) -> Option<Self> {
        let column =
            |index: usize| standardise(&rows.iter().map(|row| row[index]).collect::<Vec<_>>());
        let columns: Vec<_> = (0..rows.first()?.len()).map(column).collect();
        columns.iter().find(|column| column.norm() > 0.0)?;
        let table = DMatrix::from_columns(&columns);
        let decomposition = table.clone().try_svd(false, true, f64::EPSILON, 100_000)?;
        let mut loadings = decomposition.v_t?.transpose();
        // A component's sign is arbitrary, so its heaviest trait is made to count upwards.
        for mut component in loadings.column_iter_mut() {
            let sign = component[component.iamax()].signum();
            component *= sign;
        }
        let sizes = decomposition.singular_values;
        let explained: Vec<_> = sizes
            .iter()
            .map(|size| size * size / sizes.norm_squared())
            .collect();
        let kept = (1..explained.len())
            .find(|&count| explained[..count].iter().sum::<f64>() >= KEPT_VARIANCE)
            .unwrap_or(explained.len());
        Some(Self {
            explained,
            kept,
            scores: table * &loadings,
            loadings,
        })
    }

    /// A benchmark's place among the kept components.
    pub(crate) fn point(&self, benchmark: usize) -> DVector<f64> {
        self.scores.row(benchmark).columns(0, self.kept).transpose()
    }
}

/// Scales to a mean of 0 and a deviation of 1, so that no trait weighs more for its unit. An
/// unknown value is taken to be average.
fn standardise(values: &[Option<f64>]) -> DVector<f64> {
    let known = |value: &Option<f64>| value.filter(|value| value.is_finite());
    let present = DVector::from_vec(values.iter().filter_map(known).collect());
    let mean = present.mean();
    let deviation = present.variance().sqrt();
    let varies = deviation > 1e-6 * mean.abs().max(1e-6);
    let score = |value| {
        known(value)
            .filter(|_| varies)
            .map_or(0.0, |value| (value - mean) / deviation)
    };
    DVector::from_vec(values.iter().map(score).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_traits_share_their_variance_as_their_correlation_says() {
        // These have a correlation of 0.8, so the components explain (1 + 0.8) / 2 and the rest.
        let pairs = [(1.0, 10.0), (2.0, 30.0), (3.0, 20.0), (4.0, 40.0)];
        let rows = pairs.map(|(a, b)| vec![Some(a), Some(b), Some(7.0), None]);
        let components = Components::of(&rows).unwrap();
        assert!((components.explained[0] - 0.9).abs() < 1e-9);
        assert!((components.explained[1] - 0.1).abs() < 1e-9);
        assert!((components.loadings[(0, 0)] - 0.5_f64.sqrt()).abs() < 1e-9);
        assert!(Components::of(&[vec![Some(1.0)], vec![Some(1.0)]]).is_none());
    }
}
