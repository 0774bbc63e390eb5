//! Benchmarks and engines that travel by digest through a store, to be measured where nothing can
//! be built.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use etalon_measure::{Benchmark, Build, CommandLine, Engine, EngineKind, ExpectedOutput};
use etalon_model::{BuildIdentity, Digest, EngineIdentity, NATIVE, SCHEMA};
use etalon_store::{Blob, Entry, Key, Store};
use etalon_support::{IoContext, Result};
use etalon_workspace::Context;
use serde::{Deserialize, Serialize};

/// Files by their paths in the folder that they arrive in.
type Files = BTreeMap<PathBuf, Blob>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Bundle {
    store: String,
    benchmarks: Vec<BundledBenchmark>,
    engines: Vec<(EngineIdentity, Files)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct BundledBenchmark {
    name: String,
    builds: Vec<BundledBuild>,
    expected_stem: OsString,
    stdout_sha256: Option<Digest>,
    small_stdout_sha256: Option<Digest>,
    expected: Files,
}

/// Its module travels as it was built, and is rewritten where it arrives.
#[derive(Clone, Serialize, Deserialize)]
struct BundledBuild {
    variant: Option<String>,
    identity: BuildIdentity,
    module: PathBuf,
    program: Option<(PathBuf, Digest)>,
    stdin: Option<PathBuf>,
    files: Files,
}

impl Bundle {
    /// Pushes the files to the store at `address`.
    pub fn send(
        context: &Context,
        address: String,
        benchmarks: &[Benchmark],
        engines: &[Engine],
    ) -> Result<Self> {
        let store = Store::open(&address, &context.interrupt)?;
        let send_engine = |engine: &Engine| {
            let library = engine
                .library()
                .map(|path| ("libengine.so".into(), path.to_owned()));
            let files = push(context, &store, library.into_iter().collect())?;
            Ok((engine.identity.clone(), files))
        };
        let benchmarks = benchmarks
            .iter()
            .map(|benchmark| send_benchmark(context, &store, benchmark));
        Ok(Self {
            benchmarks: benchmarks.collect::<Result<_>>()?,
            engines: engines.iter().map(send_engine).collect::<Result<_>>()?,
            store: address,
        })
    }

    /// A bundle of one of the benchmarks, and all the engines.
    pub(crate) fn only(&self, index: usize) -> Self {
        Self {
            store: self.store.clone(),
            benchmarks: vec![self.benchmarks[index].clone()],
            engines: self.engines.clone(),
        }
    }

    /// Fetches their files into `folder`, each checked against its digest.
    pub(crate) fn receive_benchmarks(
        &self,
        context: &Context,
        folder: &Path,
    ) -> Result<Vec<Benchmark>> {
        let store = Store::open(&self.store, &context.interrupt)?;
        let mut benchmarks = Vec::new();
        for (index, bundled) in self.benchmarks.iter().enumerate() {
            let root = folder.join(format!("benchmark-{index}"));
            let expected = root.join("expected");
            fetch(&store, &bundled.expected, &expected)?;
            let builds = bundled.builds.iter().enumerate();
            let builds =
                builds.map(|(index, build)| build.receive(&store, &root.join(index.to_string())));
            benchmarks.push(Benchmark {
                name: bundled.name.clone(),
                builds: builds.collect::<Result<_>>()?,
                expected: ExpectedOutput {
                    folders: vec![expected],
                    stem: bundled.expected_stem.clone(),
                    stdout_sha256: bundled.stdout_sha256,
                    small_stdout_sha256: bundled.small_stdout_sha256,
                },
            });
        }
        Ok(benchmarks)
    }

    pub(crate) fn receive_engines(&self, context: &Context, folder: &Path) -> Result<Vec<Engine>> {
        let store = Store::open(&self.store, &context.interrupt)?;
        let mut engines = Vec::new();
        for (identity, files) in &self.engines {
            // An engine's variants share one file, as they would on the machine that sent it.
            let position = self
                .engines
                .iter()
                .position(|(other, _)| other.engine_label() == identity.engine_label());
            let root = folder.join(format!("engine-{}", position.unwrap_or_default()));
            if !root.exists() {
                fetch(&store, files, &root)?;
            }
            let kind = match files.keys().next() {
                Some(name) => EngineKind::Library(root.join(name)),
                None if identity.name == NATIVE => EngineKind::Native,
                // A command's program does not travel. The node has its own, which is held to the digest.
                None => EngineKind::Command(CommandLine::of_engine(&identity.name)?),
            };
            engines.push(Engine::new(identity.clone(), kind));
        }
        Ok(engines)
    }
}

fn send_benchmark(
    context: &Context,
    store: &Store,
    benchmark: &Benchmark,
) -> Result<BundledBenchmark> {
    let expected = &benchmark.expected;
    let mut files = BTreeMap::new();
    // The first folder that has a name wins.
    for folder in expected.folders.iter().rev() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.path().extension() == Some("expected".as_ref()) {
                files.insert(entry.file_name().into(), entry.path());
            }
        }
    }
    let builds = benchmark
        .builds
        .iter()
        .map(|build| BundledBuild::send(context, store, build));
    Ok(BundledBenchmark {
        name: benchmark.name.clone(),
        builds: builds.collect::<Result<_>>()?,
        expected_stem: expected.stem.clone(),
        stdout_sha256: expected.stdout_sha256,
        small_stdout_sha256: expected.small_stdout_sha256,
        expected: push(context, store, files)?,
    })
}

