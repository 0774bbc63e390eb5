//! Which bytes a run measured: each benchmark's builds, and how each was started.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{Digest, EngineIdentity, NATIVE};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BenchmarkIdentity {
    /// Distinct within a run.
    pub name: String,
    /// Its only build, or the first of its variants.
    #[serde(flatten)]
    pub build: BuildIdentity,
    /// A variant that did not build is missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<VariantIdentity>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VariantIdentity {
    pub name: String,
    /// The module's size, before any rewriting.
    pub bytes: u64,
    #[serde(flatten)]
    pub build: BuildIdentity,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BuildIdentity {
    /// The module's digest, as it was built or given.
    pub sha256: Digest,
    /// The known files of its working directory.
    pub files: BTreeMap<String, Digest>,
    /// The digest of what the engines were given, if that was another module.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rewritten_sha256: Option<Digest>,
    #[serde(default, skip_serializing_if = "Invocation::is_empty")]
    pub invocation: Invocation<Digest>,
}

/// How a guest is started. `File` is a path in a request, and a digest in a run file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invocation<File> {
    /// The export to call in place of `_start`.
    pub invoke: Option<String>,
    /// The program's arguments, or the export's.
    pub args: Vec<String>,
    pub guest_env: BTreeMap<String, String>,
    pub stdin: Option<File>,
}

impl<File> Default for Invocation<File> {
    fn default() -> Self {
        Self {
            invoke: None,
            args: Vec::new(),
            guest_env: BTreeMap::new(),
            stdin: None,
        }
    }
}

impl<File> Invocation<File> {
    pub fn is_empty(&self) -> bool {
        !self.needs_rewriting() && self.stdin.is_none()
    }

    /// Whether it asks for something that the engine ABI cannot pass.
    pub fn needs_rewriting(&self) -> bool {
        self.invoke.is_some() || !self.args.is_empty() || !self.guest_env.is_empty()
    }
}

impl BuildIdentity {
    pub fn new(sha256: Digest, files: BTreeMap<String, Digest>) -> Self {
        Self {
            sha256,
            files,
            rewritten_sha256: None,
            invocation: Invocation::default(),
        }
    }

    /// What its guest may read. A recipe's other modules are benchmarks of their own.
    fn inputs(&self) -> impl Iterator<Item = (&String, &Digest)> {
        let files = self.files.iter();
        files.filter(|(name, _)| !name.ends_with(".wasm"))
    }
}

impl BenchmarkIdentity {
    pub fn variant(&self, name: &str) -> Option<&VariantIdentity> {
        self.variants.iter().find(|variant| variant.name == name)
    }

    /// The build that this engine is paired with.
    fn build_for(&self, engine: &EngineIdentity) -> Option<&BuildIdentity> {
        match &engine.variant {
            Some(variant) => Some(&self.variant(&variant.name)?.build),
            None => Some(&self.build),
        }
    }

    /// Whether two variants on one engine would run the same bytes on the same inputs.
    pub fn is_identical(&self, baseline: &EngineIdentity, candidate: &EngineIdentity) -> bool {
        let (Some(a), Some(b)) = (self.build_for(baseline), self.build_for(candidate)) else {
            return false;
        };
        let is_same_code = if baseline.name == NATIVE && !baseline.programs.is_empty() {
            let program = baseline.programs.get(&self.name);
            program.is_some() && program == candidate.programs.get(&self.name)
        } else {
            // Texts that differ only in their comments assemble alike.
            a.rewritten_sha256.unwrap_or(a.sha256) == b.rewritten_sha256.unwrap_or(b.sha256)
        };
        is_same_code && a.invocation == b.invocation && a.inputs().eq(b.inputs())
    }

    /// The positions of the engines to measure, in groups that share their rounds. The first of a
    /// group is its baseline.
    ///
    /// Variants are compared within each engine. One that is identical to its baseline is left out,
    /// and so is a baseline with nothing left to compare.
    pub fn groups(&self, engines: &[EngineIdentity]) -> Vec<Vec<usize>> {
        let is_built = |index: &usize| self.build_for(&engines[*index]).is_some();
        if !EngineIdentity::compares_variants(engines) {
            return vec![(0..engines.len()).filter(is_built).collect()];
        }
        let positions = (0..engines.len()).collect_vec();
        let groups =
            positions.chunk_by(|&a, &b| engines[a].engine_label() == engines[b].engine_label());
        groups
            .filter(|group| is_built(&group[0]))
            .map(|group| {
                let differs = |index: &usize| {
                    *index == group[0] || !self.is_identical(&engines[group[0]], &engines[*index])
                };
                let built = group.iter().copied().filter(is_built);
                built.filter(differs).collect_vec()
            })
            .filter(|group| group.len() > 1)
            .collect()
    }
}
