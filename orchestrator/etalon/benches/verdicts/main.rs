//! Measures how true and how fast verdicts are: `cargo bench -p etalon --bench verdicts [-- NAME...]`.
//!
//! It wants an idle machine, and takes hours in full. `TARGETS` narrows it to some benchmarks, and
//! `REPEATS` sets how many runs stand behind a figure. `ETALON` names another binary to measure.

mod commits;
mod engines;
mod lab;
mod reference;
mod scale;
mod speed;
mod suite;
#[path = "../speed/support.rs"]
#[allow(dead_code, reason = "the other benchmark uses the rest")]
mod support;
mod truth;
mod variants;

fn main() {
    support::run_chosen(&[
        ("scale", scale::measure),
        ("overhead", speed::overhead),
        ("adapters", engines::empty_regions),
        ("wrapper", engines::wrapper),
        ("variants", variants::false_verdicts),
        ("callgrind", truth::callgrind),
        ("decide", speed::decide),
        ("causes", speed::causes),
        ("planted", truth::planted),
        ("commits", commits::find_three_percent),
        ("reference", reference::new_host),
        ("padding", truth::padding),
        ("bias", truth::bias),
        ("suite", suite::follows_the_catalogue),
        ("spread", speed::spread),
        ("idle", || truth::false_verdicts(false)),
        ("busy", || truth::false_verdicts(true)),
    ]);
}
