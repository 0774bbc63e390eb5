//! The machines of a run on a cluster.

use etalon_model::{Host, Warning};
use serde::Serialize;

use crate::document::Report;
use crate::observations::Observations;

#[derive(Debug, Serialize)]
pub(crate) struct Node {
    #[serde(flatten)]
    host: Host,
    benchmarks: Vec<String>,
}

impl Node {
    pub(crate) const HEADING: [&str; 3] = ["NODE", "PROCESSOR", "BENCHMARKS"];

    pub(crate) fn line(&self) -> [String; 3] {
        let Host {
            name,
            processor,
            arch,
            ..
        } = self.host.clone();
        [
            name.unwrap_or_default(),
            processor.unwrap_or(arch),
            self.benchmarks.join(", "),
        ]
    }
}

impl Report {
    /// Each comparison is from one node, and stands. Means over unlike ones go.
    pub(crate) fn name_nodes(&mut self, all: &Observations) {
        for (&row, host) in all.runs.iter().flat_map(|run| &run.nodes) {
            let benchmark = all.benchmarks[row].clone();
            match self.nodes.iter_mut().find(|own| own.host == *host) {
                Some(node) => node.benchmarks.push(benchmark),
                None => self.nodes.push(Node {
                    host: host.clone(),
                    benchmarks: vec![benchmark],
                }),
            }
        }
        self.nodes.sort_by(|a, b| a.host.name.cmp(&b.host.name));
        if self
            .nodes
            .iter()
            .any(|own| !own.host.is_like(&self.nodes[0].host))
        {
            self.geomeans.clear();
            self.levels.clear();
            let message = "the nodes are unlike, so there is no geomean; keep to one kind with `slurm.constraint`";
            self.warnings.push(Warning::new("unlike-nodes", message));
        }
    }
}
