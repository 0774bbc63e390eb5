use std::path::Path;
use std::process::ExitCode;

use etalon_build::Checksums;
use etalon_measure::{Benchmark, Engine, Machine};
use etalon_model::{Event, Record, RunSettings};
use etalon_workspace::IoContext;
use etalon_workspace::run_file::Writer;

use crate::output::Destination;
use crate::parcel::{Parcel, Part};
use crate::prepare::select;
use crate::presenting::{RawStream, check_events};
use crate::sitting::{self, Sitting};
use crate::{Context, Failure, farming, profiling, saving};

mod args;
mod farm;

pub(crate) use args::Args;

type Cases<'a> = (&'a [Benchmark], &'a [Engine]);

pub(crate) fn run(context: &Context, mut args: Args) -> Result<ExitCode, Failure> {
    let machine = Machine::this()?;
    let parcel = args.parcel.as_deref().map(Parcel::read).transpose()?;
    if let Some((parcel, part)) = parcel.as_ref().and_then(|own| Some((own, own.part?))) {
        return shard((context, &machine), &args, parcel, part);
    }
    let is_farmed = args.farm.is_wanted()?;
    if is_farmed && (args.report.raw || args.keep_logs) {
        return Err(Failure::input(
            "--raw and --keep-logs are for this machine; drop them, or --executor slurm",
        ));
    }
    if args.farm.detach && args.report.has_checks() {
        return Err(Failure::input(
            "--fail-on has nothing to judge with --detach; give it with --resume, which collects the results",
        ));
    }
    let path = saving::locate(context, "runs", args.save.as_deref(), args.resume)?;
    args.report.check(std::slice::from_ref(&path))?;
    let asked = args.settings(if is_farmed {
        args.host.intended_cpus()
    } else {
        args.host.cpus(&machine)?
    })?;
    let words = args.staging.lineup.words()?;
    let selected = match parcel {
        Some(_) => Vec::new(),
        None => select(&context.workspace, &args.targets, &args.suites)?,
    };
    let mut prepared = args
        .staging
        .undressed(context, (&selected, Checksums::Check), &words)?;
    args.dress_engines(context, &mut prepared.engines)?;
    args.dress_benchmarks(&mut prepared.benchmarks)?;
    if is_farmed {
        check_events(&args.report.events, &Event::KNOWN)?;
        return farm::run(context, &args, &prepared, asked, path);
    }
    let arrived = context.workspace.cache()?.scratch()?;
    if let Some(parcel) = parcel {
        prepared.benchmarks = parcel.receive(context, arrived.path())?.0;
    }

    let cases = (&prepared.benchmarks[..], &prepared.engines[..]);
    let mut sitting = Sitting::open((context, &machine), cases, asked, args.sampling.seed)?;
    sitting.logs = args.keep_logs.then_some(Path::new("."));
    check_events(&args.report.events, &sitting.header.events)?;
    if args.report.has_checks() {
        sitting.require_deciding_event()?;
    }
    let said = sitting.announce(&args.host)?;
    let writer = match args.resume {
        true => resume(&mut sitting, &path, args.sampling.seed)?,
        false => sitting.begin(&path, prepared.unbuilt())?,
    };
    measure(context, &args, (sitting, cases), writer, &path)?;
    args.report.present(context, &[path], &said)
}

/// On a node. It prints its run file.
fn shard(
    (context, machine): (&Context, &Machine),
    args: &Args,
    parcel: &Parcel,
    part: Part,
) -> Result<ExitCode, Failure> {
    let scratch = context.workspace.cache()?.scratch()?;
    let (benchmarks, engines) = parcel.receive(context, scratch.path())?;
    let (cases, path) = (
        (&benchmarks[..], &engines[..]),
        scratch.path().join("run.jsonl"),
    );
    let mut sitting = Sitting::open(
        (context, machine),
        cases,
        args.settings(args.host.cpus(machine)?)?,
        Some(part.seed),
    )?;
    sitting.header.part_of = Some(part.of);
    sitting.header.host.name = farming::node().or(sitting.header.host.name);
    if args.report.has_checks() {
        sitting.require_deciding_event()?;
    }
    sitting.announce(&args.host)?;
    let writer = sitting.begin(&path, [])?;
    measure(context, args, (sitting, cases), writer, &path)?;
    Destination::default().write(&std::fs::read_to_string(&path).reading(&path)?)?;
    Ok(ExitCode::SUCCESS)
}

/// To the end of the run file. It then lets go of the host.
fn measure(
    context: &Context,
    args: &Args,
    (sitting, cases): (Sitting, Cases),
    mut writer: Writer,
    path: &Path,
) -> Result<(), Failure> {
    let mut raw = args.report.raw_stream()?;
    if let Some(raw) = &mut raw {
        // The rounds that a resumed run already has.
        raw.rows.file(path)?;
    }
    let mut measured = sitting.measure(path, &mut |record| {
        writer.append(record)?;
        (raw.as_mut()).map_or(Ok(()), |raw| raw.rows.record(&sitting.header, record))
    });
    if args.profile && measured.is_ok() {
        let settings = RunSettings {
            processes: None,
            iterations_per_process: None,
            ..sitting.header.settings.clone()
        };
        let mut keep = |record| match record {
            // The measured rounds have told of it.
            Record::Failure(_) => Ok(()),
            record => writer.append(&record),
        };
        measured = profiling::take(
            context,
            &settings,
            profiling::DEFAULT_FREQUENCY,
            cases,
            &mut keep,
        );
    }
    let next = format!(
        "`etalon report {}` reads the finished rounds, and --resume adds to them",
        path.display()
    );
    // An interrupted stream is closed too, so that it can be read.
    sitting::close(writer, measured, &next).and(raw.map_or(Ok(()), RawStream::finish))
}

fn resume(sitting: &mut Sitting, path: &Path, seed: Option<u64>) -> Result<Writer, Failure> {
    let mut saved = saving::resumable(path, &sitting.header, seed)?;
    let mut writer = Writer::resume(path, &saved)?;
    writer.append(&Record::Resume {
        started_unix_ms: sitting.header.started_unix_ms,
        findings: sitting.header.findings.clone(),
    })?;
    // Each sitting has a budget of its own.
    saved.settings.time_limit_seconds = sitting.header.settings.time_limit_seconds;
    saved.settings.timeout_seconds = sitting.header.settings.timeout_seconds;
    sitting.header = saved;
    Ok(writer)
}
