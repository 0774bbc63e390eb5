//! The signals that ask Etalon to stop. All of them act as Ctrl-C does.

use std::ffi::c_int;
use std::{fs, io};

use etalon_support::{Failure, Interrupt, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

/// Leaves out SIGHUP under `nohup`, since catching a signal would stop it being ignored.
pub(crate) fn stopping() -> Vec<c_int> {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    if ignored.is_some_and(|mask| mask & (1 << (SIGHUP - 1)) != 0) {
        vec![SIGINT, SIGTERM]
    } else {
        vec![SIGINT, SIGTERM, SIGHUP]
    }
}

/// From now on a signal sets `interrupt`, and ends the process only if that is fatal at the time.
pub(crate) fn catch(interrupt: &Interrupt) -> Result<()> {
    for signal in stopping() {
        flag::register_conditional_default(signal, interrupt.is_fatal().clone())
            .and_then(|_| flag::register(signal, interrupt.flag().clone()))
            .map_err(cannot_catch)?;
    }
    Ok(())
}

pub(crate) fn cannot_catch(error: io::Error) -> Failure {
    Failure::environment(format!("cannot catch signals: {error}"))
}
