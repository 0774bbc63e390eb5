//! How a run's risk is shared among its rows. The supervisor and the report both ask here, so they agree.

use etalon_stats::{RUN_RISK, Risk, Stopping};

use crate::Event;

/// The deciding event gets most of a run's risk, and so the tightest intervals.
const DECIDING_SHARE: f64 = 0.8;
/// The geomeans' share of an event's risk. They are few, and they are what people quote.
const GEOMEAN_SHARE: f64 = 0.2;

#[derive(Clone, Debug, PartialEq)]
pub struct RiskPlan {
    /// The chance that any interval of the run misses.
    pub total: f64,
    pub deciding: Event,
    pub events: usize,
    pub phases: usize,
    pub stopping: Stopping,
    pub resumptions: Resumptions,
}

/// How often a run was resumed. A resumption spends risk only if it adds a round.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Resumptions {
    with_rounds: u32,
    is_pending: bool,
}

impl Resumptions {
    pub fn note_resume(&mut self) {
        self.is_pending = true;
    }

    pub fn note_round(&mut self) {
        self.with_rounds += u32::from(self.is_pending);
        self.is_pending = false;
    }
}

impl RiskPlan {
    /// The risk of a row of this event, when `pairings` of a benchmark with a candidate are judged together.
    pub fn risk(&self, event: &Event, pairings: usize) -> Risk {
        self.part(event, 1.0 - GEOMEAN_SHARE, pairings)
    }

    /// The risk of one candidate's geomean of this event.
    pub fn geomean_risk(&self, event: &Event, candidates: usize) -> Risk {
        self.part(event, GEOMEAN_SHARE, candidates)
    }

    fn part(&self, event: &Event, part: f64, pairings: usize) -> Risk {
        let (share, events) = match (*event == self.deciding, self.events.saturating_sub(1)) {
            (true, 0) => (1.0, 1),
            (true, _) => (DECIDING_SHARE, 1),
            (false, others) => (1.0 - DECIDING_SHARE, others.max(1)),
        };
        let rows = pairings.max(1) * self.phases * events;
        Risk::per_row(
            part * share * self.total / RUN_RISK,
            rows,
            self.stopping,
            self.resumptions.with_rounds,
        )
    }
}
