//! Holds an engine's library to the rules of `etalon_engine.h`, by running probes on it.

use std::fs;
use std::path::Path;

use etalon_measure::{Engine, Outcome, RoundRunner};
use etalon_model::protocol::SMALL_WORKLOAD;
use etalon_model::{BenchmarkFailure, Event, FailureKind, Phase, RunSettings, Workload};
use etalon_runner::{HostRequest, Plan, RunRequest};
use etalon_support::{Failure, IoContext, Result, printable};
use etalon_workspace::{Context, ResolvedBenchmark};
use serde::Serialize;
use strum::VariantArray;

use crate::probes::{FILE, HELLO, Probe};

/// The first iteration pays for cold code, and state shows only in a later one.
const ITERATIONS: u32 = 3;
/// Reading the large probe takes any runtime longer than this.
const LEAST_COMPILATION_NANOSECONDS: f64 = 20_000.0;
const UNKNOWN_FLAG: &str = "--no-such-flag";

#[derive(Serialize)]
pub struct EngineCheck {
    engine: String,
    pub passed: bool,
    /// If the library cannot run the simplest guest, only that rule is here.
    rules: Vec<RuleResult>,
}

#[derive(Serialize)]
struct RuleResult {
    rule: &'static str,
    fault: Option<String>,
}

/// Checks each engine of the request.
pub fn check_engines(context: &Context, mut request: RunRequest) -> Result<Vec<EngineCheck>> {
    let folder = context.scratch()?;
    request.benchmarks.resolved = write_probes(folder.path())?;
    request.host = HostRequest::UNPINNED;
    let mut plan = Plan::resolve(context, request)?;
    plan.benchmarks[Probe::Input as usize].builds[0].stdin = Some(folder.path().join(FILE.0));
    let _host_guard = context.lock_host()?;
    let check = |engine: &Engine| {
        let label = engine.identity.label.clone();
        if engine.library().is_none() {
            return Err(Failure::input(format!(
                "{label} has no library to check; name an engine that has"
            )));
        }
        let checker = Checker {
            context,
            plan: &plan,
            engine,
        };
        let results = checker.faults()?.into_iter();
        let rules: Vec<_> = results
            .map(|(rule, fault)| RuleResult { rule, fault })
            .collect();
        Ok(EngineCheck {
            engine: label,
            passed: rules.iter().all(|result| result.fault.is_none()),
            rules,
        })
    };
    plan.engines.iter().map(check).collect()
}

fn write_probes(folder: &Path) -> Result<Vec<ResolvedBenchmark>> {
    let (name, text) = FILE;
    fs::write(folder.join(name), text).writing(folder)?;
    let write = |probe: &Probe| {
        let path = folder.join(format!("{probe:?}.wasm"));
        let bytes = wat::parse_str(probe.text()).map_err(Failure::input)?;
        fs::write(&path, bytes).writing(&path)?;
        Ok(ResolvedBenchmark::Module(path))
    };
    Probe::VARIANTS.iter().map(write).collect()
}

impl EngineCheck {
    pub fn text(&self) -> String {
        let state = if self.passed {
            "keeps every rule"
        } else {
            "breaks a rule of etalon_engine.h"
        };
        let mut text = format!("{} {state}\n", self.engine);
        for RuleResult { rule, fault } in &self.rules {
            text += &match fault {
                Some(fault) => format!("  FAILED {rule}: {}\n", fault.replace('\n', "\n  ")),
                None => format!("  ok     {rule}\n"),
            };
        }
        printable(&text)
    }
}

struct Checker<'a> {
    context: &'a Context,
    /// Its benchmarks are the probes, in order.
    plan: &'a Plan,
    engine: &'a Engine,
}

fn failure(outcome: &Outcome) -> Option<&BenchmarkFailure> {
    outcome.failures.first()
}

fn unless(holds: bool, fault: impl ToString) -> Option<String> {
    (!holds).then(|| fault.to_string())
}