impl BundledBuild {
    fn send(context: &Context, store: &Store, build: &Build) -> Result<Self> {
        // The keys are where each file is to arrive, and the values where it is.
        let mut files = BTreeMap::new();
        for name in build
            .list_files(&context.workspace.settings.cache_dir)?
            .files
        {
            let path = build.working_dir.join(&name);
            files.insert(Path::new("work").join(name), path);
        }
        let mut add = |folder: &str, path: &Path| {
            let name = Path::new(folder).join(path.file_name().unwrap_or_default());
            files.insert(name.clone(), path.to_owned());
            name
        };
        Ok(Self {
            variant: build.variant.clone(),
            identity: build.identity.clone(),
            module: add("module", &build.module),
            program: build
                .program
                .as_ref()
                .map(|(path, sha256)| (add("module", path), *sha256)),
            stdin: build.stdin.as_ref().map(|path| add("stdin", path)),
            files: push(context, store, files)?,
        })
    }

    fn receive(&self, store: &Store, root: &Path) -> Result<Build> {
        let working_dir = root.join("work");
        fs::create_dir_all(&working_dir).writing(root)?;
        fetch(store, &self.files, root)?;
        let identity = BuildIdentity {
            rewritten_sha256: None,
            ..self.identity.clone()
        };
        Ok(Build {
            variant: self.variant.clone(),
            program: self
                .program
                .as_ref()
                .map(|(path, sha256)| (root.join(path), *sha256)),
            stdin: self.stdin.as_ref().map(|path| root.join(path)),
            ..Build::new(identity, root.join(&self.module), working_dir)
        })
    }
}

fn fetch(store: &Store, files: &Files, root: &Path) -> Result<()> {
    let mut files = files.iter();
    files.try_for_each(|(name, blob)| store.fetch_blob(blob, &root.join(name)))
}

/// Pushes files under a key of their digests, so that the same files are sent once.
fn push(context: &Context, store: &Store, files: BTreeMap<PathBuf, PathBuf>) -> Result<Files> {
    let mut listed = Files::new();
    let mut distinct = BTreeMap::new();
    for (name, path) in files {
        let blob = Blob {
            sha256: Digest::of_file(&path).reading(&path)?,
            bytes: path.metadata().reading(&path)?.len(),
        };
        listed.insert(name, blob);
        distinct.insert(blob.sha256, (blob, path));
    }
    let (blobs, paths): (Vec<_>, Vec<_>) = distinct.into_values().unzip();
    let statement = serde_json::json!({"schema": SCHEMA, "files": blobs}).to_string();
    let key = Key {
        platform: context.workspace.settings.platform.to_string(),
        kind: "parcel".into(),
        name: "files".into(),
        id: Digest::of(&statement).to_string(),
    };
    let entry = Entry {
        statement,
        signatures: Vec::new(),
        blobs,
    };
    if !paths.is_empty() {
        store.push(&key, &entry, &paths, false)?;
    }
    Ok(listed)
}
