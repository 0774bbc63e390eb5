//! What a worker is started with: settings, files, and how it is profiled.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use etalon_model::{Digest, Phase, RunSettings};
use etalon_profile::{Access, Objects, StackCounts};
use etalon_support::Interrupt;

use crate::folder::GuestFolders;
use crate::{Build, Engine};

#[derive(Clone, Copy)]
pub(crate) struct WorkerConfig<'a> {
    pub(crate) settings: &'a RunSettings,
    pub(crate) interrupt: &'a Interrupt,
    pub(crate) scratch: &'a Path,
    /// Without these, a worker runs in `scratch`.
    pub(crate) folders: Option<&'a GuestFolders>,
    /// The benchmark's name.
    pub(crate) benchmark: &'a str,
    pub(crate) build: Option<&'a Build>,
    /// The build's module, or one with which the engine is only being tried.
    pub(crate) module: Option<(&'a Path, Digest)>,
    pub(crate) probing: Option<&'a Probing<'a>>,
}

impl<'a> WorkerConfig<'a> {
    /// A configuration with no benchmark, for trying engines.
    pub(crate) fn empty(
        settings: &'a RunSettings,
        interrupt: &'a Interrupt,
        scratch: &'a Path,
    ) -> Self {
        Self {
            settings,
            interrupt,
            scratch,
            folders: None,
            benchmark: "",
            build: None,
            module: None,
            probing: None,
        }
    }

    /// What native code runs in the module's place.
    pub(crate) fn program(&self) -> Option<(&'a Path, Digest)> {
        let (path, sha256) = self.build?.program.as_ref()?;
        Some((path, *sha256))
    }

    /// A compilation that is not measured may use every CPU, and so ends sooner.
    pub(crate) fn pins_late(&self) -> bool {
        matches!(
            self.settings.start_at,
            Phase::Instantiation | Phase::Execution
        )
    }
}

/// Has our Wasmtime adapter name the code that it generates. Any engine may take it up.
pub(crate) const PERF_MAP_FLAG: &str = "--profile=perfmap";

/// What takes a profile.
#[derive(Clone, Debug)]
pub enum ProfileMethod {
    Sampling {
        period: Duration,
        access: Access,
    },
    Callgrind,
    /// The words of a command that runs the worker, and keeps its own results.
    Tool(Vec<String>),
}

impl ProfileMethod {
    pub(crate) fn tool(&self) -> Option<&[String]> {
        match self {
            Self::Tool(words) => Some(words),
            _ => None,
        }
    }
}

/// What the probes of one benchmark's rounds share.
pub(crate) struct Probing<'a> {
    pub(crate) method: &'a ProfileMethod,
    pub(crate) objects: &'a Objects,
    /// The labels of the engines that take [`PERF_MAP_FLAG`].
    pub(crate) mappers: &'a [String],
    /// Each engine's counts, one for each round.
    pub(crate) stack_counts: RefCell<BTreeMap<String, Vec<StackCounts>>>,
}

impl Probing<'_> {
    pub(crate) fn is_mapper(&self, engine: &Engine) -> bool {
        self.mappers.contains(&engine.identity.label)
    }

    pub(crate) fn flags(&self, engine: &Engine) -> Option<String> {
        let flags = engine.identity.flags.clone();
        if self.is_mapper(engine) {
            Some(flags.map_or(PERF_MAP_FLAG.into(), |flags| {
                format!("{flags} {PERF_MAP_FLAG}")
            }))
        } else {
            flags
        }
    }
}
