//! Profiles in other tools' formats. Weights are for one iteration, so that engines can be compared.

use std::collections::BTreeMap;
use std::io;
use std::time::UNIX_EPOCH;

use etalon_model::{Event, Origin, Profile, Stack};
use etalon_support::one_line;
use fxprof_processed_profile as fx;
use itertools::Itertools;
use serde_json::{Value, json};

/// Folded stacks. With two engines a line is as in `difffolded.pl`: the stack, then each engine's
/// weight, the baseline's first. Each item is one benchmark's profiles.
pub fn folded(benchmarks: &[Vec<&Profile>]) -> String {
    // A semicolon would start another frame.
    let frame = |name: &str| one_line(name).replace(';', ",");
    let mut lines = BTreeMap::<String, Vec<f64>>::new();
    for profiles in benchmarks {
        for (column, profile) in profiles.iter().enumerate() {
            for Stack(frames, samples) in &profile.stacks {
                let root = (benchmarks.len() > 1).then_some(&profile.benchmark);
                let names = frames
                    .iter()
                    .map(|&frame| &profile.functions[frame as usize].name);
                let names = root
                    .into_iter()
                    .chain(names)
                    .map(|name| frame(name))
                    .join(";");
                let mut stack = names;
                // Readers would take a last word of digits for a weight.
                if stack
                    .rsplit(' ')
                    .next()
                    .is_some_and(|word| word.parse::<f64>().is_ok())
                {
                    stack.push('_');
                }
                let weights = lines
                    .entry(stack)
                    .or_insert_with(|| vec![0.0; profiles.len()]);
                weights[column] += profile.cost(samples);
            }
        }
    }
    let line = |(stack, weights): (String, Vec<f64>)| {
        let weights = weights.iter().map(|weight| format!(" {weight:.0}"));
        stack + &weights.collect::<String>() + "\n"
    };
    lines.into_iter().map(line).collect()
}

/// With two engines, the widths are the candidate's; red is more than the baseline, and blue less.
pub fn flame_graph(benchmarks: &[Vec<&Profile>]) -> io::Result<String> {
    let mut options = inferno::flamegraph::Options::default();
    if let Some(profiles @ [first, ..]) = benchmarks.first().map(Vec::as_slice) {
        let engines = (profiles.iter().rev())
            .map(|profile| &*profile.engine)
            .join(" against ");
        let benchmark = match benchmarks.len() {
            1 => first.benchmark.clone(),
            count => format!("{count} benchmarks"),
        };
        let title = format!("{benchmark}, {}: {}", first.phase, engines);
        options.title = one_line(&title);
        options.count_name = if is_time(first) { "ns" } else { "instructions" }.into();
    }
    options.deterministic = true;
    let mut svg = Vec::new();
    inferno::flamegraph::from_lines(&mut options, folded(benchmarks).lines(), &mut svg)?;
    Ok(String::from_utf8_lossy(&svg).into_owned())
}

pub fn speedscope(profiles: &[&Profile]) -> Value {
    let mut frames = Vec::new();
    let each: Vec<_> = profiles
        .iter()
        .map(|profile| {
            let first = frames.len() as u32;
            let functions = profile.functions.iter();
            frames.extend(
                functions.map(|function| json!({"name": function.name, "file": function.origin})),
            );
            let (samples, weights): (Vec<Vec<u32>>, Vec<f64>) = profile
                .stacks
                .iter()
                .map(|Stack(stack, samples)| {
                    let places = stack.iter().map(|frame| first + frame);
                    (places.collect(), profile.cost(samples))
                })
                .unzip();
            json!({
                "type": "sampled",
                "name": title(profile),
                "unit": if is_time(profile) { "nanoseconds" } else { "none" },
                "startValue": 0,
                "endValue": weights.iter().sum::<f64>(),
                "samples": samples,
                "weights": weights,
            })
        })
        .collect();
    json!({
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "exporter": concat!("etalon@", env!("CARGO_PKG_VERSION")),
        "shared": {"frames": frames},
        "profiles": each,
    })
}

/// The Firefox Profiler's processed format, with a thread for each profile. Its weights are whole
/// numbers of 32 bits, so they are microseconds, or thousands of instructions. Stacks are laid one
/// after another, since their times are not kept.
pub fn firefox(profiles: &[&Profile]) -> Value {
    let at = |microseconds: u64| {
        fx::Timestamp::from_nanos_since_reference(microseconds.saturating_mul(1000))
    };
    let interval = fx::SamplingInterval::from_nanos(1000);
    let mut file = fx::Profile::new("Etalon", UNIX_EPOCH.into(), interval);
    file.set_symbolicated(true);
    let categories = BTreeMap::from(
        [
            (Origin::Guest, fx::CategoryColor::Yellow),
            (Origin::Engine, fx::CategoryColor::Blue),
            (Origin::System, fx::CategoryColor::Orange),
        ]
        .map(|(origin, colour)| (origin, file.add_category(&origin.to_string(), colour))),
    );
    for (id, profile) in (1..).zip(profiles) {
        let process = file.add_process(&title(profile), id, at(0));
        let thread = file.add_thread(process, id, at(0), true);
        file.set_thread_name(thread, &title(profile));
        file.add_initial_visible_thread(thread);
        let functions: Vec<_> = profile
            .functions
            .iter()
            .map(|function| fx::FrameInfo {
                frame: fx::Frame::Label(file.intern_string(&function.name)),
                category_pair: categories[&function.origin].into(),
                flags: fx::FrameFlags::empty(),
            })
            .collect();
        // Rounding the running sum keeps the total, where many stacks weigh under one unit.
        let mut sum = 0.0;
        for Stack(frames, samples) in &profile.stacks {
            let start = sum as u64;
            sum += profile.cost(samples) / 1000.0;
            let weight = i32::try_from(sum as u64 - start).unwrap_or(i32::MAX);
            let frames = frames
                .iter()
                .map(|&frame| functions[frame as usize].clone());
            let stack = file.intern_stack_frames(thread, frames);
            file.add_sample(thread, at(start), stack, fx::CpuDelta::ZERO, weight);
        }
    }
    json!(file)
}

fn is_time(profile: &Profile) -> bool {
    profile.event == Event::CPU_NANOSECONDS
}

fn title(profile: &Profile) -> String {
    format!(
        "{} on {}, {}",
        profile.benchmark, profile.engine, profile.phase
    )
}
