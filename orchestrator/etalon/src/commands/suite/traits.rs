//! Measures what sets one benchmark apart from another.

use std::collections::BTreeMap;
use std::fs;

use etalon_measure::{Benchmark, Engine, Machine, Outcome, Pinning, Tryout};
use etalon_model::{Digest, Event, Phase, RunSettings, Workload};
use etalon_pick::{Counting, Mix, Subject};
use etalon_stats::median;
use etalon_workspace::IoContext;

use crate::prepare::Prepared;
use crate::{Context, Failure};

/// A benchmark that the first engine skips is left out, with a warning.
pub(super) fn measure(
    context: &Context,
    prepared: &Prepared,
    workload: Workload,
    rounds: usize,
) -> Result<Vec<Subject>, Failure> {
    let (_alone, scratch) = (context.alone()?, context.workspace.cache()?.scratch()?);
    let tryout = |settings| Tryout {
        settings,
        scratch: scratch.path(),
        interrupt: &context.interrupt,
    };
    let counting = tryout(RunSettings::single_round(workload));
    let timing = tryout(RunSettings {
        start_at: Phase::Compilation,
        cpus: Machine::this()?.choose_cpus(&Pinning::Automatic)?,
        ..RunSettings::single_round(workload)
    });
    let (engines, mut subjects) = (Vec::from_iter(&prepared.engines), Vec::new());
    for benchmark in &prepared.benchmarks {
        let name = &benchmark.identity.name;
        context.progress.say(format_args!("characterising {name}"));
        let outcomes = (0..rounds).map(|_| succeeded(timing.round(benchmark, &engines)?));
        let outcomes = outcomes.collect::<Result<Vec<_>, _>>()?;
        outcomes[0]
            .skips
            .iter()
            .for_each(|skip| context.warn(skip.warning().message));
        if outcomes[0]
            .skips
            .iter()
            .any(|skip| skip.engine == engines[0].identity.label)
        {
            continue;
        }
        let bytes = fs::read(&benchmark.module).reading(&benchmark.module)?;
        let module = Counting::of(&bytes).map_err(|cause| Failure::input(cause).about(name))?;
        let executed = count(&counting, benchmark, engines[0], &module)?;
        if executed.is_none() {
            context.warn(format_args!(
                "{name} could not print what it executed, so its mix is that of its code; have it print a result"
            ));
        }
        let mut subject = describe(&module, executed, &engines, &outcomes);
        // A suite lists a module that has no recipe by its path.
        subject.name = match benchmark.identity.files.is_empty() {
            true => benchmark.module.display().to_string(),
            false => name.clone(),
        };
        subjects.push(subject);
    }
    Ok(subjects)
}

fn succeeded(outcome: Outcome) -> Result<Outcome, Failure> {
    let Some(failure) = outcome.failures.first() else {
        return Ok(outcome);
    };
    let engine = failure.engine.as_deref().unwrap_or_default();
    Err(Failure::check(format!(
        "{} fails on {engine}; mend it or leave it out: {}",
        failure.benchmark, failure.message
    )))
}

fn count(
    tryout: &Tryout,
    benchmark: &Benchmark,
    engine: &Engine,
    module: &Counting,
) -> Result<Option<Mix>, Failure> {
    let mut counting = benchmark.unchecked();
    (counting.module, counting.identity.sha256) = (
        tryout.scratch.join("counting.wasm"),
        Digest::of(&module.bytes),
    );
    fs::write(&counting.module, &module.bytes).writing(&counting.module)?;
    let [_, stderr] = tryout.round(&counting, &[engine])?.printed;
    Ok(Counting::read(&stderr))
}

/// Sizes and rates are logarithms, so that a factor counts the same wherever it is. Shares are
/// square roots, which does much the same and allows for zero.
fn describe(
    module: &Counting,
    executed: Option<Mix>,
    engines: &[&Engine],
    outcomes: &[Outcome],
) -> Subject {
    let typical = |engine: &Engine, phase, event: &Event| {
        median(
            outcomes
                .iter()
                .filter_map(|own| own.count(engine, phase, event)),
        )
    };
    let [compiling, instantiating, executing] =
        Phase::ALL.map(|phase| typical(engines[0], phase, &Event::NANOSECONDS));
    let (written, run) = (
        Some(module.written.total()),
        executed.map(|mix| mix.total()),
    );
    let per = |top: Option<f64>, bottom: Option<f64>| Some(top? / bottom?);
    let faults =
        typical(engines[0], Phase::Execution, &Event::PAGE_FAULTS).map(|faults| faults + 1.0);
    let own = [
        ("code", written),
        (
            "code per function",
            per(written, Some(module.functions.into())),
        ),
        (
            "machine code per instruction",
            per(
                typical(engines[0], Phase::Compilation, &Event::CODE_BYTES),
                written,
            ),
        ),
        ("compilation per instruction", per(compiling, written)),
        ("instantiation time", instantiating),
        ("time per instruction", per(executing, run)),
        ("page faults", per(faults, executing)),
    ];
    let others = engines[1..].iter().map(|engine| {
        let time = typical(engine, Phase::Execution, &Event::NANOSECONDS);
        (
            format!("time on {}", engine.identity.label),
            per(time, executing),
        )
    });
    let rates = own
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .chain(others);
    let mut traits = BTreeMap::from_iter(
        rates.map(|(name, value)| (name, value.map(f64::ln).filter(|log| log.is_finite()))),
    );
    let shares = executed.unwrap_or(module.written).shares();
    traits
        .extend(shares.map(|(class, share)| (format!("{class} instructions"), Some(share.sqrt()))));
    Subject {
        name: String::new(),
        traits,
        seconds: (compiling.unwrap_or(0.0) + executing.unwrap_or(0.0)) / 1e9,
    }
}
