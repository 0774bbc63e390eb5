//! Everything that Etalon reads from or keeps on disk: recipes, suites, checksums, settings, the
//! cache, run files and git repositories.

mod atomic;
mod cache;
mod catalogue;
mod changes;
mod checksums;
mod configurations;
pub mod disk;
mod failure;
mod gate;
mod git;
mod host_lock;
mod image;
mod interrupt;
mod platform;
pub mod process;
pub mod process_tree;
mod recipe;
mod releases;
mod results;
pub mod run_file;
mod select;
mod settings;
mod slurm;
mod suggest;
mod text;
mod tracking;
mod workspace;
mod yaml;

pub use atomic::{draft_of, write_atomically};
pub use cache::{Cache, Shelf, Shelved};
pub use catalogue::Catalogue;
pub use changes::describe_changes;
pub use checksums::{FileDigest, Input, InputKind, Pinned, Record};
pub use configurations::Configuration;
pub use failure::{Failure, IoContext, Result};
pub use gate::{GateSettings, Pattern};
pub use git::Git;
pub use host_lock::{HostGuard, HostLock};
pub use image::{
    Archive, DebianRequest, Image, ImageLock, ImageRecipe, Layer, LockedLayer, Package,
};
pub use interrupt::Interrupt;
pub use platform::Platform;
pub use recipe::{Kind, Language, Origin, Recipe, RelativePath, Source, Target, is_name};
pub use releases::Releases;
pub use select::{Benchmark, existing_file};
pub use settings::{Downloads, Settings};
pub use slurm::SlurmSettings;
pub use suggest::did_you_mean;
pub use tracking::{
    HistorySettings, JobRepository, MailSettings, Owner, PullRequestSettings, ServerSettings,
};
pub use workspace::Workspace;
