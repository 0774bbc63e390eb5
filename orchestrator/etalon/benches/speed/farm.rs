//! What a job on a cluster costs, besides its measuring.

use crate::support::{Usage, etalon, report};
use crate::testing::cluster::Cluster;

/// Of the default suite.
const SHARDS: f64 = 6.0;

/// All shards go to one node, in turn, so that the difference from a local run is theirs alone.
pub(crate) fn cost_of_a_job() {
    Usage::of(&mut etalon("build -e wasmtime -e wasmi default"));
    let cluster = Cluster::start();
    let data = tempfile::tempdir().unwrap();
    let [local, farmed] = ["local", "slurm"].map(|executor| {
        let mut command = etalon(&format!("run -e wasmtime -e wasmi --small-workload --processes 1 --iterations-per-process 1 --executor {executor}"));
        command.env("SLURM_CONF", &cluster.settings).env("ETALON_SLURM_CONSTRAINT", "new").env("ETALON_DATA_DIR", data.path());
        etalon_stats::median((0..3).map(|_| Usage::of(&mut command).seconds)).unwrap()
    });
    report("one round of the default suite, here", local, "s", None);
    report("the same as six jobs on one node", farmed, "s", None);
    report("the cost of each job", (farmed - local) / SHARDS, "s", None);
}
