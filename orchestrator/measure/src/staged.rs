//! A benchmark that is ready for rounds: the folders of its builds, and what they must print.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use etalon_model::RunSettings;
use etalon_support::Result;
use itertools::chain;

use crate::agreement::Agreement;
use crate::config::WorkerConfig;
use crate::expected::Expected;
use crate::folder::GuestFolders;
use crate::{Benchmark, Build, Engine};

pub(crate) struct Staged<'a> {
    pub(crate) name: &'a str,
    pub(crate) expected: Expected,
    /// Only a benchmark with no expected output has one, and only where several engines run it.
    pub(crate) agreement: Option<RefCell<Agreement>>,
    benchmark: &'a Benchmark,
    /// One for each build.
    folders: Vec<Rc<GuestFolders>>,
}

impl<'a> Staged<'a> {
    /// Its files' names begin with `stem`. Builds that lie side by side share their folders, with
    /// those of `earlier` benchmarks too.
    pub(crate) fn new(
        benchmark: &'a Benchmark,
        settings: &RunSettings,
        engines: usize,
        stem: &Path,
        earlier: &[Self],
    ) -> Result<Self> {
        let expected = Expected::find(&benchmark.expected, settings.workload);
        let is_compared = engines > 1 && settings.stop_after.runs_guest() && !expected.is_known();
        let mut staged = Self {
            name: &benchmark.name,
            expected,
            agreement: is_compared.then(|| RefCell::new(Agreement::new(stem))),
            benchmark,
            folders: Vec::new(),
        };
        for (index, build) in benchmark.builds.iter().enumerate() {
            let shared = chain!(earlier, [&staged]).find_map(|other| other.folders_like(build));
            let root = stem.with_added_extension(format!("files-{index}"));
            staged.folders.push(match shared {
                Some(folders) => folders,
                None => Rc::new(GuestFolders::new(build, root)?),
            });
        }
        Ok(staged)
    }

    fn folders_like(&self, build: &Build) -> Option<Rc<GuestFolders>> {
        let mut all = self.benchmark.builds.iter().zip(&self.folders);
        let (_, folders) = all.find(|(other, folders)| {
            other.working_dir == build.working_dir
                && other.identity.files == build.identity.files
                && !folders.is_empty()
        })?;
        Some(Rc::clone(folders))
    }

    /// Pairs an engine with its build, if it has one.
    pub(crate) fn case<'c>(
        &'c self,
        engine: &'c Engine,
        config: WorkerConfig<'c>,
        slot: usize,
    ) -> Option<Case<'c>> {
        let index = self.benchmark.position_for(engine)?;
        let build = &self.benchmark.builds[index];
        let config = WorkerConfig {
            benchmark: self.name,
            build: Some(build),
            module: Some(build.runnable()),
            folders: Some(&self.folders[index]),
            ..config
        };
        Some(Case {
            engine,
            build,
            config,
            slot,
        })
    }
}

/// What one worker of a round runs: an engine and a build.
#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) build: &'a Build,
    pub(crate) config: WorkerConfig<'a>,
    /// It tells the worker's files from those of the round's other workers.
    pub(crate) slot: usize,
}

impl Case<'_> {
    /// Why the engine cannot be given this build, if that is plain beforehand.
    pub(crate) fn obstacle(&self) -> Option<&'static str> {
        let Self { engine, build, .. } = self;
        if engine.is_native() && build.identity.invocation.invoke.is_some() {
            Some("a native program has no export to invoke")
        } else if engine.is_native() && build.program.is_none() {
            Some("it has no recipe that builds natively")
        } else if engine.is_command() && build.keeps_markers {
            Some("it is a component that imports the markers, which a command lacks")
        } else {
            None
        }
    }
}
