//! The names that an engine gives the code it generates, in the format of perf's `jit-interface.txt`.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use etalon_model::{Code, Function, Origin};

use crate::space::Place;

/// Perf's convention, which ignores `TMPDIR`.
pub fn perf_map_path(process: u32) -> PathBuf {
    format!("/tmp/perf-{process}.map").into()
}

/// By address: each function's size and name.
#[derive(Default)]
pub(crate) struct PerfMap(BTreeMap<u64, (u64, String)>);

impl PerfMap {
    /// The map is empty if the engine wrote none.
    pub(crate) fn of_process(process: u32) -> Self {
        let bytes = fs::read(perf_map_path(process)).unwrap_or_default();
        Self::parse(&String::from_utf8_lossy(&bytes))
    }

    fn parse(text: &str) -> Self {
        let hex = |text: &str| u64::from_str_radix(text.trim_start_matches("0x"), 16).ok();
        let entries = text.lines().filter_map(|line| {
            let mut fields = line.splitn(3, ' ');
            Some((hex(fields.next()?)?, hex(fields.next()?)?, fields.next()?))
        });
        let mut map = Self::default();
        for (address, size, name) in entries {
            // Wasmtime lists a component's code once for each of its modules, and takes names from
            // the name section only for that module's functions.
            let is_repeat = name.starts_with("wasm[")
                && (map.0.get(&address)).is_some_and(|(known, _)| *known == size);
            if !is_repeat {
                map.0.insert(address, (size, name.to_owned()));
            }
        }
        map
    }

    pub(crate) fn locate(&self, address: u64) -> Option<Place> {
        let (start, &(size, ref name)) = self.0.range(..=address).next_back()?;
        (address - start < size).then(|| Place {
            function: function(name),
            size,
            offset: address - start,
        })
    }

    pub(crate) fn functions(&self) -> impl Iterator<Item = Code> {
        let entries = self.0.iter();
        entries.map(|(&address, (size, name))| Code::new(function(name), address, *size))
    }
}

fn function(name: &str) -> Function {
    let is_glue = name.contains("_trampoline") || name.starts_with("wasmtime_builtin");
    Function {
        name: without_hashes(name.strip_prefix("wasm[0]::").unwrap_or(name)),
        origin: if is_glue {
            Origin::Engine
        } else {
            Origin::Guest
        },
    }
}

/// Rust's names come with hashes, as `f::h0123456789abcdef` or `core[0123456789abcdef]::f`.
fn without_hashes(name: &str) -> String {
    let is_hash = |text: &str| {
        (12..=16).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    let name = match name.rsplit_once("::h") {
        Some((bare, hash)) if is_hash(hash) => bare,
        _ => name,
    };
    let mut parts = name.split('[');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |kept, part| match part.split_once(']') {
        Some((hash, rest)) if is_hash(hash) => kept + rest,
        _ => kept + "[" + part,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_find_their_functions_under_the_best_name_and_without_hashes() {
        let map = PerfMap::parse(
            "0x100 10 core[8f3a1b2c3d4e5f60]::sort::<[u8; 4]>\nnonsense\n0x100 10 wasm[0]::function[3]::_RNv\n\
             120 8 wasm[0]::function[4]\n0x130 8 a::b::h0123456789abcdef\n0x140 8 wasm[0]::array_to_wasm_trampoline[1]",
        );
        let name = |address| map.locate(address).map(|place| place.function.name);
        assert_eq!(name(0x10f).unwrap(), "core::sort::<[u8; 4]>");
        assert_eq!([name(0xff), name(0x110)], [None, None]);
        assert_eq!(name(0x120).unwrap(), "function[4]");
        assert_eq!(name(0x130).unwrap(), "a::b");
        assert_eq!(map.locate(0x140).unwrap().function.origin, Origin::Engine);
    }
}
