//! The host, held for measuring, with every engine tried and the run's header written.

use std::path::Path;

use etalon_measure::{Benchmark, Engine, Headway, Machine, Supervisor, fit_schedule};
use etalon_model::{
    Event, Fault, Finding, Host, METHOD, Record, RunHeader, RunSettings, SCHEMA, Warning, one_line,
};
use etalon_workspace::HostGuard;
use etalon_workspace::run_file::{Reader, Writer};
use indicatif::ProgressBar;
use tempfile::TempDir;

use crate::host::{HostOptions, examine};
use crate::{Context, Failure, sampling, saving};

pub(crate) struct Sitting<'a> {
    context: &'a Context,
    machine: &'a Machine,
    benchmarks: &'a [Benchmark],
    engines: &'a [Engine],
    /// Its settings are those that were asked for, less what cannot be counted here.
    pub(crate) header: RunHeader,
    /// What cannot be counted or checked.
    pub(crate) warnings: Vec<Warning>,
    /// The event that was to decide, which the header has replaced if it cannot be counted.
    asked_event: Event,
    pub(crate) scratch: TempDir,
    /// Where to keep what each guest last printed.
    pub(crate) logs: Option<&'a Path>,
    _alone: HostGuard,
}

/// Of a run that begins now, with no findings or events yet.
pub(crate) fn header(
    (benchmarks, engines): (&[Benchmark], &[Engine]),
    host: Host,
    settings: RunSettings,
    seed: Option<u64>,
) -> RunHeader {
    RunHeader {
        schema: SCHEMA,
        method: METHOD,
        etalon_version: env!("CARGO_PKG_VERSION").into(),
        started_unix_ms: jiff::Timestamp::now().as_millisecond().unsigned_abs(),
        // It fits in 53 bits, which every JSON reader keeps whole.
        seed: seed.unwrap_or_else(|| fastrand::u64(..1 << 53)),
        host,
        findings: Vec::new(),
        settings,
        events: Vec::new(),
        engines: engines.iter().map(|own| own.identity.clone()).collect(),
        benchmarks: benchmarks.iter().map(|own| own.identity.clone()).collect(),
        part_of: None,
    }
}

impl<'a> Sitting<'a> {
    pub(crate) fn open(
        (context, machine): (&'a Context, &'a Machine),
        (benchmarks, engines): (&'a [Benchmark], &'a [Engine]),
        mut settings: RunSettings,
        seed: Option<u64>,
    ) -> Result<Self, Failure> {
        fit_schedule(&mut settings, engines);
        let (alone, scratch) = (context.alone()?, context.workspace.cache()?.scratch()?);
        let supervisor = Supervisor {
            benchmarks,
            engines,
            settings: &settings,
            scratch: scratch.path(),
            interrupt: &context.interrupt,
            machine,
            logs: None,
        };
        let mut abilities = supervisor.rehearse()?;
        let asked_event = settings.deciding();
        match sampling::drop_unavailable(&mut settings, &abilities.events) {
            Some(dropped) => abilities.warnings.push(dropped),
            // Counters that nobody asked for are a matter for `etalon doctor`.
            None => abilities
                .warnings
                .retain(|own| own.kind != "event-unavailable"),
        }
        let header = RunHeader {
            findings: examine(context, machine, settings.cpus.as_deref()),
            events: abilities.events,
            ..header((benchmarks, engines), machine.describe(), settings, seed)
        };
        Ok(Self {
            context,
            machine,
            benchmarks,
            engines,
            header,
            warnings: abilities.warnings,
            asked_event,
            scratch,
            logs: None,
            _alone: alone,
        })
    }

    /// A check must not go by another event than the one that it was given.
    pub(crate) fn require_deciding_event(&self) -> Result<(), Failure> {
        if self.header.settings.deciding() == self.asked_event {
            return Ok(());
        }
        Err(Failure::environment(format!(
            "this host or engine cannot count {}, which was to decide; see `etalon doctor`, \
             or give --measure callgrind, which counts instructions on any host",
            self.asked_event
        )))
    }

    /// Says what is amiss with the host and the run, and gives all that it said.
    pub(crate) fn announce(&self, host: &HostOptions) -> Result<Vec<Warning>, Failure> {
        let mut said = Vec::from_iter(Finding::summary(&self.header.findings));
        said.extend(self.warnings.clone());
        for Warning { message, .. } in &said {
            self.context.warn(message);
        }
        host.accept(&self.header.findings)?;
        self.context.interrupt.check().map(|()| said)
    }

    /// Starts a new run file, with the warnings and these records.
    pub(crate) fn begin(
        &self,
        path: &Path,
        more: impl IntoIterator<Item = Record>,
    ) -> Result<Writer, Failure> {
        let mut writer = saving::begin(self.context, path, &self.header)?;
        let mut records = self
            .warnings
            .iter()
            .cloned()
            .map(Record::Warning)
            .chain(more);
        records.try_for_each(|record| writer.append(&record))?;
        Ok(writer)
    }

    /// Goes on from the rounds that the run file has, and hands each new record to `keep`.
    pub(crate) fn measure(
        &self,
        path: &Path,
        keep: &mut dyn FnMut(&Record) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let progress = &self.context.progress;
        progress.say(format_args!("measuring into {}", path.display()));
        // It is drawn between rounds only, so that it disturbs none.
        let bar = progress.add(ProgressBar::new(1000), "{elapsed:>4} [{bar:30}] {wide_msg}");
        let on_headway = |headway: Headway| {
            bar.set_position((headway.fraction * 1000.0) as u64);
            bar.set_message(one_line(headway.benchmark));
        };
        let supervisor = Supervisor {
            benchmarks: self.benchmarks,
            engines: self.engines,
            settings: &self.header.settings,
            scratch: self.scratch.path(),
            interrupt: &self.context.interrupt,
            machine: self.machine,
            logs: self.logs,
        };
        let measured = supervisor.measure(&self.header, Reader::open(path)?.1, keep, &on_headway);
        bar.finish_and_clear();
        measured
    }
}

/// Ends a run file as its measuring ended. `next` tells an interrupted user what to do.
pub(crate) fn close(
    mut writer: Writer,
    measured: Result<(), Failure>,
    next: &str,
) -> Result<(), Failure> {
    match measured {
        Ok(()) => writer.append(&Record::End { interrupted: false }),
        Err(failure) if failure.fault == Fault::Interrupted => {
            writer.append(&Record::End { interrupted: true })?;
            Err(Failure::new(
                Fault::Interrupted,
                format!("interrupted; {next}"),
            ))
        }
        Err(failure) => Err(failure),
    }
}
