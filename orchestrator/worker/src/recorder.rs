//! Turns the engine's start and end callbacks into one iteration, or into the reason there is none.

use etalon_model::Phase;
use etalon_model::protocol::Iteration;

use crate::meters::{Meters, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Misuse {
    NoStart,
    NoEnd,
    RepeatedStart,
    RepeatedEnd,
    EndBeforeStart,
    OutsideItsPhase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MarkerError {
    /// The phase whose markers were misused.
    phase: Phase,
    misuse: Misuse,
}

impl MarkerError {
    /// Whether a trap or an error before the end would also explain it.
    pub(crate) fn is_omission(self) -> bool {
        matches!(self.misuse, Misuse::NoStart | Misuse::NoEnd)
    }
}

impl std::fmt::Display for MarkerError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let phase = self.phase;
        let (who, start, end) = match phase {
            Phase::Execution => ("guest", "`bench.start`", "`bench.end`"),
            _ => ("engine", "its start callback", "its end callback"),
        };
        match self.misuse {
            Misuse::NoStart => write!(f, "the {who} never called {start}"),
            Misuse::NoEnd => write!(f, "the {who} never called {end}"),
            Misuse::RepeatedStart => write!(f, "the {who} called {start} more than once"),
            Misuse::RepeatedEnd => write!(f, "the {who} called {end} more than once"),
            Misuse::EndBeforeStart => write!(f, "the {who} called {end} before {start}"),
            Misuse::OutsideItsPhase => write!(f, "the {who} called a marker outside {phase}"),
        }?;
        write!(f, "; it must call {start} and then {end}, once each")
    }
}

#[derive(Clone, Copy)]
enum MarkerState {
    Waiting,
    Running,
    Stopped,
    Misused(MarkerError),
}

pub(crate) struct Recorder {
    meters: Meters,
    start_at: Phase,
    phase: Phase,
    state: MarkerState,
}

impl Recorder {
    pub(crate) fn new(meters: Meters, start_at: Phase) -> Self {
        Self {
            meters,
            start_at,
            phase: Phase::Compilation,
            state: MarkerState::Waiting,
        }
    }

    pub(crate) fn meters(&self) -> &Meters {
        &self.meters
    }

    pub(crate) fn expect(&mut self, phase: Phase) {
        self.phase = phase;
        self.state = MarkerState::Waiting;
    }

    pub(crate) fn start(&mut self, phase: Phase) {
        match self.state {
            MarkerState::Waiting if phase == self.phase => {
                self.state = MarkerState::Running;
                if phase >= self.start_at {
                    self.meters.start();
                }
            }
            _ => self.refuse(phase, Misuse::RepeatedStart),
        }
    }

    pub(crate) fn end(&mut self, phase: Phase, now: Timestamp) {
        match self.state {
            MarkerState::Running if phase == self.phase => {
                if phase >= self.start_at {
                    self.meters.stop(now);
                }
                self.state = MarkerState::Stopped;
            }
            MarkerState::Waiting => self.refuse(phase, Misuse::EndBeforeStart),
            _ => self.refuse(phase, Misuse::RepeatedEnd),
        }
    }

    pub(crate) fn iteration(&self) -> Result<Iteration, MarkerError> {
        let phase = self.phase;
        match self.state {
            MarkerState::Stopped if phase < self.start_at => Ok(Iteration::default()),
            MarkerState::Stopped => Ok(self.meters.iteration()),
            MarkerState::Waiting => Err(MarkerError {
                phase,
                misuse: Misuse::NoStart,
            }),
            MarkerState::Running => Err(MarkerError {
                phase,
                misuse: Misuse::NoEnd,
            }),
            MarkerState::Misused(error) => Err(error),
        }
    }

    /// Only the first misuse is kept, as later ones follow from it.
    fn refuse(&mut self, phase: Phase, misuse: Misuse) {
        if !matches!(self.state, MarkerState::Misused(_)) {
            let misuse = if phase == self.phase {
                misuse
            } else {
                Misuse::OutsideItsPhase
            };
            self.state = MarkerState::Misused(MarkerError { phase, misuse });
        }
    }
}
