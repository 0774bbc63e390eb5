//! Shards of work on a Slurm cluster. Slurm does all the scheduling.
//!
//! A batch is a folder that the nodes share: a script for each shard, and then its result. What is
//! in that folder and in Slurm's queue is all its state, so any process can take a batch up again.

mod arguments;
mod batch;
mod commands;
mod jobs;

pub use batch::{Batch, Lost};
pub use jobs::{
    batch_folder, find_resumable, node_name, run_on_node, shell_quote, submit_and_wait,
    write_requests,
};
