//! How well steps are found in simulation and, given a folder of Mozilla's series, in those.
//!
//! `cargo bench -p etalon-stats --bench shifts [-- FOLDER]`, where the folder is an absolute path.

#[path = "../tests/promises/series.rs"]
mod series;

use std::collections::BTreeMap;
use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use etalon_stats::{Threshold, median};
use fastrand::Rng;

use series::{
    AWKWARD, CORRELATIONS, Steps, WANDERING, all_shifts, anywhere, creep, creeping, false_alarms,
    in_drift, many, midway, ramp, reports, reverted, score, series, spiky, ten_from_an_end,
};

/// Not one that the tests use.
const SEED: u64 = 2000;
/// How many series of up to 200 points are tried. Fewer series of 2,000 are.
const RUNS: usize = 4000;

/// The push times at which Mozilla's detector alerts on Treeherder's sample data.
const ALERTS: [(&str, &[u64]); 4] = [
    ("firefox-runs1.csv", &[1365019665]),
    ("firefox-runs2.csv", &[1357704596, 1358971894, 1365014104]),
    ("firefox-runs3.csv", &[1335293827, 1338839958]),
    ("firefox-runs5.csv", &[]),
];

fn main() -> Result<(), Box<dyn Error>> {
    let rng = &mut Rng::with_seed(SEED);
    with_spikes(rng);
    with_other_noise(rng);
    with_wandering(rng);
    with_small_steps(rng);
    with_creep(rng);
    speed(rng);
    // Cargo passes `--bench`.
    if let Some(folder) = std::env::args().skip(1).find(|arg| !arg.starts_with("--")) {
        for (name, alerts) in ALERTS {
            let path = Path::new(&folder).join(name);
            let pushes = read(&path).map_err(|error| format!("{}: {error}", path.display()))?;
            agreement(name, &pushes, alerts);
        }
    }
    Ok(())
}

fn with_spikes(rng: &mut Rng) {
    let cases: [(&str, usize, Steps); 6] = [
        ("3 sd, anywhere", 200, &anywhere),
        ("3 sd, ten from an end", 200, &ten_from_an_end),
        ("6 sd, soon reverted", 200, &reverted),
        ("twenty of 3 sd", 2000, &many),
        ("stairs of 3 sd", 200, &|_| {
            (1..10).map(|stair| (20 * stair, 3.0)).collect::<Vec<_>>()
        }),
        ("8 sd, in 12 points", 12, &|_| vec![(6, 8.0)]),
    ];
    for correlation in CORRELATIONS {
        for (spikes, down) in [("upwards", 0.0), ("both ways", 0.5)] {
            let noise = spiky(correlation, down);
            println!("autocorrelation {correlation}, spikes {spikes}");
            alarms(rng, "no step", &noise);
            for (name, count, steps) in cases {
                finds(rng, name, RUNS * 200 / count.max(200), count, &noise, steps);
            }
        }
    }
}

fn with_other_noise(rng: &mut Rng) {
    println!("other noise");
    for (name, noise) in AWKWARD {
        alarms(rng, name, noise);
    }
    alarms(rng, "autocorrelation 0.6", &spiky(0.6, 0.0));
    for (count, rise) in [(200, 10.0), (2000, 10.0), (2000, 50.0)] {
        let counts = in_drift(rng, 200, count, rise);
        let mean = counts.iter().sum::<usize>() as f64 / counts.len() as f64;
        let most = counts.iter().max().unwrap_or(&0);
        println!("  drift of {rise} sd over {count} points: {mean:.1} shifts, at most {most}");
    }
}

fn with_wandering(rng: &mut Rng) {
    for (name, noise) in WANDERING {
        println!("wandering noise: {name}");
        stepless(rng, "no step in 200", RUNS / 4, 200, noise);
        stepless(rng, "no step in 2,000", RUNS / 20, 2000, noise);
        for size in [3.0, 5.0] {
            let name = format!("{size} sd in 200");
            finds(rng, &name, RUNS / 4, 200, noise, &midway(200, size));
        }
    }
}

/// These are the steps that are most easily taken for wandering or drift.
fn with_small_steps(rng: &mut Rng) {
    println!("small steps");
    let noise = spiky(0.0, 0.0);
    for (size, count) in [(4.0, 30), (2.0, 60), (1.5, 200), (1.0, 200), (0.5, 2000)] {
        let name = format!("{size} sd in {count}");
        let runs = RUNS * 50 / count.max(200);
        finds(rng, &name, runs, count, &noise, &midway(count, size));
    }
    for size in [2.0, 3.0] {
        let step = |rng: &mut Rng, slot: usize| (30 * slot, if rng.bool() { size } else { -size });
        let steps = |rng: &mut Rng| (1..20).map(|slot| step(rng, slot)).collect();
        finds(
            rng,
            &format!("{size} sd every 30"),
            RUNS / 20,
            600,
            &noise,
            &steps,
        );
    }
}

