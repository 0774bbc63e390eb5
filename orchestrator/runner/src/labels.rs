//! Gives the benchmarks, engines and variants of a run names that differ.

use std::path::{Path, PathBuf};

use etalon_measure::{Benchmark, Engine};
use etalon_workspace::Variant;
use itertools::{Itertools, chain};

pub(crate) fn tell_benchmarks_apart(benchmarks: &mut [Benchmark]) {
    let choices = benchmarks.iter().map(|benchmark| {
        let by_path = path_endings(&benchmark.build().module).filter(|_| !benchmark.has_recipe());
        chain!([benchmark.name.clone()], by_path).collect::<Vec<_>>()
    });
    for (name, benchmark) in distinct(choices.collect()).into_iter().zip(benchmarks) {
        benchmark.name = name;
    }
}

/// The first engines have the `names` that the user gave.
pub(crate) fn tell_engines_apart(engines: &mut [Engine], names: &[String]) {
    let choices = engines.iter().enumerate().map(|(index, engine)| {
        let identity = &engine.identity;
        if let Some(name) = names.get(index) {
            return vec![name.clone()];
        }
        let mut choices = vec![identity.label.clone()];
        match &identity.lineage {
            Some(lineage) => choices.push(lineage.label(&identity.name)),
            None if engine.is_command() => choices.push(identity.name.clone()),
            None => choices.extend(engine.library().into_iter().flat_map(path_endings)),
        }
        let flagged = identity.flags.iter().flat_map(|flags| {
            choices
                .iter()
                .map(move |choice| format!("{choice} {flags}"))
        });
        [choices.clone(), flagged.collect()].concat()
    });
    for (label, engine) in distinct(choices.collect()).into_iter().zip(engines) {
        engine.identity.label = label;
    }
}

pub(crate) fn tell_variants_apart(variants: &mut [Variant]) {
    let choices = variants.iter().map(|variant| vec![variant.name.clone()]);
    for (name, variant) in distinct(choices.collect()).into_iter().zip(variants) {
        variant.name = name;
    }
}

/// `b/c`, `a/b/c` and so on.
fn path_endings(path: &Path) -> impl Iterator<Item = String> {
    let parts: Vec<_> = path.iter().collect();
    (0..parts.len().saturating_sub(1)).rev().map(move |from| {
        parts[from..]
            .iter()
            .collect::<PathBuf>()
            .display()
            .to_string()
    })
}

/// Gives each thing its first choice that no other has; else its first, numbered if need be.
fn distinct(choices: Vec<Vec<String>>) -> Vec<String> {
    let takers = choices
        .iter()
        .flat_map(|options| options.iter().unique())
        .counts();
    let mut taken = std::collections::HashSet::new();
    let choose = |options: &Vec<String>| {
        let is_unique = |choice: &&String| takers[choice] == 1;
        let plain = options.iter().find(is_unique).unwrap_or(&options[0]);
        let mut names = chain!(
            [plain.clone()],
            (2..).map(|number| format!("{plain} #{number}"))
        );
        names
            .find(|name| taken.insert(name.clone()))
            .unwrap_or_default()
    };
    choices.iter().map(choose).collect()
}
