//! What a long Cargo build tells the user: how long it is likely to take, and how far it is.

use crate::Session;

/// Has Cargo draw its count of finished crates, although no terminal is watching.
pub(crate) const CARGO_PROGRESS: [(&str, &str); 2] = [
    ("CARGO_TERM_PROGRESS_WHEN", "always"),
    ("CARGO_TERM_PROGRESS_WIDTH", "100"),
];

/// Wasmtime and Wasmi take 3 to 5 s of CPU time for each crate of their lock files.
const SECONDS_PER_CRATE: usize = 4;
/// With more CPUs, the longest chain of crates sets the time.
const MOST_USEFUL_CPUS: usize = 8;

/// Says how long a build of this many locked crates takes from nothing, if that is minutes.
pub(crate) fn announce(session: &Session, name: &str, crates: usize, cpus: usize) {
    let seconds = crates * SECONDS_PER_CRATE / cpus.clamp(1, MOST_USEFUL_CPUS);
    if seconds >= 90 {
        session.note(&format!(
            "{name}: its {crates} crates are likely to take about {} min on {cpus} CPUs",
            (seconds + 30) / 60
        ));
    }
}
