//! Takes profiles, for each command that shows them.

use std::path::Path;
use std::time::Duration;

use etalon_measure::{Benchmark, Engine, ProfileMethod, Profiler};
use etalon_model::{Record, RunSettings};
use etalon_support::Result;
use etalon_workspace::Context;

use crate::{Plan, RunSession, close_run_file};

/// Samples a second. It is a prime, so that no loop keeps in step with it.
pub const DEFAULT_FREQUENCY: u32 = 1999;

pub struct ProfileRequest {
    pub frequency: u32,
    /// Part of the name of a function whose code is kept even if it is never sampled.
    pub function: Option<String>,
}

impl Default for ProfileRequest {
    fn default() -> Self {
        Self {
            frequency: DEFAULT_FREQUENCY,
            function: None,
        }
    }
}

/// Profiles a plan into a new run file.
pub fn profile(
    context: &Context,
    plan: &Plan,
    request: &ProfileRequest,
    path: &Path,
) -> Result<()> {
    let session = RunSession::open(context, plan)?;
    plan.request.host.accept(&session.header.findings)?;
    let mut writer = session.create_run_file(path)?;
    context.note(format_args!("profiling into {}", path.display()));
    let Plan {
        settings,
        benchmarks,
        engines,
        ..
    } = plan;
    let mut keep = |record| writer.append(&record);
    let taken = take_profiles(context, settings, request, benchmarks, engines, &mut keep);
    let next = format!(
        "`etalon profile --from {}` shows the finished profiles",
        path.display()
    );
    close_run_file(writer, taken, &next)
}

/// Profiles the last phase of the settings. The caller holds the host.
pub fn take_profiles(
    context: &Context,
    settings: &RunSettings,
    request: &ProfileRequest,
    benchmarks: &[Benchmark],
    engines: &[Engine],
    keep: &mut dyn FnMut(Record) -> Result<()>,
) -> Result<()> {
    let (method, caveat) =
        ProfileMethod::choose(settings, Duration::from_secs(1) / request.frequency);
    caveat.map_or(Ok(()), |caveat| keep(Record::Warning(caveat)))?;
    let scratch = context.scratch()?;
    let mut profiler = Profiler::new(settings, method, scratch.path(), &context.interrupt);
    profiler.function = request.function.as_deref();
    for benchmark in benchmarks {
        for group in benchmark.groups(engines) {
            context.note(format_args!(
                "profiling the {} of {}",
                settings.stop_after, benchmark.name
            ));
            let profiled = profiler.profile(benchmark, group)?;
            profiled.records().try_for_each(&mut *keep)?;
        }
    }
    Ok(())
}

/// Runs each worker under the user's command, and gives what failed. It runs one at a time, since
/// the tool writes files of its own.
pub fn profile_with_tool(context: &Context, plan: &Plan, words: &[String]) -> Result<Vec<String>> {
    let session = RunSession::open(context, plan)?;
    plan.request.host.accept(&session.header.findings)?;
    let scratch = context.scratch()?;
    let counts = [
        ("{benchmark}", plan.benchmarks.len()),
        ("{engine}", plan.engines.len()),
    ];
    for (mark, count) in counts {
        if count > 1 && !words.iter().any(|word| word.contains(mark)) {
            context.warn(format_args!(
                "the command runs {count} times; put {mark} in it to keep its files apart"
            ));
        }
    }
    // The command may be a shell's, and may put these names in a file's name.
    let safe =
        |name: &str| name.replace(|c: char| !c.is_alphanumeric() && !"._@+".contains(c), "-");
    let unbuilt = plan.failures.iter();
    let mut errors: Vec<_> = unbuilt
        .map(|build| format!("{}: {}", build.benchmark, build.failure))
        .collect();
    for benchmark in &plan.benchmarks {
        for engine in benchmark.groups(&plan.engines).concat() {
            let name = &benchmark.name;
            let label = &engine.identity.label;
            let fill = |word: &String| {
                word.replace("{benchmark}", &safe(name))
                    .replace("{engine}", &safe(label))
            };
            let method = ProfileMethod::Tool(words.iter().map(fill).collect());
            context.note(format_args!("running {name} on {label} under {}", words[0]));
            let profiler =
                Profiler::new(&plan.settings, method, scratch.path(), &context.interrupt);
            let profiled = profiler.profile(benchmark, vec![engine])?;
            for line in profiled.tool_output.lines() {
                context.note(line);
            }
            for warning in &profiled.warnings {
                context.warn(&warning.message);
            }
            errors.extend(profiled.failures.iter().map(ToString::to_string));
        }
    }
    Ok(errors)
}
