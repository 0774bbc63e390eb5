//! The `slurm` key of `etalon.yaml`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SlurmSettings {
    pub partition: Option<String>,
    pub constraint: Option<String>,
    /// The limit for each job, as `sbatch --time` takes it.
    pub time_limit: Option<String>,
    /// More options for `sbatch`.
    pub arguments: Vec<String>,
    /// A folder that the nodes share. The default is `batches` in the data folder.
    pub folder: Option<PathBuf>,
    /// The store that carries artifacts to the nodes. The default is a folder within each batch's.
    pub store: Option<String>,
}
