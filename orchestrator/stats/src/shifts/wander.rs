//! How well a shape fits a stretch of the series, if the noise may wander.
//!
//! The noise is white, plus a hidden level that follows an AR(1) process. A Kalman filter turns the
//! points and the shape into independent errors, to which least squares applies. This is the
//! regression with state-space errors of structural time series models.

use std::ops::Range;

/// The hidden level keeps `memory` of itself at each point, and moves with `pace` times the variance
/// of the white noise.
#[derive(Clone, Copy)]
struct Noise {
    memory: f64,
    pace: f64,
}

/// Noise as a quiet machine has it: independent, or with an autocorrelation of 0.3.
const STEADY: [Noise; 2] = [Noise::new(0.0, 0.0), Noise::new(0.3, 100.0)];
/// From plain autocorrelation to a faint random walk. The likelihood changes slowly with both
/// parameters, so a coarse grid serves in place of a search.
const WANDERING: [Noise; 12] = [
    Noise::new(0.6, 100.0),
    Noise::new(0.85, 100.0),
    Noise::new(0.85, 1.0),
    Noise::new(0.85, 0.15),
    Noise::new(0.97, 100.0),
    Noise::new(0.97, 0.3),
    Noise::new(0.97, 0.05),
    Noise::new(0.97, 0.008),
    Noise::new(0.998, 0.05),
    Noise::new(0.998, 0.008),
    Noise::new(0.998, 0.001),
    Noise::new(0.9998, 0.0001),
];
/// The log likelihood that wandering noise, or a slope, must gain to be believed. Without it, either
/// would explain away the small steps of a quiet series. It was chosen in simulation.
const PENALTY: f64 = 5.0;
/// The share of the squared error below which what a fit leaves may be rounding.
const ROUNDING: f64 = 1e-12;

/// The columns of the regression.
const LEVEL: usize = 0;
const SHAPE: usize = 1;
const SLOPE: usize = 2;
const POINT: usize = 3;

/// A stretch of the series, in pieces that each have a level of their own.
pub(super) struct Window<'a> {
    /// All points of the series, without spikes.
    pub(super) points: &'a [f64],
    pub(super) pieces: Vec<Range<usize>>,
    /// The relative variance of the noise at each point of the pieces.
    pub(super) variances: Vec<f64>,
}

/// Log likelihoods, less a constant, with and without the shape and a slope of the whole window.
#[derive(Clone, Copy)]
struct Likelihoods {
    neither: f64,
    shape: f64,
    slope: f64,
    both: f64,
}

impl Likelihoods {
    /// The better of each pair, once `other` has paid `penalty`.
    fn best(self, other: Self, penalty: f64) -> Self {
        Self {
            neither: self.neither.max(other.neither - penalty),
            shape: self.shape.max(other.shape - penalty),
            slope: self.slope.max(other.slope - penalty),
            both: self.both.max(other.both - penalty),
        }
    }
}

/// What a shape gains in log likelihood, where each fit has the noise that suits it best.
pub(super) struct Gains {
    pub(super) over_noise: f64,
    /// The gain if the whole window may also slope.
    pub(super) over_slope: f64,
    /// What that slope gains without the shape.
    pub(super) of_slope: f64,
}

