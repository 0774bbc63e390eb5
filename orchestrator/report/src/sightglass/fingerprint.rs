//! What Sightglass's `fingerprint` says of a machine, an engine or a benchmark. Each `id` is a name
//! and the start of a digest.

use std::fs;
use std::path::{Path, PathBuf};

use etalon_model::{Digest, Host};
use etalon_support::json_lines::to_line;
use etalon_support::{IoContext, Result, text};
use serde::Serialize;

use super::Format;
use crate::readable_bytes;
use crate::spreadsheet::{escape_formula, to_csv};

#[derive(Serialize)]
#[serde(untagged)]
pub enum Fingerprint {
    Machine {
        id: String,
        name: String,
        os: String,
        kernel: String,
        arch: String,
        cpu: String,
        memory: String,
    },
    Engine {
        id: String,
        name: Option<String>,
        datetime: Option<String>,
        path: String,
        buildinfo: Option<String>,
    },
    Benchmark {
        id: String,
        name: String,
        path: String,
        hash: Digest,
        size: u64,
    },
}

/// The value of a `KEY=VALUE` line.
fn setting(text: &str, key: &str) -> Option<String> {
    let mut values = text
        .lines()
        .filter_map(|line| line.trim().strip_prefix(key)?.strip_prefix('='));
    Some(values.next()?.trim_matches('"').to_owned())
}

impl Fingerprint {
    pub fn of_machine(host: &Host) -> Self {
        let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
        let os = setting(&release, "PRETTY_NAME").unwrap_or_else(|| "Linux".into());
        Self::Machine {
            id: format!(
                "{}-{}",
                host.arch,
                Digest::of(format!("{os} {}", serde_json::json!(host))).short()
            ),
            name: host.name.clone().unwrap_or_default(),
            os,
            kernel: host.kernel.clone().unwrap_or_default(),
            arch: host.arch.clone(),
            cpu: host.processor.clone().unwrap_or_default(),
            memory: host.memory_bytes.map(readable_bytes).unwrap_or_default(),
        }
    }

    /// Sightglass's build scripts leave a `.build-info` beside the library.
    pub fn of_engine(library: &Path) -> Result<Self> {
        let digest = Digest::of_file(library).reading(library)?;
        let beside = library.with_file_name(".build-info");
        let buildinfo = beside.exists().then(|| text::read(&beside)).transpose()?;
        let field = |key| setting(buildinfo.as_deref()?, key);
        let name = field("NAME");
        Ok(Self::Engine {
            id: format!("{}-{}", name.as_deref().unwrap_or("custom"), digest.short()),
            name,
            datetime: field("_COMMIT_DATETIME"),
            path: library.display().to_string(),
            buildinfo,
        })
    }

    /// The path is cut to begin at `benchmarks/`, so that it is the same in every checkout.
    pub fn of_benchmark(module: &Path, name: String) -> Result<Self> {
        let hash = Digest::of_file(module).reading(module)?;
        let start = module.iter().position(|part| part == "benchmarks");
        let path: PathBuf = module.iter().skip(start.unwrap_or(0)).collect();
        Ok(Self::Benchmark {
            id: format!("{name}-{}", hash.short()),
            name,
            path: path.display().to_string(),
            hash,
            size: module.metadata().reading(module)?.len(),
        })
    }

    pub fn render(mut self, format: Format) -> Result<String> {
        if format == Format::Json {
            return to_line(&self);
        }
        let texts = match &mut self {
            Self::Machine { name, os, cpu, .. } => vec![name, os, cpu],
            Self::Engine {
                id,
                name,
                datetime,
                buildinfo,
                ..
            } => {
                let optional = [name, datetime, buildinfo].into_iter().flatten();
                optional.chain([id]).collect()
            }
            Self::Benchmark { id, name, .. } => vec![id, name],
        };
        for text in texts {
            *text = escape_formula(text).into_owned();
        }
        to_csv([self])
    }
}
