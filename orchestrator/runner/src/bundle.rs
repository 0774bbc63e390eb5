//! Benchmarks and engines that travel by digest through a store, to be measured where nothing can
//! be built.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use etalon_measure::{Benchmark, CommandLine, Engine};
use etalon_model::{BenchmarkIdentity, COMMAND_PREFIX, Digest, EngineIdentity, SCHEMA};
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
    identity: BenchmarkIdentity,
    module: PathBuf,
    program: Option<(PathBuf, Digest)>,
    stdout_sha256: Option<Digest>,
    small_stdout_sha256: Option<Digest>,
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
                .library
                .iter()
                .map(|path| ("libengine.so".into(), path.clone()));
            let files = push(context, &store, library.collect())?;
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

    /// Fetches its files into `folder`, each checked against its digest, and adds to the two lists.
    pub(crate) fn receive(
        &self,
        context: &Context,
        folder: &Path,
        benchmarks: &mut Vec<Benchmark>,
        engines: &mut Vec<Engine>,
    ) -> Result<()> {
        let store = Store::open(&self.store, &context.interrupt)?;
        let fetch = |files: &Files, root: &Path| {
            fs::create_dir_all(root.join("work")).writing(root)?;
            files
                .iter()
                .try_for_each(|(name, blob)| store.fetch_blob(blob, &root.join(name)))
        };
        for (index, bundled) in self.benchmarks.iter().enumerate() {
            let root = folder.join(format!("benchmark-{index}"));
            fetch(&bundled.files, &root)?;
            benchmarks.push(Benchmark {
                identity: bundled.identity.clone(),
                module: root.join(&bundled.module),
                program: bundled
                    .program
                    .as_ref()
                    .map(|(path, sha256)| (root.join(path), *sha256)),
                working_dir: root.join("work"),
                expected_in: vec![root.join("expected")],
                stdout_sha256: bundled.stdout_sha256,
                small_stdout_sha256: bundled.small_stdout_sha256,
            });
        }
        for (index, (identity, files)) in self.engines.iter().enumerate() {
            let root = folder.join(format!("engine-{index}"));
            fetch(files, &root)?;
            let library = files.keys().next().map(|name| root.join(name));
            // A command's program does not travel. The node has its own, which is held to the digest.
            engines.push(
                if library.is_none() && identity.name.starts_with(COMMAND_PREFIX) {
                    Engine::of_command(identity.clone(), CommandLine::of_engine(&identity.name)?)
                } else {
                    Engine::new(identity.clone(), library)
                },
            );
        }
        Ok(())
    }
}

fn send_benchmark(
    context: &Context,
    store: &Store,
    benchmark: &Benchmark,
) -> Result<BundledBenchmark> {
    // The keys are where each file is to arrive, and the values where it is.
    let mut files = BTreeMap::new();
    let listing = benchmark.list_files(&context.workspace.settings.cache_dir)?;
    for name in listing.files {
        let path = benchmark.working_dir.join(&name);
        files.insert(Path::new("work").join(name), path);
    }
    let mut add = |folder: &str, path: &Path| {
        let name = Path::new(folder).join(path.file_name().unwrap_or_default());
        files.insert(name.clone(), path.to_owned());
        name
    };
    let module = add("module", &benchmark.module);
    let program = benchmark
        .program
        .as_ref()
        .map(|(path, sha256)| (add("module", path), *sha256));
    // The first folder that has a name wins.
    for folder in benchmark.expected_in.iter().rev() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.path().extension() == Some("expected".as_ref()) {
                add("expected", &entry.path());
            }
        }
    }
    Ok(BundledBenchmark {
        identity: benchmark.identity.clone(),
        module,
        program,
        stdout_sha256: benchmark.stdout_sha256,
        small_stdout_sha256: benchmark.small_stdout_sha256,
        files: push(context, store, files)?,
    })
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
