//! The first line of a run file: what was measured, where and how.

use std::collections::BTreeMap;

use etalon_stats::{RUN_RISK, Stopping, Threshold};
use etalon_support::{Failure, Result, did_you_mean};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{
    BenchmarkIdentity, Digest, Event, Finding, Host, Lineage, Phase, Resumptions, RiskPlan,
};

/// The version of the way of measuring. It changes when numbers stop being comparable.
pub const METHOD: u32 = 1;

/// The latest version of run files. It added variants, references, whole processes, and guests with
/// arguments or input.
pub const RUN_SCHEMA: u32 = 2;

/// The name of the engine that stands for native code.
pub const NATIVE: &str = "native";

/// What the name of an engine begins with, if the rest is a command line.
pub const COMMAND_PREFIX: &str = "cmd:";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunHeader {
    pub schema: u32,
    pub method: u32,
    pub etalon_version: String,
    pub started_unix_ms: u64,
    pub seed: u64,
    pub host: Host,
    pub findings: Vec<Finding>,
    pub settings: RunSettings,
    /// Every event that the run may record.
    pub events: Vec<Event>,
    /// Each engine, once for each variant. The first is the baseline.
    pub engines: Vec<EngineIdentity>,
    pub benchmarks: Vec<BenchmarkIdentity>,
    /// For a shard: how many benchmarks the whole run has, among which its risk is shared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part_of: Option<usize>,
    /// The command line that began the run, without its secrets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

impl RunHeader {
    pub fn risk_plan(&self) -> RiskPlan {
        RiskPlan {
            total: RUN_RISK,
            deciding: self.settings.deciding(),
            events: self.events.len(),
            phases: self.settings.phases().count(),
            stopping: match self.settings.processes {
                Some(_) => Stopping::Fixed,
                None => Stopping::Adaptive,
            },
            resumptions: Resumptions::default(),
        }
    }

    pub fn reference(&self) -> Option<&EngineIdentity> {
        self.engines.iter().find(|engine| engine.is_reference)
    }

    fn has_variants(&self) -> bool {
        self.engines.iter().any(|engine| engine.variant.is_some())
    }

    /// Refuses a run whose numbers would be taken for those of the pinned benchmarks.
    pub fn check_no_variants(&self) -> Result<()> {
        if self.has_variants() {
            return Err(Failure::input(
                "it is a run of variants, which would be mixed with the benchmarks' own results; give a run without --variant",
            ));
        }
        Ok(())
    }

    pub fn benchmark_index(&self, name: &str) -> Option<usize> {
        self.benchmarks.iter().position(|known| known.name == name)
    }

    /// How many pairings of a benchmark with a candidate the run holds, at most. A lone engine counts as one.
    pub fn pairings(&self) -> usize {
        self.part_of.unwrap_or(self.benchmarks.len()) * self.engines.len().saturating_sub(1).max(1)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunSettings {
    /// Rounds per benchmark; `None` samples until the verdicts are known.
    pub processes: Option<u32>,
    /// `None` lets each benchmark's first round choose.
    pub iterations_per_process: Option<u32>,
    /// Per benchmark.
    pub time_limit_seconds: Option<f64>,
    /// Per phase.
    pub timeout_seconds: f64,
    pub threshold_percent: Threshold,
    /// Earlier phases are run, but not measured.
    #[serde(default)]
    pub start_at: Phase,
    pub stop_after: Phase,
    #[serde(default)]
    pub schedule: Schedule,
    /// Whether every iteration compiles again, rather than only the first.
    #[serde(default)]
    pub recompile: bool,
    /// The events that were asked for.
    #[serde(default)]
    pub measures: Vec<Event>,
    pub workload: Workload,
    /// Where workers are pinned; `None` leaves them to the scheduler.
    pub cpus: Option<Vec<usize>>,
}

/// The settings of `etalon run` with no options, but for its time limit and its pinning.
impl Default for RunSettings {
    fn default() -> Self {
        Self {
            processes: None,
            iterations_per_process: None,
            time_limit_seconds: None,
            timeout_seconds: 120.0,
            threshold_percent: Threshold::default(),
            start_at: Phase::Compilation,
            stop_after: Phase::Execution,
            schedule: Schedule::Interleaved,
            recompile: false,
            measures: Vec::new(),
            workload: Workload::Default,
            cpus: None,
        }
    }
}

impl RunSettings {
    /// The same settings, for this phase alone.
    pub fn only(&self, phase: Phase) -> Self {
        Self {
            start_at: phase,
            stop_after: phase,
            ..self.clone()
        }
    }

    /// Settings for a round that is taken to see what a benchmark does, and not for a verdict.
    pub fn single_round(workload: Workload) -> Self {
        Self {
            processes: Some(1),
            iterations_per_process: Some(1),
            start_at: Phase::Execution,
            schedule: Schedule::LockStep,
            workload,
            ..Self::default()
        }
    }

    pub fn phases(&self) -> impl Iterator<Item = Phase> {
        Phase::ALL
            .into_iter()
            .filter(|phase| (self.start_at..=self.stop_after).contains(phase))
    }

    /// The event whose verdicts end the sampling.
    pub fn deciding(&self) -> Event {
        self.measures
            .first()
            .cloned()
            .unwrap_or(match self.schedule {
                Schedule::Duet => Event::CPU_NANOSECONDS,
                _ => Event::NANOSECONDS,
            })
    }

    pub fn uses_callgrind(&self) -> bool {
        self.measures.contains(&Event::CALLGRIND_INSTRUCTIONS)
    }

    /// Whether a run with these settings can record the event, on a host that counts it.
    pub fn allows(&self, event: &Event) -> bool {
        if *event == Event::CODE_BYTES {
            return self.start_at == Phase::Compilation;
        }
        if self.uses_callgrind() {
            return *event == Event::CALLGRIND_INSTRUCTIONS;
        }
        // Where workers share a core, these are mostly the others' doing.
        let is_shared = [Event::CYCLES, Event::CONTEXT_SWITCHES].contains(event);
        match self.schedule {
            Schedule::Interleaved => !is_shared,
            Schedule::Duet => !is_shared && *event != Event::NANOSECONDS,
            Schedule::LockStep | Schedule::Sequential => true,
        }
    }

    /// Whether sampling goes on until this phase has a verdict.
    pub fn waits_for(&self, phase: Phase) -> bool {
        phase == Phase::Compilation || phase == self.stop_after
    }
}

/// How the workers of a round share the machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Schedule {
    /// They take single iterations in turn.
    #[default]
    LockStep,
    /// They take each long iteration at once on one core, and an iteration's time is the time for
    /// which it held the core or waited. Where that cannot serve, they take it in turn.
    Interleaved,
    /// They take each iteration at once on one core, so only CPU time means anything.
    Duet,
    /// Each runs from start to end alone.
    Sequential,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Workload {
    Default,
    Small,
}

/// One of the things that a run compares: an engine, paired with one build of each benchmark.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EngineIdentity {
    /// What results call it; distinct within a run.
    pub label: String,
    pub name: String,
    pub rev: Option<String>,
    pub flags: Option<String>,
    pub sha256: Digest,
    /// Unknown for a library that was given by its path.
    #[serde(default)]
    pub lineage: Option<Lineage>,
    /// The compiler or interpreter that ran, if its library names it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tier: Option<String>,
    /// Native code has no library, but a program for each benchmark; `sha256` is of this list.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub programs: BTreeMap<String, Digest>,
    /// Without a variant, it runs each benchmark's only build.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<PairedVariant>,
    /// Whether it ran only so that the others can be tracked as ratios to it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_reference: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PairedVariant {
    pub name: String,
    /// The label that the engine would have in a run without variants.
    pub engine: String,
}

impl EngineIdentity {
    /// An engine of which only its name and its digest are known yet.
    pub fn new(name: &str, sha256: Digest) -> Self {
        Self {
            label: name.to_owned(),
            name: name.to_owned(),
            rev: None,
            flags: None,
            sha256,
            lineage: None,
            tier: None,
            programs: BTreeMap::new(),
            variant: None,
            is_reference: false,
        }
    }

    /// The label of the engine alone, which its variants share.
    pub fn engine_label(&self) -> &str {
        self.variant
            .as_ref()
            .map_or(&self.label, |variant| &variant.engine)
    }

    pub fn variant_name(&self) -> Option<&str> {
        self.variant.as_ref().map(|variant| variant.name.as_str())
    }

    /// Whether a run of these compares variants within each engine, rather than the engines.
    pub fn compares_variants(engines: &[Self]) -> bool {
        !engines.iter().map(Self::variant_name).all_equal()
    }
}

/// The position of the engine that `--baseline` gives by its label, or else by its name.
pub fn find_baseline<'a>(
    wanted: &str,
    labels: &[&String],
    mut names: impl Iterator<Item = &'a String>,
) -> Result<usize> {
    let by_label = labels.iter().position(|label| *label == wanted);
    by_label
        .or_else(|| names.position(|name| name == wanted))
        .ok_or_else(|| {
            let next = did_you_mean(wanted, labels).unwrap_or(format!("choose among {labels:?}"));
            Failure::input(format!(
                "--baseline {wanted}: there is no such engine or variant; {next}"
            ))
        })
}

impl RunHeader {
    /// A digest of a benchmark's files and invocation, the workload, the method and whether it ran in a duet. Notes and the
    /// history hold it, so its text must stay as it is.
    pub fn benchmark_digest(&self, benchmark: &BenchmarkIdentity) -> Digest {
        let build = &benchmark.build;
        let mut text = format!(
            "method {} small {} duet {}\n{}\n",
            self.method,
            self.settings.workload == Workload::Small,
            self.settings.schedule == Schedule::Duet,
            build.sha256
        );
        text.extend(
            build
                .files
                .iter()
                .map(|(name, sha256)| format!("{sha256}  {name}\n")),
        );
        if !build.invocation.is_empty() {
            text += &serde_json::json!(build.invocation).to_string();
        }
        Digest::of(text)
    }
}
