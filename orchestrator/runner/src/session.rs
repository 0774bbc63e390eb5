//! The host, held for measuring a plan.

use std::path::Path;

use etalon_measure::{Machine, Supervisor};
use etalon_model::run_file::{Reader, Writer};
use etalon_model::{Event, Finding, Record, RunHeader, RunSettings, Warning};
use etalon_support::{Failure, HostGuard, Progress, Result};
use etalon_workspace::Context;
use itertools::{Itertools, chain};
use tempfile::TempDir;

use crate::{Plan, saving, slurm};

pub struct RunSession<'a> {
    context: &'a Context,
    plan: &'a Plan,
    machine: Machine,
    /// Its settings are the plan's, less the events that cannot be counted here.
    pub header: RunHeader,
    /// Warnings about events that this host cannot count, and outputs with nothing to compare.
    warnings: Vec<Warning>,
    scratch: TempDir,
    _host_guard: HostGuard,
}

impl<'a> RunSession<'a> {
    /// Waits for the host, checks it, and starts each engine once.
    pub fn open(context: &'a Context, plan: &'a Plan) -> Result<Self> {
        let machine = Machine::this()?;
        let host_guard = context.lock_host()?;
        let mut session = Self {
            context,
            plan,
            header: plan.header(machine.describe()),
            machine,
            warnings: Vec::new(),
            scratch: context.scratch()?,
            _host_guard: host_guard,
        };
        let mut capabilities = session.supervisor().check_engines()?;
        let header = &mut session.header;
        let asked_event = header.settings.deciding();
        match drop_unavailable_events(&mut header.settings, &capabilities.events) {
            Some(dropped) => capabilities.warnings.push(dropped),
            // Counters that nobody asked for are a matter for `etalon doctor`.
            None => capabilities
                .warnings
                .retain(|warning| warning.kind != Warning::EVENT_UNAVAILABLE),
        }
        if plan.request.is_check && header.settings.deciding() != asked_event {
            return Err(Failure::environment(format!(
                "this host or engine cannot count {asked_event}, which was to decide; see `etalon doctor`, \
                 or give --measure callgrind, which counts instructions on any host"
            )));
        }
        header.findings = check_host(context, &session.machine, header.settings.cpus.as_deref());
        header.events = capabilities.events;
        for (engine, tier) in header.engines.iter_mut().zip(capabilities.tiers) {
            engine.tier = tier;
        }
        if header.part_of.is_some() {
            header.host.name = slurm::node_name().or(header.host.name.take());
        }
        session.warnings = capabilities.warnings;
        Ok(session)
    }

    /// Opens a session only to check the host and the engines, and gives its header.
    pub fn checked_header(context: &'a Context, plan: &'a Plan) -> Result<RunHeader> {
        let session = Self::open(context, plan)?;
        session.announce()?;
        Ok(session.header)
    }

    /// Warns of what is amiss with the host and the run, and gives those warnings.
    pub(crate) fn announce(&self) -> Result<Vec<Warning>> {
        let about_host = Finding::summary(&self.header.findings);
        let warnings: Vec<_> = chain!(about_host, self.warnings.clone()).collect();
        for warning in &warnings {
            self.context.warn(&warning.message);
        }
        self.plan.request.host.accept(&self.header.findings)?;
        self.context.interrupt.check().map(|()| warnings)
    }

    /// Starts a new run file, with the warnings and the builds that failed.
    pub fn create_run_file(&self, path: &Path) -> Result<Writer> {
        let mut writer = saving::create(self.context, path, &self.header)?;
        let warnings = self.warnings.iter().cloned().map(Record::Warning);
        for record in warnings.chain(self.plan.failure_records()) {
            writer.append(&record)?;
        }
        Ok(writer)
    }

    /// Reopens a run file to add rounds to it, and takes over its header.
    pub(crate) fn resume_run_file(&mut self, path: &Path) -> Result<Writer> {
        let mut saved = saving::resumable(path, &self.header, self.plan.request.seed)?;
        let mut writer = Writer::resume(path, &saved)?;
        writer.append(&Record::Resume {
            started_unix_ms: self.header.started_unix_ms,
            findings: self.header.findings.clone(),
        })?;
        // Each resumption has a budget of its own.
        saved.settings.time_limit_seconds = self.header.settings.time_limit_seconds;
        saved.settings.timeout_seconds = self.header.settings.timeout_seconds;
        self.header = saved;
        Ok(writer)
    }

    /// Goes on from the rounds that the run file has, and hands each new record to `keep`.
    pub fn measure(&self, path: &Path, keep: &mut dyn FnMut(&Record) -> Result<()>) -> Result<()> {
        self.context
            .note(format_args!("measuring into {}", path.display()));
        let (_, earlier) = Reader::open(path)?;
        let on_progress = |progress: Progress| self.context.emit(progress);
        let measured = self
            .supervisor()
            .measure(&self.header, earlier, keep, &on_progress);
        self.context.emit(Progress::Idle);
        measured
    }

    fn supervisor(&self) -> Supervisor<'_> {
        Supervisor {
            benchmarks: &self.plan.benchmarks,
            engines: &self.plan.engines,
            settings: &self.header.settings,
            scratch: self.scratch.path(),
            interrupt: &self.context.interrupt,
            machine: &self.machine,
            logs: self.plan.request.keep_logs.then_some(Path::new(".")),
        }
    }
}

/// What could make timings noisy on these CPUs, and whether Docker answers.
pub fn check_host(context: &Context, machine: &Machine, cpus: Option<&[usize]>) -> Vec<Finding> {
    let mut findings = machine.check(cpus);
    findings.push(etalon_builder::docker_finding(&context.interrupt));
    findings
}

/// Takes the events that cannot be counted out of the settings, and gives a warning if there were any.
pub(crate) fn drop_unavailable_events(
    settings: &mut RunSettings,
    available: &[Event],
) -> Option<Warning> {
    let missing = settings
        .measures
        .extract_if(.., |event| !available.contains(event));
    let names = missing.map(|event| event.to_string()).join(", ");
    let message = format!(
        "this run cannot count {}, so it goes by {}; --measure callgrind counts instructions on any host",
        names,
        settings.deciding()
    );
    (!names.is_empty()).then(|| Warning::new(Warning::EVENT_UNAVAILABLE, message))
}
