//! The machine code of a profile's functions.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use etalon_model::{Code, Function, Origin, Profile};

use crate::perf_map::PerfMap;
use crate::{Objects, StackCounts};

/// No engine's map is trusted for more than this.
const LARGEST_FUNCTION: u64 = 64 << 20;

fn read(file: &File, offset: u64, size: u64) -> Option<Vec<u8>> {
    let mut bytes = (size <= LARGEST_FUNCTION).then(|| vec![0; size as usize])?;
    file.read_exact_at(&mut bytes, offset).ok()?;
    Some(bytes)
}

/// Every function that a running worker's perf map names.
pub fn generated_code(process: u32) -> Vec<Code> {
    let memory = File::open(format!("/proc/{process}/mem")).ok();
    let with_bytes = |mut code: Code| {
        let bytes = memory
            .as_ref()
            .and_then(|memory| read(memory, code.address, code.size));
        code.bytes = bytes.unwrap_or_default();
        code
    };
    PerfMap::of_process(process)
        .functions()
        .map(with_bytes)
        .collect()
}

/// Where one profile's code comes from.
pub struct CodeSource<'a> {
    pub rounds: Vec<StackCounts>,
    /// The engine's library, or the native program.
    pub file: Option<(&'a Path, Origin)>,
}

/// Gives code to profiles that are compared. Bytes are kept of what any of them sampled, and of names
/// that hold `asked`.
pub fn add_code(
    profiles: &mut [Profile],
    sources: Vec<CodeSource>,
    objects: &Objects,
    asked: Option<&str>,
) {
    let costs = profiles.iter().flat_map(Profile::hottest);
    let sampled: BTreeSet<_> = costs
        .filter(|cost| cost.self_cost > 0.0)
        .map(|cost| cost.function)
        .collect();
    let is_wanted = |function: &Function| {
        sampled.contains(function) || asked.is_some_and(|asked| function.name.contains(asked))
    };
    for (profile, CodeSource { mut rounds, file }) in profiles.iter_mut().zip(sources) {
        let mut all: Vec<_> = rounds
            .iter_mut()
            .flat_map(|round| round.code.drain(..))
            .collect();
        for code in all.iter_mut().filter(|code| !is_wanted(&code.function)) {
            code.bytes = Vec::new();
        }
        if let Some((path, origin)) = file {
            all.extend(linked_code(objects, path, origin, is_wanted));
        }
        let mut samples = BTreeMap::<_, BTreeMap<u64, u64>>::new();
        for (place, count) in rounds.iter().flat_map(|round| &round.places) {
            let in_function = samples
                .entry((place.function.clone(), place.size))
                .or_default();
            *in_function.entry(place.offset).or_default() += count;
        }
        for code in &mut all {
            let found = samples.remove(&(code.function.clone(), code.size));
            code.samples = found.into_iter().flatten().collect();
        }
        profile.code = all;
    }
}

/// An engine has too many functions to list them all.
fn linked_code(
    objects: &Objects,
    path: &Path,
    origin: Origin,
    is_wanted: impl Fn(&Function) -> bool,
) -> Vec<Code> {
    let path = path.canonicalize().unwrap_or_default();
    let object = objects.get(&path);
    let file = File::open(&path).ok();
    let mut all = Vec::new();
    for mut code in object.functions(origin) {
        if is_wanted(&code.function) {
            let place = file.as_ref().zip(object.file_offset(code.address));
            let bytes = place.and_then(|(file, offset)| read(file, offset, code.size));
            code.bytes = bytes.unwrap_or_default();
        } else if origin != Origin::Guest {
            continue;
        }
        all.push(code);
    }
    all
}
