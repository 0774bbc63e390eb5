//! Work that is found in the database, whoever put it there.

use std::time::{Duration, Instant};

use etalon_history::{Database, Result};
use etalon_stats::Threshold;
use etalon_workspace::Interrupt;

use crate::Host;
use crate::app::App;

const PAUSE: Duration = Duration::from_millis(100);
const PAUSE_AFTER_FAILING: Duration = Duration::from_secs(5);
/// How often repositories are asked again about commits that they lacked.
const RELEARN: Duration = Duration::from_secs(600);

/// How long to wait after this many failures in a row: from a second, doubling, to an hour.
pub(crate) fn backoff(failures: u32) -> Duration {
    Duration::from_secs(2_u64.saturating_pow(failures.saturating_sub(1)).min(3600))
}

#[derive(Clone, Copy)]
pub(crate) struct Background<'a> {
    pub(crate) app: &'a App,
    pub(crate) host: &'a dyn Host,
    pub(crate) interrupt: &'a Interrupt,
}

impl Background<'_> {
    pub(crate) fn repeat(self, what: &str, mut step: impl FnMut(&mut Database) -> Result<()>) {
        let (mut database, mut said, mut next) = (None, String::new(), Instant::now());
        while self.interrupt.check().is_ok() {
            if Instant::now() >= next {
                let opened = database
                    .take()
                    .map_or_else(|| Database::open(&self.app.database), Ok);
                let outcome = opened
                    .map_err(Into::into)
                    .and_then(|opened| step(database.insert(opened)));
                let complaint = outcome
                    .err()
                    .map(|error| error.to_string())
                    .unwrap_or_default();
                if !complaint.is_empty() && self.interrupt.check().is_ok() {
                    next = Instant::now() + PAUSE_AFTER_FAILING;
                    if complaint != said {
                        self.host.say(&format!("warning: {what}: {complaint}"));
                    }
                }
                said = complaint;
            }
            std::thread::sleep(PAUSE);
        }
    }
}

#[derive(Default)]
pub(crate) struct Detector {
    /// When the repositories were last asked, and the latest run by then.
    asked: Option<(Instant, i64)>,
}

impl Detector {
    pub(crate) fn step(
        &mut self,
        database: &mut Database,
        host: &dyn Host,
        least: Option<Threshold>,
    ) -> Result<()> {
        let learn = |database: &mut Database| {
            let run = database.latest_run()?;
            if self
                .asked
                .is_none_or(|(time, seen)| seen != run || time.elapsed() > RELEARN)
            {
                let began = Instant::now();
                host.learn(database)?;
                self.asked = Some((began, run));
            }
            Ok(())
        };
        database.detect(least, false, learn).map(drop)
    }
}
