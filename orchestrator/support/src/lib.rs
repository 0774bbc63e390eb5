//! Plumbing that any program needs: errors, child processes, files, retries and git.

mod address;
mod atomic;
mod changes;
pub mod disk;
mod failure;
mod git;
mod host_lock;
mod interrupt;
mod json;
pub mod json_lines;
mod printing;
pub mod process;
pub mod process_tree;
mod progress;
mod retry;
mod suggest;
mod table;
pub mod text;
mod text_stream;
mod transcript;

pub use address::{redacted, without_credentials};
pub use atomic::{AtomicFile, check_writable, write_atomically};
pub use changes::describe_changes;
pub use failure::{Failure, Fault, IoContext, Result, is_disk_full};
pub use git::{Complaint, Git, is_commit, short_rev};
pub use host_lock::{HostGuard, HostLock};
pub use interrupt::Interrupt;
pub use json::{read_json, write_json};
pub use printing::{one_line, printable};
pub use progress::Progress;
pub use retry::{Attempt, AttemptError, retry, retry_after};
pub use suggest::did_you_mean;
pub use table::{clip, columns, table};
pub use text_stream::{Text, has_key, open_text};
pub use transcript::Transcript;
