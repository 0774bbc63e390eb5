use etalon_builder::{BuildOptions, Selection, Shard};
use etalon_runner::{Executor, RunRequest};
use serde::{Deserialize, Serialize};

/// What to verify. It is serialised for the shards on a cluster.
#[derive(Clone, Serialize, Deserialize)]
pub struct VerifyRequest {
    pub selection: Selection,
    /// Whether to assemble the base image again too.
    pub image: bool,
    /// Whether to build again under other conditions.
    pub vary: bool,
    /// Keeps only what an edit since this git revision could have changed.
    pub changed_since: Option<String>,
    /// The user's part of the whole.
    pub shard: Option<Shard>,
    /// A cluster node's part of the user's shard.
    pub node_shard: Option<Shard>,
    /// How to measure each drifted target against its pinned bytes, if at all. Its engines are those
    /// that modules run on, and its benchmarks are not read.
    pub measure: Option<RunRequest>,
    pub build: BuildOptions,
    pub executor: Executor,
    pub resume: bool,
}
