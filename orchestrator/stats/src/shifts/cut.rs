//! Where a cut that survived pruning may lie, and whether it is only one stair of a drift.

use std::ops::Range;

use super::evidence::Evidence;
use super::fit::Fit;

/// Twice the fall in log likelihood that bounds a 95% set for a change point, after Siegmund
/// (International Statistical Review 56, 1988).
const PLAUSIBLE: f64 = 7.35;
/// A cut with this much lead is a step of its own, even amid drift.
const SURE_LEAD: f64 = 16.0;
/// Cuts go where noise looks most like a step, so even those of a drift may average this lead.
const CHANCE_LEAD: f64 = 4.0;

pub(super) struct Cut {
    pub(super) sides: [Range<usize>; 2],
    pub(super) earliest: usize,
    pub(super) latest: usize,
    rises: bool,
    /// By how much a step explains both sides better than a slope, as twice the log likelihood.
    lead: f64,
}

impl Cut {
    pub(super) fn of(fit: &Fit, cut: usize, evidence: &Evidence) -> Self {
        let (earliest, latest) = fit.places_within(cut, PLAUSIBLE * evidence.variance);
        Self {
            sides: fit.sides(cut),
            earliest,
            latest,
            rises: fit.step(cut) > 0.0,
            lead: fit.lead_over_slope(cut) / evidence.variance,
        }
    }
}

/// Each step alone, and the stairs of each drift together.
pub(super) fn changes(cuts: &[Cut]) -> impl Iterator<Item = &[Cut]> {
    let may_join = |one: &Cut, next: &Cut| {
        one.rises == next.rises && one.lead < SURE_LEAD && next.lead < SURE_LEAD
    };
    cuts.chunk_by(may_join).flat_map(|run| {
        let lead = run.iter().map(|cut| cut.lead).sum::<f64>() / run.len() as f64;
        run.chunks(if lead < CHANCE_LEAD { run.len() } else { 1 })
    })
}
