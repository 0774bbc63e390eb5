//! Measures what sets one benchmark apart from another.

use std::collections::BTreeMap;
use std::fs;

use etalon_measure::{Benchmark, Engine, ExpectedOutput, Outcome, RoundRunner};
use etalon_model::{Digest, Event, Phase, RunSettings};
use etalon_runner::Plan;
use etalon_stats::median;
use etalon_support::{Failure, IoContext, Result};
use etalon_workspace::Context;

use crate::choice::BenchmarkTraits;
use crate::counting::InstrumentedModule;
use crate::mix::Mix;

/// A benchmark that the first engine skips is left out, with a warning.
pub(crate) fn measure(context: &Context, plan: &Plan) -> Result<Vec<BenchmarkTraits>> {
    let workload = plan.settings.workload;
    let rounds = plan.settings.processes.unwrap_or(1);
    let _host_guard = context.lock_host()?;
    let scratch = context.scratch()?;
    let round_runner = |settings| RoundRunner {
        settings,
        scratch: scratch.path(),
        interrupt: &context.interrupt,
    };
    let counting = round_runner(RunSettings::single_round(workload));
    let timing = round_runner(RunSettings {
        start_at: Phase::Compilation,
        cpus: plan.settings.cpus.clone(),
        ..RunSettings::single_round(workload)
    });
    let engines = plan.engines.iter().collect::<Vec<_>>();
    let mut measured = Vec::new();
    for benchmark in &plan.benchmarks {
        let name = &benchmark.name;
        context.note(format_args!("characterising {name}"));
        let outcomes = (0..rounds).map(|_| succeeded(timing.round(benchmark, &engines)?));
        let outcomes = outcomes.collect::<Result<Vec<_>, _>>()?;
        let skips = &outcomes[0].skips;
        for skip in skips {
            context.warn(skip.warning().message);
        }
        let first = &engines[0].identity.label;
        if skips.iter().any(|skip| skip.engine == *first) {
            continue;
        }
        let (path, _) = benchmark.build().runnable();
        let bytes = fs::read(path).reading(path)?;
        let module =
            InstrumentedModule::of(&bytes).map_err(|cause| Failure::input(cause).about(name))?;
        let executed = count(&counting, benchmark, engines[0], &module)?;
        if executed.is_none() {
            context.warn(format_args!(
                "{name} could not print what it executed, so its mix is that of its code; have it print a result"
            ));
        }
        let mut traits = describe(&module, executed, &engines, &outcomes);
        // A suite lists a module that has no recipe by its path.
        traits.name = if benchmark.has_recipe() {
            name.clone()
        } else {
            benchmark.build().module.display().to_string()
        };
        measured.push(traits);
    }
    Ok(measured)
}

fn succeeded(outcome: Outcome) -> Result<Outcome> {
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
    round_runner: &RoundRunner,
    benchmark: &Benchmark,
    engine: &Engine,
    module: &InstrumentedModule,
) -> Result<Option<Mix>> {
    let path = round_runner.scratch.join("counting.wasm");
    fs::write(&path, &module.bytes).writing(&path)?;
    let mut counting = Benchmark {
        expected: ExpectedOutput::default(),
        ..benchmark.clone()
    };
    counting.builds[0].replace_module(path, Digest::of(&module.bytes));
    let [_, stderr] = round_runner.round(&counting, &[engine])?.printed;
    Ok(InstrumentedModule::read(&stderr))
}

/// Sizes and rates are logarithms, so that a factor counts the same wherever it is. Shares are
/// square roots, which does much the same and allows for zero.
fn describe(
    module: &InstrumentedModule,
    executed: Option<Mix>,
    engines: &[&Engine],
    outcomes: &[Outcome],
) -> BenchmarkTraits {
    let typical = |engine: &Engine, phase, event: &Event| {
        let count = |outcome: &Outcome| outcome.count(engine, phase, event);
        median(outcomes.iter().filter_map(count))
    };
    let [compiling, instantiating, executing] =
        Phase::IN_ENGINE.map(|phase| typical(engines[0], phase, &Event::NANOSECONDS));
    let written = Some(module.written.total());
    let run = executed.map(|mix| mix.total());
    let per = |top: Option<f64>, bottom: Option<f64>| Some(top? / bottom?);
    let faults =
        typical(engines[0], Phase::Execution, &Event::PAGE_FAULTS).map(|faults| faults + 1.0);
    let machine_code = typical(engines[0], Phase::Compilation, &Event::CODE_BYTES);
    let functions = Some(module.functions.into());
    let of_first_engine = [
        ("code", written),
        ("code per function", per(written, functions)),
        ("machine code per instruction", per(machine_code, written)),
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
    let rates = of_first_engine
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .chain(others);
    let mut traits: BTreeMap<_, _> = rates
        .map(|(name, value)| (name, value.map(f64::ln).filter(|log| log.is_finite())))
        .collect();
    let shares = executed.unwrap_or(module.written).shares();
    traits
        .extend(shares.map(|(class, share)| (format!("{class} instructions"), Some(share.sqrt()))));
    BenchmarkTraits {
        name: String::new(),
        traits,
        seconds: (compiling.unwrap_or(0.0) + executing.unwrap_or(0.0)) / 1e9,
        is_skipped: outcomes.iter().any(|outcome| !outcome.skips.is_empty()),
    }
}
