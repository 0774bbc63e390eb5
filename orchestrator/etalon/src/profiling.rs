//! Takes profiles, for each command that shows them. The caller holds the host.

use std::time::Duration;

use etalon_measure::{Benchmark, Engine, Means, Profiler};
use etalon_model::{Record, RunSettings};

use crate::{Context, Failure};

/// Samples a second. A prime, so that no loop keeps in step with it.
pub(crate) const DEFAULT_FREQUENCY: u32 = 1999;

/// Of the settings' last phase.
pub(crate) fn take(
    context: &Context,
    settings: &RunSettings,
    frequency: u32,
    (benchmarks, engines): (&[Benchmark], &[Engine]),
    keep: &mut dyn FnMut(Record) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let (means, caveat) = Means::choose(settings, Duration::from_secs(1) / frequency);
    caveat.map_or(Ok(()), |caveat| keep(Record::Warning(caveat)))?;
    let scratch = context.workspace.cache()?.scratch()?;
    let profiler = Profiler::new(settings, means, scratch.path(), &context.interrupt);
    for benchmark in benchmarks {
        let (name, phase) = (&benchmark.identity.name, settings.stop_after);
        context
            .progress
            .say(format_args!("profiling the {phase} of {name}"));
        (profiler.profile(benchmark, engines)?.records()).try_for_each(&mut *keep)?;
    }
    Ok(())
}
