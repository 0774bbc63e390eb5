/// Half of all differences between two normal values are within this many standard deviations.
pub(crate) const MEDIAN_STEP: f64 = 0.954;

/// The centre and range of some observations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    pub median: f64,
    pub mean: f64,
    pub min: f64,
    pub max: f64,
}

impl Summary {
    /// `None` when there is nothing to summarise.
    pub fn of(values: &[f64]) -> Option<Self> {
        Some(Self {
            median: median(values.iter().copied())?,
            mean: mean(values),
            min: values.iter().copied().reduce(f64::min)?,
            max: values.iter().copied().reduce(f64::max)?,
        })
    }
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The middle value, or the mean of the middle two.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    let count = values.len();
    let place = count.checked_sub(1)? / 2;
    let (_, &mut lower, above) = values.select_nth_unstable_by(place, f64::total_cmp);
    if count.is_multiple_of(2) {
        Some(lower.midpoint(above.iter().copied().min_by(f64::total_cmp)?))
    } else {
        Some(lower)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_even_and_empty_samples_have_the_textbook_summary() {
        let even = Summary::of(&[4.0, 1.0, 9.0, 2.0]).unwrap();
        assert_eq!(
            (even.median, even.mean, even.min, even.max),
            (3.0, 4.0, 1.0, 9.0)
        );
        assert_eq!(median([5.0, 1.0, 2.0]), Some(2.0));
        assert_eq!(Summary::of(&[]), None);
    }
}
