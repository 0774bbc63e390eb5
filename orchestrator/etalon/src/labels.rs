//! Gives the benchmarks and engines of a run names that differ.

use std::path::{Path, PathBuf};

use etalon_measure::{Benchmark, Engine};

pub(crate) fn tell_benchmarks_apart(benchmarks: &mut [Benchmark]) {
    let choices = benchmarks.iter().map(|benchmark| {
        let by_path =
            path_endings(&benchmark.module).filter(|_| benchmark.identity.files.is_empty());
        Vec::from_iter([benchmark.identity.name.clone()].into_iter().chain(by_path))
    });
    for (name, benchmark) in distinct(choices.collect()).into_iter().zip(benchmarks) {
        benchmark.identity.name = name;
    }
}

/// The first engines have the `names` that the user gave.
pub(crate) fn tell_engines_apart(engines: &mut [Engine], names: &[String]) {
    let choices = engines.iter().enumerate().map(
        |(
            index,
            Engine {
                identity, library, ..
            },
        )| {
            if let Some(name) = names.get(index) {
                return vec![name.clone()];
            }
            let mut choices = vec![identity.label.clone()];
            match &identity.lineage {
                Some(lineage) => choices.push(lineage.label(&identity.name)),
                None => choices.extend(library.iter().flat_map(|path| path_endings(path))),
            }
            let flagged = identity.flags.iter().flat_map(|flags| {
                choices
                    .iter()
                    .map(move |choice| format!("{choice} {flags}"))
            });
            [choices.clone(), flagged.collect()].concat()
        },
    );
    for (label, engine) in distinct(choices.collect()).into_iter().zip(engines) {
        engine.identity.label = label;
    }
}

/// `b/c`, `a/b/c` and so on.
fn path_endings(path: &Path) -> impl Iterator<Item = String> {
    let parts = Vec::from_iter(path.iter());
    (0..parts.len().saturating_sub(1))
        .rev()
        .map(move |from| PathBuf::from_iter(&parts[from..]).display().to_string())
}

/// For each thing, its first choice that no other thing has; else its first, numbered if need be.
fn distinct(choices: Vec<Vec<String>>) -> Vec<String> {
    let mut takers = std::collections::HashMap::<&str, Vec<usize>>::new();
    for (index, choice) in choices
        .iter()
        .enumerate()
        .flat_map(|(index, own)| own.iter().map(move |choice| (index, choice)))
    {
        takers.entry(choice).or_default().push(index);
    }
    let mut taken = std::collections::HashSet::new();
    let choose = |(index, own): (usize, &Vec<String>)| {
        let is_own = |choice: &&String| takers[choice.as_str()].iter().all(|&taker| taker == index);
        let plain = own.iter().find(is_own).unwrap_or(&own[0]);
        let mut names = [plain.clone()]
            .into_iter()
            .chain((2..).map(|number| format!("{plain} #{number}")));
        names
            .find(|name| taken.insert(name.clone()))
            .unwrap_or_default()
    };
    choices.iter().enumerate().map(choose).collect()
}