fn with_creep(rng: &mut Rng) {
    println!("a creep of 0.04% a commit, with 1% noise");
    stepless(rng, "no step in 300", RUNS / 4, 300, &creep);
    stepless(rng, "no step in 100", RUNS / 4, 100, &creep);
    for size in [2.0, 3.0, 6.0, -3.0, -6.0] {
        let name = format!("{size:+}% in 300");
        finds(rng, &name, RUNS / 8, 300, &creep, &midway(300, size));
    }
    println!("other creeps in 300 points");
    stepless(rng, "3 sd over all", RUNS / 8, 300, &ramp(0..300, 3.0));
    stepless(rng, "30 sd over all", RUNS / 8, 300, &ramp(0..300, 30.0));
    stepless(
        rng,
        "5 sd over a third",
        RUNS / 8,
        300,
        &ramp(100..200, 5.0),
    );
}

fn finds(rng: &mut Rng, name: &str, runs: usize, count: usize, noise: series::Noise, steps: Steps) {
    let score = score(rng, runs, count, noise, steps);
    let [found, covered, drift, extra] =
        [score.found, score.covered, score.as_drift, score.extra].map(|share| 100.0 * share);
    println!(
        "  {name:24}found {found:.1}%, in range {covered:.1}%, as drift {drift:.1}%, extra {extra:.1}%"
    );
}

fn stepless(rng: &mut Rng, name: &str, runs: usize, count: usize, noise: series::Noise) {
    let reports = reports(rng, runs, count, noise);
    let step = 100.0 * reports.with_step;
    let drift = 100.0 * reports.with_drift;
    let shifts = reports.shifts;
    println!("  {name:24}a step in {step:.1}%, a drift in {drift:.1}%, {shifts:.2} shifts each");
}

fn alarms(rng: &mut Rng, name: &str, noise: series::Noise) {
    let [few, short, long] = [(RUNS, 20), (RUNS, 200), (RUNS / 2, 2000)]
        .map(|(runs, count)| 100.0 * false_alarms(rng, runs, count, noise));
    println!("  {name:24}flagged {few:.2}% of 20 points, {short:.2}% of 200, {long:.2}% of 2,000");
}

fn speed(rng: &mut Rng) {
    println!("median time for 2,000 points");
    let noise = spiky(0.3, 0.0);
    let cases: [(&str, series::Noise, Steps); 5] = [
        ("no step", &noise, &|_| Vec::new()),
        ("twenty steps", &noise, &many),
        ("a creeping count", &creeping, &|_| Vec::new()),
        (WANDERING[4].0, WANDERING[4].1, &|_| Vec::new()),
        (AWKWARD[2].0, AWKWARD[2].1, &|_| Vec::new()),
    ];
    for (name, noise, steps) in cases {
        let times = (0..200).map(|_| {
            let values = series(noise(rng, 2000), &steps(rng));
            let start = Instant::now();
            black_box(all_shifts(&values));
            1e3 * start.elapsed().as_secs_f64()
        });
        println!("  {name:24}{:.2} ms", median(times).unwrap_or(f64::NAN));
    }
}

/// Each push's time and median, in order, from columns of push times and values.
fn read(path: &Path) -> Result<Vec<(u64, f64)>, csv::Error> {
    let mut pushes = BTreeMap::<u64, Vec<f64>>::new();
    for row in csv::Reader::from_path(path)?.deserialize() {
        let (time, value) = row?;
        pushes.entry(time).or_default().push(value);
    }
    let level = |(time, values)| Some((time, median(values)?));
    Ok(pushes.into_iter().filter_map(level).collect())
}

fn agreement(name: &str, pushes: &[(u64, f64)], alerts: &[u64]) {
    let values: Vec<_> = pushes.iter().map(|push| push.1).collect();
    let place = |alert: &u64| pushes.partition_point(|push| push.0 < *alert);
    let alerts: Vec<_> = alerts.iter().map(place).collect();
    let shifts = all_shifts(&values);
    let is_found = |alert: &&usize| shifts.iter().any(|s| s.index.abs_diff(**alert) <= 2);
    let found = alerts.iter().filter(is_found).count();
    let count = pushes.len();
    println!("{name}: {count} pushes, alerts at {alerts:?}, {found} found to within two");
    for shift in shifts {
        let index = shift.index;
        let earliest = shift.earliest;
        let latest = shift.latest;
        let ratio = shift.ratio().unwrap_or(f64::NAN);
        let note = if Threshold::default().contains(ratio) {
            ", under the default threshold"
        } else {
            ""
        };
        let percent = 100.0 * (ratio - 1.0);
        let kind = if shift.is_drift { "drift" } else { "step" };
        println!("{name}: {kind} at {index} ({earliest} to {latest}), {percent:+.1}%{note}");
    }
}
