//! On any other system or processor, sampling is refused.

use std::io::{self, ErrorKind};
use std::time::Duration;

use crate::{Access, ProfiledProcess, StackCounts};

pub enum Sampler {}

pub fn sampling_access() -> io::Result<Access> {
    Err(ErrorKind::Unsupported.into())
}

impl Sampler {
    pub fn attach(_: u32, _: Option<&[usize]>, _: Duration, _: Access) -> io::Result<Self> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn begin(&mut self, _: ProfiledProcess) -> io::Result<()> {
        match *self {}
    }

    pub fn finish(self, _: &[[u64; 2]]) -> StackCounts {
        match self {}
    }
}
