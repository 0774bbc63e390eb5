//! What is measured: files on disk, each with the digest that it must still have.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use etalon_model::{BenchmarkIdentity, BuildIdentity, Digest, EngineIdentity, VariantIdentity};

use crate::stamp::Stamp;
use crate::{CommandLine, ExpectedOutput};

/// An engine, paired by its identity with one build of each benchmark.
#[derive(Clone)]
pub struct Engine {
    pub identity: EngineIdentity,
    pub kind: EngineKind,
    /// Its file as it was when it was last hashed.
    checked: Cell<Option<Stamp>>,
}

#[derive(Clone)]
pub enum EngineKind {
    Library(PathBuf),
    Command(CommandLine),
    Native,
}

impl Engine {
    pub fn new(identity: EngineIdentity, kind: EngineKind) -> Self {
        Self {
            identity,
            kind,
            checked: Cell::new(None),
        }
    }

    pub fn is_native(&self) -> bool {
        matches!(self.kind, EngineKind::Native)
    }

    pub fn is_command(&self) -> bool {
        matches!(self.kind, EngineKind::Command(_))
    }

    pub fn library(&self) -> Option<&Path> {
        match &self.kind {
            EngineKind::Library(path) => Some(path),
            _ => None,
        }
    }

    /// The library or the command's program, which the identity's digest is of.
    pub fn file(&self) -> Option<&Path> {
        match &self.kind {
            EngineKind::Library(path) => Some(path),
            EngineKind::Command(command) => Some(&command.program),
            EngineKind::Native => None,
        }
    }

    /// Whether that file still has its digest. Hashing takes longer than a short trial, so it is
    /// left out while the kernel says that the file has not been touched.
    pub(crate) fn is_intact(&self, library: &Path) -> bool {
        let Ok(file) = library.metadata() else {
            return false;
        };
        let stamp = Stamp::of(&file);
        if self.checked.get() == Some(stamp) {
            return true;
        }
        // File times are coarse, so a second change could carry the time of a recent one.
        let is_old = UNIX_EPOCH
            .elapsed()
            .is_ok_and(|now| now > stamp.changed + Duration::from_secs(2));
        let is_intact = Digest::of_file(library).is_ok_and(|found| found == self.identity.sha256);
        self.checked.set((is_intact && is_old).then_some(stamp));
        is_intact
    }
}

#[derive(Clone)]
pub struct Benchmark {
    pub name: String,
    /// Its only build, or one for each variant that built. It is never empty.
    pub builds: Vec<Build>,
    /// What every build must print.
    pub expected: ExpectedOutput,
}

#[derive(Clone)]
pub struct Build {
    pub variant: Option<String>,
    pub identity: BuildIdentity,
    /// The module as it was built or given.
    pub module: PathBuf,
    /// Its size in the binary format.
    pub bytes: u64,
    /// What engines are given in its place, if it cannot run as it is.
    pub rewritten: Option<PathBuf>,
    /// Whether the markers are its own, which an ordinary program's are not.
    pub has_markers: bool,
    /// Whether it still imports the markers in a run of whole processes.
    pub keeps_markers: bool,
    /// The same benchmark as a program for the host, if that was built.
    pub program: Option<(PathBuf, Digest)>,
    /// Its guest runs in a copy of this folder.
    pub working_dir: PathBuf,
    pub stdin: Option<PathBuf>,
}

impl Build {
    pub fn new(identity: BuildIdentity, module: PathBuf, working_dir: PathBuf) -> Self {
        Self {
            variant: None,
            identity,
            module,
            bytes: 0,
            rewritten: None,
            has_markers: true,
            keeps_markers: false,
            program: None,
            working_dir,
            stdin: None,
        }
    }

    /// Whether neither markers nor an export to invoke narrow what is measured.
    pub fn times_all_of_start(&self) -> bool {
        !self.has_markers && self.identity.invocation.invoke.is_none()
    }

    /// The module that engines are given.
    pub fn runnable(&self) -> (&Path, Digest) {
        let rewritten = self
            .rewritten
            .as_deref()
            .zip(self.identity.rewritten_sha256);
        rewritten.unwrap_or((&self.module, self.identity.sha256))
    }

    /// Puts another module in the place of its own, and keeps its folder.
    pub fn replace_module(&mut self, module: PathBuf, sha256: Digest) {
        self.module = module;
        self.identity.sha256 = sha256;
        self.rewritten = None;
        self.identity.rewritten_sha256 = None;
    }
}

impl Benchmark {
    /// Its only build, or the first of its variants.
    pub fn build(&self) -> &Build {
        &self.builds[0]
    }

    /// The position of the build that this engine is paired with.
    pub(crate) fn position_for(&self, engine: &Engine) -> Option<usize> {
        let mut variants = self.builds.iter().map(|build| build.variant.as_deref());
        variants.position(|variant| variant == engine.identity.variant_name())
    }

    pub fn identity(&self) -> BenchmarkIdentity {
        let variant = |build: &Build| {
            Some(VariantIdentity {
                name: build.variant.clone()?,
                bytes: build.bytes,
                build: build.identity.clone(),
            })
        };
        BenchmarkIdentity {
            name: self.name.clone(),
            build: self.build().identity.clone(),
            variants: self.builds.iter().filter_map(variant).collect(),
        }
    }

    /// The engines to measure, as [`BenchmarkIdentity::groups`] has them.
    pub fn groups<'e>(&self, engines: &'e [Engine]) -> Vec<Vec<&'e Engine>> {
        let identities: Vec<_> = engines
            .iter()
            .map(|engine| engine.identity.clone())
            .collect();
        let groups = self.identity().groups(&identities).into_iter();
        groups
            .map(|group| group.into_iter().map(|index| &engines[index]).collect())
            .collect()
    }

    /// Whether it was built from a recipe, rather than given by its path.
    pub fn has_recipe(&self) -> bool {
        !self.build().identity.files.is_empty()
    }
}
