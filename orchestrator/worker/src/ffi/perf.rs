//! Takes a perf-event counter's file, so that timed code can read it with no parsing.

use std::fs::File;
use std::os::fd::{FromRawFd, IntoRawFd};

pub(crate) fn into_file(counter: perf_event::Counter) -> File {
    // SAFETY: the counter gives up its open descriptor, which then has no other owner.
    unsafe { File::from_raw_fd(counter.into_raw_fd()) }
}