impl Window<'_> {
    /// Fits the window with and without a multiple of `shape`, which gives a value for each place.
    pub(super) fn gains(&self, shape: impl Fn(usize) -> f64) -> Gains {
        let best_of = |noises: &[Noise]| {
            let first = self.fit(noises[0], &shape);
            let rest = noises[1..].iter().map(|&noise| self.fit(noise, &shape));
            rest.fold(first, |best, fit| best.best(fit, 0.0))
        };
        let steady = best_of(&STEADY);
        let wandering = best_of(&WANDERING);
        let fits = steady.best(wandering, PENALTY);
        let over_slope = if fits.both - PENALTY > fits.shape {
            // A level that slopes is not steady. With a penalty on wandering, the shape could win by
            // standing in for a bend.
            let fits = steady.best(wandering, 0.0);
            fits.both - fits.slope
        } else {
            fits.shape - fits.neither.max(fits.slope - PENALTY)
        };
        Gains {
            over_noise: fits.shape - fits.neither,
            over_slope,
            of_slope: fits.slope - fits.neither,
        }
    }

    fn fit(&self, noise: Noise, shape: impl Fn(usize) -> f64) -> Likelihoods {
        let count = self.variances.len() as f64;
        let (plain, log_determinant) = self.filter(noise, shape);
        let shaped = plain.without(SHAPE);
        let likelihood = |products: Products| {
            let error = products.error().max(ROUNDING * plain.error());
            -0.5 * (count * error.ln() + log_determinant)
        };
        Likelihoods {
            neither: likelihood(plain),
            shape: likelihood(shaped),
            slope: likelihood(plain.without(SLOPE)),
            both: likelihood(shaped.without(SLOPE)),
        }
    }

    /// Gives the products of the filter's errors with each piece's level fitted, and the logarithm of
    /// the determinant of the noise's covariance.
    fn filter(&self, noise: Noise, shape: impl Fn(usize) -> f64) -> (Products, f64) {
        let Noise { memory, pace } = noise;
        let mut total = Products::default();
        let mut log_determinant = 0.0;
        let mut determinant = 1.0;
        let mut variances = self.variances.iter().peekable();
        for piece in &self.pieces {
            let mut products = Products::default();
            let mut expected = [0.0; 4];
            let first = variances.peek().map_or(1.0, |&&variance| variance);
            let mut uncertainty = first * pace / (1.0 - memory * memory);
            for (place, variance) in piece.clone().zip(&mut variances) {
                let point = self.points[place] - self.points[piece.start];
                let row = [1.0, shape(place), (place - piece.start) as f64, point];
                let errors = plus(&row, -1.0, &expected);
                let weight = (uncertainty + variance).recip();
                let gain = uncertainty * weight;
                products.add(errors, weight);
                expected = plus(&[0.0; 4], memory, &plus(&expected, gain, &errors));
                // A logarithm at each point would cost as much as all the rest.
                determinant *= uncertainty + variance;
                if determinant > 1e100 {
                    log_determinant += f64::ln(determinant);
                    determinant = 1.0;
                }
                uncertainty = variance * (memory * memory * gain + pace);
            }
            total.merge(products.without(LEVEL));
        }
        (total, log_determinant + f64::ln(determinant))
    }
}

impl Noise {
    const fn new(memory: f64, pace: f64) -> Self {
        Self { memory, pace }
    }
}

/// The weighted sum of products of each pair of columns.
#[derive(Clone, Copy, Default)]
struct Products([[f64; 4]; 4]);

impl Products {
    fn add(&mut self, row: [f64; 4], weight: f64) {
        self.0 = [
            plus(&self.0[0], weight * row[0], &row),
            plus(&self.0[1], weight * row[1], &row),
            plus(&self.0[2], weight * row[2], &row),
            plus(&self.0[3], weight * row[3], &row),
        ];
    }

    fn merge(&mut self, other: Self) {
        let sums = self.0.as_flattened_mut().iter_mut();
        for (sum, term) in sums.zip(other.0.as_flattened()) {
            *sum += term;
        }
    }

    /// The products of what is left of every column once it is regressed on this one.
    fn without(mut self, column: usize) -> Self {
        let row = self.0[column];
        if row[column] > 0.0 {
            self.add(row, -row[column].recip());
        }
        self
    }

    fn error(self) -> f64 {
        self.0[POINT][POINT]
    }
}

/// `row + factor * other`. It is written out because loops here make a debug build many times slower.
fn plus(row: &[f64; 4], factor: f64, other: &[f64; 4]) -> [f64; 4] {
    [
        row[0] + factor * other[0],
        row[1] + factor * other[1],
        row[2] + factor * other[2],
        row[3] + factor * other[3],
    ]
}
