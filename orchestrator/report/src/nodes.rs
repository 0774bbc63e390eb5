//! The machines of a run on a cluster.

use etalon_model::Host;
use serde::Serialize;

use crate::observations::Observations;

#[derive(Debug, Serialize)]
pub(crate) struct Node {
    #[serde(flatten)]
    host: Host,
    benchmarks: Vec<String>,
}

impl Node {
    pub(crate) const HEADING: [&str; 3] = ["NODE", "PROCESSOR", "BENCHMARKS"];

    /// The nodes of all runs, in order of name.
    pub(crate) fn list(all: &Observations) -> Vec<Self> {
        let mut nodes = Vec::<Self>::new();
        for (&row, host) in all.runs.iter().flat_map(|run| &run.nodes) {
            let benchmark = all.benchmarks[row].clone();
            match nodes.iter_mut().find(|node| node.host == *host) {
                Some(node) => node.benchmarks.push(benchmark),
                None => nodes.push(Node {
                    host: host.clone(),
                    benchmarks: vec![benchmark],
                }),
            }
        }
        nodes.sort_by(|a, b| a.host.name.cmp(&b.host.name));
        nodes
    }

    pub(crate) fn are_alike(nodes: &[Self]) -> bool {
        nodes.iter().all(|node| node.host.is_like(&nodes[0].host))
    }

    pub(crate) fn line(&self) -> [String; 3] {
        let host = self.host.clone();
        [
            host.name.unwrap_or_default(),
            host.processor.unwrap_or(host.arch),
            self.benchmarks.join(", "),
        ]
    }
}
