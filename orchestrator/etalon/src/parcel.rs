//! Benchmarks and engines that travel by digest through a store, to be measured where nothing can
//! be built.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use etalon_measure::{Benchmark, Engine};
use etalon_model::{BenchmarkIdentity, Digest, EngineIdentity, SCHEMA};
use etalon_store::{Blob, Entry, Key, Store};
use etalon_workspace::{IoContext, write_atomically};
use serde::{Deserialize, Serialize};

use crate::prepare::Prepared;
use crate::{Context, Failure};

/// By their paths in the folder that they arrive in.
type Files = BTreeMap<PathBuf, Blob>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Parcel {
    schema: u32,
    store: String,
    benchmarks: Vec<Packed>,
    engines: Vec<(EngineIdentity, Files)>,
    pub(crate) part: Option<Part>,
}

/// What a shard must know of the whole run.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Part {
    /// How many benchmarks.
    pub(crate) of: usize,
    pub(crate) seed: u64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Packed {
    identity: BenchmarkIdentity,
    module: PathBuf,
    program: Option<(PathBuf, Digest)>,
    stdout_sha256: [Option<Digest>; 2],
    files: Files,
}

impl Parcel {
    pub(crate) fn send(
        context: &Context,
        address: String,
        prepared: &Prepared,
    ) -> Result<Self, Failure> {
        let store = Store::open(&address, &context.interrupt)?;
        let push = |files| push(context, &store, files);
        let benchmark = |own: &Benchmark| {
            let named = |folder: &str, path: &Path| {
                Path::new(folder).join(path.file_name().unwrap_or_default())
            };
            let module = named("module", &own.module);
            let program = own
                .program
                .as_ref()
                .map(|(path, sha256)| (named("module", path), *sha256));
            let mut files = working_files(own, &context.workspace.settings.cache_dir)?;
            files.insert(module.clone(), own.module.clone());
            files.extend(
                program
                    .iter()
                    .zip(&own.program)
                    .map(|(there, here)| (there.0.clone(), here.0.clone())),
            );
            // The first folder that has a name wins.
            let beside = own
                .expected_in
                .iter()
                .rev()
                .flat_map(|folder| fs::read_dir(folder).into_iter().flatten().flatten());
            let expected = beside
                .map(|entry| entry.path())
                .filter(|path| path.extension().is_some_and(|end| end == "expected"));
            files.extend(expected.map(|path| (named("expected", &path), path)));
            Ok(Packed {
                identity: own.identity.clone(),
                module,
                program,
                stdout_sha256: [own.stdout_sha256, own.small_stdout_sha256],
                files: push(files)?,
            })
        };
        let engine = |own: &Engine| {
            let library = own
                .library
                .iter()
                .map(|path| ("libengine.so".into(), path.clone()));
            Ok((own.identity.clone(), push(library.collect())?))
        };
        Ok(Self {
            schema: SCHEMA,
            benchmarks: prepared
                .benchmarks
                .iter()
                .map(benchmark)
                .collect::<Result<_, Failure>>()?,
            engines: prepared
                .engines
                .iter()
                .map(engine)
                .collect::<Result<_, Failure>>()?,
            store: address,
            part: None,
        })
    }

    /// One benchmark, with all the engines.
    pub(crate) fn part(&self, index: usize, part: Part) -> Self {
        Self {
            schema: SCHEMA,
            store: self.store.clone(),
            benchmarks: self.benchmarks[index..=index].to_vec(),
            engines: self.engines.clone(),
            part: Some(Part {
                seed: part.seed.wrapping_add(index as u64),
                ..part
            }),
        }
    }

    pub(crate) fn write(&self, path: &Path) -> Result<(), Failure> {
        write_atomically(path, serde_json::to_vec(self).map_err(Failure::input)?)
    }

    pub(crate) fn read(path: &Path) -> Result<Self, Failure> {
        let parcel = serde_json::from_slice::<Self>(&fs::read(path).reading(path)?).ok();
        (parcel.filter(|own| own.schema == SCHEMA)).ok_or_else(|| {
            Failure::input(format!(
                "{} is no parcel of this release; begin the run anew",
                path.display()
            ))
        })
    }

    /// Each file is checked against its digest as it arrives in `folder`.
    pub(crate) fn receive(
        &self,
        context: &Context,
        folder: &Path,
    ) -> Result<(Vec<Benchmark>, Vec<Engine>), Failure> {
        let (store, mut numbers) = (Store::open(&self.store, &context.interrupt)?, 0_u32..);
        let mut fetch = |files: &Files| {
            let own = folder.join(numbers.next().unwrap_or_default().to_string());
            fs::create_dir_all(own.join("work")).writing(&own)?;
            for (name, blob) in files {
                let path = own.join(name);
                fs::create_dir_all(path.parent().unwrap_or(&own)).writing(&own)?;
                store.fetch_blob(blob, &path)?;
            }
            Ok::<_, Failure>(own)
        };
        let (mut benchmarks, mut engines) = (Vec::new(), Vec::new());
        for packed in &self.benchmarks {
            let own = fetch(&packed.files)?;
            benchmarks.push(Benchmark {
                identity: packed.identity.clone(),
                module: own.join(&packed.module),
                program: packed
                    .program
                    .as_ref()
                    .map(|(path, sha256)| (own.join(path), *sha256)),
                working_dir: own.join("work"),
                expected_in: vec![own.join("expected")],
                stdout_sha256: packed.stdout_sha256[0],
                small_stdout_sha256: packed.stdout_sha256[1],
            });
        }
        for (identity, files) in &self.engines {
            let own = fetch(files)?;
            engines.push(Engine::new(
                identity.clone(),
                files.keys().next().map(|name| own.join(name)),
            ));
        }
        Ok((benchmarks, engines))
    }
}

/// Where each is to arrive, and where it is.
fn working_files(
    benchmark: &Benchmark,
    scratch: &Path,
) -> Result<BTreeMap<PathBuf, PathBuf>, Failure> {
    let names = benchmark.list_files(scratch)?.files;
    Ok(names
        .iter()
        .map(|name| {
            (
                Path::new("work").join(name),
                benchmark.working_dir.join(name),
            )
        })
        .collect())
}

/// Under a key of their digests, so that the same files are sent once.
fn push(
    context: &Context,
    store: &Store,
    files: BTreeMap<PathBuf, PathBuf>,
) -> Result<Files, Failure> {
    let (mut listed, mut distinct) = (Files::new(), BTreeMap::new());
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
    if !blobs.is_empty() {
        store.push(
            &key,
            &Entry {
                statement,
                signatures: Vec::new(),
                blobs,
            },
            &paths,
            false,
        )?;
    }
    Ok(listed)
}
