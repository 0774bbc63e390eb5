//! Finding the lasting steps in a series of commits.
//!
//! Too many cuts are proposed, and the weakest are withdrawn until each of the rest stands out from
//! the noise that they leave. Those are then told apart as steps, drifts and wandering noise.
//! `docs/tracking.md` has the method's limits and figures.

mod classify;
mod cut;
mod evidence;
mod fit;
mod propose;
mod series;
mod wander;

use std::ops::Range;

use crate::{Threshold, median};
use classify::Change;
use cut::Cut;
use evidence::Evidence;
use fit::Fit;
use series::{SHORTEST, Series};

/// A step is undone once no more than this share of it is left.
const REMNANT: f64 = 0.25;

/// A lasting change in a series: a step or a drift.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shift {
    /// The likeliest first point at the new level.
    pub index: usize,
    /// That point is from here to `latest`, inclusive, about 95 times in 100. Never 0.
    pub earliest: usize,
    pub latest: usize,
    /// The median since the step before, even if that was too small to report.
    pub before: f64,
    /// The median up to the next such step.
    pub after: f64,
    /// Whether the level crept rather than stepped, so that no one commit is the cause. `index` is
    /// then only somewhere amid the change, which may also reach beyond `earliest` and `latest`.
    pub is_drift: bool,
}

impl Shift {
    /// After over before. `None` unless both are positive.
    pub fn ratio(self) -> Option<f64> {
        (self.before > 0.0 && self.after > 0.0).then(|| self.after / self.before)
    }

    /// Whether a later level of the same series has taken this step back: it is within the threshold
    /// of `before` or beyond it, or has given back three quarters of the step.
    pub fn is_undone_by(self, level: f64, threshold: Threshold) -> bool {
        let left = match self.ratio() {
            Some(ratio) if level > 0.0 => (level / self.before).ln() / ratio.ln(),
            _ => (level - self.before) / (self.after - self.before),
        };
        left <= REMNANT || threshold.contains(level / self.before)
    }
}

/// The steps in `values`, which has one value per commit, in order.
///
/// Steps within `least` are left out; one from, to or across zero never is. A drift is marked as
/// such. Values that are not finite are passed over.
pub fn find_shifts(values: &[f64], least: Threshold) -> Vec<Shift> {
    let places: Vec<_> = (0..values.len())
        .filter(|&place| values[place].is_finite())
        .collect();
    if places.len() < 2 * SHORTEST {
        return Vec::new();
    }
    let values: Vec<_> = places.iter().map(|&place| values[place]).collect();
    let series = Series::of(&values);
    let (fit, evidence) = prune_cuts(&series);
    let level = |range: Range<usize>| median(values[range].iter().copied());

    let cuts: Vec<_> = (0..fit.cuts())
        .map(|cut| Cut::of(&fit, cut, &evidence[cut]))
        .collect();
    let shift = |change: Change| {
        let run = change.cuts;
        let first = run.first()?;
        let middle = &run[run.len() / 2];
        let last = run.last()?;
        Some(Shift {
            index: places[middle.place()],
            earliest: places[first.earliest - 1] + 1,
            latest: places[last.latest],
            before: level(first.sides[0].clone())?,
            after: level(last.sides[1].clone())?,
            is_drift: change.is_drift,
        })
    };
    classify::changes(&fit, &cuts)
        .into_iter()
        .filter_map(shift)
        .filter(|shift| shift.before != shift.after && !least.contains(shift.after / shift.before))
        .collect()
}

/// Withdraws cuts until all that are left have enough evidence. It ends because none is ever added.
fn prune_cuts(series: &Series) -> (Fit<'_>, Vec<Evidence>) {
    let needed = evidence::needed(series.points.len());
    let mut cuts = propose::cuts(series, needed);
    loop {
        let fit = Fit::near(series, &cuts);
        let evidence: Vec<_> = (0..fit.cuts()).map(|cut| Evidence::of(&fit, cut)).collect();
        let strengths: Vec<_> = evidence.iter().map(|of_cut| of_cut.strength).collect();
        let kept = survivors(&strengths, needed);
        cuts = kept.map(|cut| fit.sides(cut)[1].start).collect();
        if cuts.len() == fit.cuts() {
            return (fit, evidence);
        }
    }
}

/// A false cut weakens a true one beside it, so only the weaker of two neighbours goes at a time.
fn survivors(strengths: &[f64], needed: f64) -> impl Iterator<Item = usize> {
    let mut has_gone = false;
    (0..strengths.len()).filter(move |&cut| {
        let strength = strengths[cut];
        let around = &strengths[cut.saturating_sub(1)..strengths.len().min(cut + 2)];
        has_gone = !has_gone && strength < needed && around.iter().all(|&other| strength <= other);
        !has_gone
    })
}
