//! Background threads, which take their work from the database, whoever put it there.

use std::time::{Duration, Instant};

use etalon_history::{Database, Result};
use etalon_stats::Threshold;
use etalon_workspace::Context;

use crate::app::App;

const PAUSE: Duration = Duration::from_millis(100);
const PAUSE_AFTER_FAILING: Duration = Duration::from_secs(5);
/// How often repositories are asked again about commits that they lacked.
const ASK_AGAIN: Duration = Duration::from_secs(600);

/// How long requests and mail under way may take, once the server is told to stop.
pub(crate) const GRACE: Duration = Duration::from_secs(5);

/// How long to wait after this many failures in a row: from a second, doubling, to an hour.
pub(crate) fn backoff(failures: u32) -> Duration {
    Duration::from_secs(2_u64.saturating_pow(failures.saturating_sub(1)).min(3600))
}

#[derive(Clone, Copy)]
pub(crate) struct Background<'a> {
    pub(crate) app: &'a App,
    pub(crate) context: &'a Context,
}

impl Background<'_> {
    pub(crate) fn repeat(self, what: &str, mut step: impl FnMut(&mut Database) -> Result<()>) {
        let mut database = None;
        let mut last_warning = None;
        let mut pause = Duration::ZERO;
        let interrupt = &self.context.interrupt;
        while interrupt.sleep(pause).and(interrupt.check()).is_ok() {
            let opened = database
                .take()
                .map_or_else(|| Database::open(&self.app.database), Ok);
            let outcome = opened
                .map_err(Into::into)
                .and_then(|opened| step(database.insert(opened)));
            let warning = outcome.err().map(|error| error.to_string());
            pause = PAUSE;
            if let Some(message) = &warning
                && interrupt.check().is_ok()
            {
                pause = PAUSE_AFTER_FAILING;
                if warning != last_warning {
                    self.context.warn(format_args!("{what}: {message}"));
                }
            }
            last_warning = warning;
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
        context: &Context,
        least: Option<Threshold>,
    ) -> Result<()> {
        let place_revisions = |database: &mut Database| {
            let run = database.latest_run()?;
            if self
                .asked
                .is_none_or(|(time, seen)| seen != run || time.elapsed() > ASK_AGAIN)
            {
                let began = Instant::now();
                etalon_history::place_new_revisions(context, database)?;
                self.asked = Some((began, run));
            }
            Ok(())
        };
        database.detect(least, false, place_revisions).map(drop)
    }
}