impl Checker<'_> {
    /// Each rule's name, and how it is broken.
    fn faults(&self) -> Result<Vec<(&'static str, Option<String>)>> {
        let hello = self.run(Probe::Hello)?;
        let trap = self.run(Probe::Trap)?;
        let is_inert = failure(&trap).is_none() && hello.printed.iter().all(Vec::is_empty);
        let fatal = match failure(&hello) {
            Some(failure) if failure.kind == FailureKind::Markers => {
                Some(("timers", failure.message.clone()))
            }
            Some(failure) => Some(("guest", failure.message.clone())),
            None if is_inert => Some((
                "guest",
                "a guest neither printed nor trapped, so it cannot have run; call its `_start`"
                    .into(),
            )),
            None => None,
        };
        if let Some((rule, fault)) = fatal {
            return Ok(vec![(rule, Some(fault))]);
        }
        let work = self.run(Probe::WorkInside)?;
        let [stdout, stderr] = hello
            .printed
            .each_ref()
            .map(|bytes| String::from_utf8_lossy(bytes));
        let output = unless(
            [&stdout, &stderr] == HELLO,
            format!(
                "a guest printed {HELLO:?} on its two streams, but their files hold {:?}; empty them at each instantiation, and flush them",
                [&stdout, &stderr]
            ),
        );
        Ok(vec![
            ("guest", None),
            ("timers", self.timers()?),
            ("compilation-timer", self.compilation_timer(&work)?),
            ("instantiation-timer", self.instantiation_timer(&work)?),
            ("execution-timer", self.execution_timer(&work)?),
            ("trap", reported(&trap, "a trap")),
            ("exit-code", self.exit_code()?),
            ("output", output),
            ("input", self.input()?),
            ("working-directory", self.working_directory()?),
            ("environment", self.environment()?),
            ("fresh-instance", self.fresh_instance()?),
            ("flags", self.flags()?),
        ])
    }

    fn run(&self, probe: Probe) -> Result<Outcome> {
        let scratch = self.context.scratch()?;
        let runner = RoundRunner {
            settings: RunSettings {
                start_at: Phase::Compilation,
                iterations_per_process: Some(ITERATIONS),
                // State could hide behind a new compilation.
                recompile: matches!(probe, Probe::Large | Probe::WorkInside),
                ..RunSettings::single_round(Workload::Small)
            },
            scratch: scratch.path(),
            interrupt: &self.context.interrupt,
        };
        runner.round(&self.plan.benchmarks[probe as usize], &[self.engine])
    }

    /// The nanoseconds of the quickest iteration, or why there was none.
    fn time(&self, outcome: &Outcome, phase: Phase) -> Result<f64, String> {
        let times = outcome.counts(self.engine, phase, &Event::NANOSECONDS);
        let least = times.and_then(|times| times.into_iter().reduce(f64::min));
        least.ok_or_else(|| {
            failure(outcome).map_or("a probe gave no time".into(), |failure| {
                failure.message.clone()
            })
        })
    }

    /// Gives the fault unless the two times are as they should be.
    fn compare(
        times: [Result<f64, String>; 2],
        holds: impl Fn(f64, f64) -> bool,
        fault: impl Fn(String, String) -> String,
    ) -> Option<String> {
        let milliseconds = |time: f64| format!("{:.3} ms", time / 1e6);
        match times {
            [Ok(a), Ok(b)] => unless(holds(a, b), fault(milliseconds(a), milliseconds(b))),
            [Err(cause), _] | [_, Err(cause)] => Some(cause),
        }
    }

    fn timers(&self) -> Result<Option<String>> {
        let outcome = self.run(Probe::Unmarked)?;
        Ok(unless(
            failure(&outcome).is_some(),
            "the execution timer ran for a guest that calls no marker; leave it to `bench.start` and `bench.end`",
        ))
    }

    fn compilation_timer(&self, small: &Outcome) -> Result<Option<String>> {
        let large = self.run(Probe::Large)?;
        Ok(Self::compare(
            [&large, small].map(|outcome| self.time(outcome, Phase::Compilation)),
            |large, small| large > 2.0 * small + LEAST_COMPILATION_NANOSECONDS,
            |large, small| {
                format!(
                    "a large module took {large} and a tiny one {small}; compile between the timer's calls, and reuse no earlier result"
                )
            },
        ))
    }

    fn instantiation_timer(&self, work: &Outcome) -> Result<Option<String>> {
        let starting = self.run(Probe::WorkAtStart)?;
        Ok(Self::compare(
            [
                self.time(&starting, Phase::Instantiation),
                self.time(work, Phase::Execution),
            ],
            |starting, work| starting > work / 10.0,
            |starting, work| {
                format!(
                    "it saw {starting} of a start function that works for {work}; make the instance and run that between the timer's calls"
                )
            },
        ))
    }

    fn execution_timer(&self, inside: &Outcome) -> Result<Option<String>> {
        let outside = self.run(Probe::WorkOutside)?;
        Ok(Self::compare(
            [inside, &outside].map(|outcome| self.time(outcome, Phase::Execution)),
            |inside, outside| inside > 100.0 * outside,
            |inside, outside| {
                format!(
                    "it saw {inside} with work between the markers, and {outside} with the work around them; call it from the markers, at once"
                )
            },
        ))
    }

    fn exit_code(&self) -> Result<Option<String>> {
        let zero = self.run(Probe::ExitZero)?;
        let refused = failure(&zero).map(|failure| {
            format!(
                "an exit with status 0 is a success, but gave {}",
                failure.message
            )
        });
        Ok(reported(&self.run(Probe::Exit)?, "an exit with status 3").or(refused))
    }

    /// Gives the fault unless the probe's standard output is `wanted`.
    fn prints(
        &self,
        probe: Probe,
        wanted: &str,
        fault: impl Fn(&str) -> String,
    ) -> Result<Option<String>> {
        let outcome = self.run(probe)?;
        let printed = String::from_utf8_lossy(&outcome.printed[0]);
        let message = failure(&outcome).map(|failure| failure.message.clone());
        Ok(message.or_else(|| unless(printed == wanted, fault(&printed))))
    }

    fn input(&self) -> Result<Option<String>> {
        self.prints(Probe::Input, FILE.1, |printed| {
            format!("a guest that prints its standard input printed {printed:?}; open `stdin_path` for each instance")
        })
    }

    fn flags(&self) -> Result<Option<String>> {
        let mut engine = self.engine.clone();
        let given = engine.identity.flags.unwrap_or_default();
        engine.identity.flags = Some(format!("{given} {UNKNOWN_FLAG}").trim().into());
        let outcome = Checker {
            engine: &engine,
            ..*self
        }
        .run(Probe::Hello)?;
        Ok(unless(
            failure(&outcome).is_some(),
            format!(
                "it took {UNKNOWN_FLAG}, so a misspelt flag would go unnoticed; fail `wasm_bench_create` on a flag that you do not know"
            ),
        ))
    }

    fn working_directory(&self) -> Result<Option<String>> {
        self.prints(Probe::File, FILE.1, |printed| {
            format!("a guest that prints a file of its folder printed {printed:?}; preopen `working_dir` as `.`")
        })
    }

    fn environment(&self) -> Result<Option<String>> {
        let wanted = format!("{SMALL_WORKLOAD}=1\0");
        // The values may be secrets of the host's.
        self.prints(Probe::Variables, &wanted, |printed| {
            let pairs = printed.split_terminator('\0');
            let names: Vec<_> = pairs.filter_map(|pair| pair.split('=').next()).collect();
            format!("a guest saw the variables {names:?}; pass on {SMALL_WORKLOAD} alone")
        })
    }

    fn fresh_instance(&self) -> Result<Option<String>> {
        let outcome = self.run(Probe::Fresh)?;
        Ok(failure(&outcome).map(|failure| {
            format!(
                "a guest found its global or its memory used; make a new instance each time\n  {}",
                failure.message
            )
        }))
    }
}

/// Gives the fault unless `wasm_bench_execute` failed in an orderly way.
fn reported(outcome: &Outcome, what: &str) -> Option<String> {
    match failure(outcome) {
        Some(failure) if failure.kind == FailureKind::Error => None,
        Some(failure) => Some(format!(
            "{what} must make `wasm_bench_execute` return non-zero, but gave {}",
            failure.message
        )),
        None => Some(format!(
            "{what} was swallowed; return non-zero from `wasm_bench_execute`"
        )),
    }
}
