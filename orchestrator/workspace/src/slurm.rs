//! The `slurm` key of `etalon.yaml`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SlurmSettings {
    pub partition: Option<String>,
    pub constraint: Option<String>,
    /// For each job, as `sbatch --time` takes it.
    pub time_limit: Option<String>,
    /// More options for `sbatch`.
    pub arguments: Vec<String>,
    /// One that the nodes share; `batches` in the data folder, if absent.
    pub folder: Option<PathBuf>,
    /// What artifacts travel through; a folder within each batch's, if absent.
    pub store: Option<String>,
}
