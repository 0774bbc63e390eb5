//! What the user wrote: recipes, suites, checksums and settings. The cache is here too, since the
//! built-in catalogue is unpacked into it.

mod cache;
mod catalogue;
mod checksums;
mod configurations;
mod context;
mod gate;
mod image;
mod layer;
mod names;
mod platform;
mod recipe;
mod releases;
mod select;
mod settings;
mod slurm;
mod target;
mod tracking;
mod variant;
mod workspace;
mod yaml;

pub use cache::{Cache, CacheEntry, CacheKind};
pub use catalogue::Catalogue;
pub use checksums::{ChecksumKey, ChecksumRecord, FileDigest, Input, InputKind};
pub use configurations::Configuration;
pub use context::Context;
pub use gate::{GateSettings, Pattern};
pub use image::{Image, ImageRecipe};
pub use layer::{DebianRequest, Layer, LayerLock, LockedLayer, Package, PackageRequest};
pub use names::{RelativePath, is_name};
pub use platform::Platform;
pub use recipe::{Kind, Language, Origin, Recipe, Source, UnpinnedRecipe};
pub use releases::Releases;
pub use select::{ResolvedBenchmark, existing_file, is_module, is_text_module};
pub use settings::{Downloads, Settings};
pub use slurm::SlurmSettings;
pub use target::Target;
pub use tracking::{
    HistorySettings, JobRepository, MailSettings, Owner, PullRequestSettings, ServerSettings,
};
pub use variant::{Base, BuiltFiles, Variable, Variant};
pub use workspace::{WASM_OPT_FOLDER, Workspace};
