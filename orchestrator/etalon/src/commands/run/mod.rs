use std::path::Path;
use std::process::ExitCode;

use etalon_build::Checksums;
use etalon_measure::{Headway, Machine, Supervisor};
use etalon_model::{
    BenchmarkFailure, FailureKind, Fault, Finding, METHOD, Record, RunHeader, SCHEMA, Warning,
};
use etalon_workspace::run_file::{Reader, Writer};
use indicatif::ProgressBar;

use super::doctor;
use crate::prepare::{Prepared, prepare};
use crate::presenting::RawStream;
use crate::{Context, Failure};

mod args;
mod sampling;
mod saving;

pub(crate) use args::Args;
pub(super) use sampling::parse_seconds;

pub(crate) fn run(context: &Context, mut args: Args) -> Result<ExitCode, Failure> {
    let machine = Machine::this()?;
    let path = saving::locate(context, args.save.as_deref(), args.resume)?;
    args.report.check(std::slice::from_ref(&path))?;
    let threshold = args.report.threshold.unwrap_or_default();
    let asked = args
        .sampling
        .settings(args.host.cpus(&machine)?, threshold)?;
    let (words, sourcing) = (args.lineup.words()?, args.source.sourcing());
    let selected = args.benchmarks(&context.workspace)?;
    let mut prepared = args
        .build
        .with_session(context, args.reach.reach(), |session| {
            prepare(session, (&selected, Checksums::Check), (&words, &sourcing))
        })?;
    args.dress_engines(context, &mut prepared.engines)?;
    args.dress_benchmarks(&mut prepared.benchmarks)?;

    let alone = context.alone()?;
    let scratch = context.workspace.cache()?.scratch()?;
    let supervisor = Supervisor {
        benchmarks: &prepared.benchmarks,
        engines: &prepared.engines,
        settings: &asked,
        scratch: scratch.path(),
        interrupt: &context.interrupt,
        machine: &machine,
        logs: args.keep_logs.then_some(Path::new(".")),
    };
    let (mut abilities, mut settings) = (supervisor.rehearse()?, asked.clone());
    abilities
        .warnings
        .extend(sampling::drop_unavailable(&mut settings, &abilities.events));
    let supervisor = Supervisor {
        settings: &settings,
        ..supervisor
    };
    args.report.check_events(&abilities.events)?;
    let findings = doctor::examine(context, &machine, settings.cpus.as_deref());
    let said = Vec::from_iter(
        findings
            .iter()
            .filter_map(Finding::warning)
            .chain(abilities.warnings.clone()),
    );
    said.iter()
        .for_each(|Warning { message, .. }| context.warn(message));
    args.host.accept(&findings)?;
    context.interrupt.check()?;

    let started_unix_ms = jiff::Timestamp::now().as_millisecond().unsigned_abs();
    let mut header = RunHeader {
        schema: SCHEMA,
        method: METHOD,
        etalon_version: env!("CARGO_PKG_VERSION").into(),
        started_unix_ms,
        seed: args.sampling.seed(),
        host: machine.describe(),
        findings: findings.clone(),
        settings: settings.clone(),
        events: abilities.events,
        engines: prepared
            .engines
            .iter()
            .map(|engine| engine.identity.clone())
            .collect(),
        benchmarks: prepared
            .benchmarks
            .iter()
            .map(|benchmark| benchmark.identity.clone())
            .collect(),
    };
    let (mut writer, opening) = if args.resume {
        header = saving::resumable(&path, &header)?;
        (
            Writer::resume(&path, &header)?,
            vec![Record::Resume {
                started_unix_ms,
                findings,
            }],
        )
    } else {
        (
            saving::begin(context, &path, &header)?,
            abilities
                .warnings
                .into_iter()
                .map(Record::Warning)
                .chain(unbuilt(&prepared))
                .collect(),
        )
    };
    opening
        .iter()
        .try_for_each(|record| writer.append(record))?;
    let mut raw = args.report.raw_stream()?;
    if let Some(raw) = &mut raw {
        // The rounds that a resumed run already has.
        raw.rows.file(&path)?;
    }
    let measured = measure(context, &supervisor, &header, &path, (writer, raw.as_mut()));
    // An interrupted stream is closed too, so that it can be read.
    measured.and(raw.map_or(Ok(()), RawStream::finish))?;
    drop(alone);
    args.report.present(context, &[path], &said)
}

fn unbuilt(prepared: &Prepared) -> impl Iterator<Item = Record> {
    let natives = prepared.engines.iter().filter(|engine| engine.is_native());
    let natively = natives.flat_map(|engine| {
        prepared
            .native_failures
            .iter()
            .map(move |own| (own, Some(engine)))
    });
    let all = prepared
        .failures
        .iter()
        .map(|own| (own, None))
        .chain(natively);
    all.map(|((name, failure), engine)| {
        Record::Failure(BenchmarkFailure {
            benchmark: name.clone(),
            engine: engine.map(|engine| engine.identity.label.clone()),
            kind: FailureKind::Build,
            message: failure.to_string(),
        })
    })
}

fn measure(
    context: &Context,
    supervisor: &Supervisor,
    header: &RunHeader,
    path: &Path,
    (mut writer, mut raw): (Writer, Option<&mut RawStream>),
) -> Result<(), Failure> {
    context
        .progress
        .say(format_args!("measuring into {}", path.display()));
    // It is drawn between rounds only, so that it disturbs none.
    let bar = context
        .progress
        .add(ProgressBar::new(1000), "{elapsed:>4} [{bar:30}] {wide_msg}");
    let on_headway = |Headway {
                          benchmark,
                          fraction,
                      }: Headway| {
        bar.set_position((fraction * 1000.0) as u64);
        bar.set_message(benchmark.replace(char::is_control, " "));
    };
    let earlier = Reader::open(path)?.1;
    let measured = supervisor.measure(
        header,
        earlier,
        &mut |record| {
            writer.append(record)?;
            raw.as_mut()
                .map_or(Ok(()), |raw| raw.rows.record(header, record))
        },
        &on_headway,
    );
    bar.finish_and_clear();
    match measured {
        Ok(()) => writer.append(&Record::End { interrupted: false }),
        Err(failure) if failure.fault == Fault::Interrupted => {
            writer.append(&Record::End { interrupted: true })?;
            let message = format!(
                "interrupted; `etalon report {}` reads the finished rounds, and --resume adds to them",
                path.display()
            );
            Err(Failure::new(Fault::Interrupted, message))
        }
        Err(failure) => Err(failure),
    }
}
