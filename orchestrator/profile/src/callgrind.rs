//! Each function's self cost in instructions, from Callgrind's dumps. They hold no stacks.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use etalon_model::{Function, Origin};

use crate::perf_map::PerfMap;
use crate::space::AddressSpace;
use crate::{ProfiledProcess, StackCounts};

/// How Callgrind spells a file or function that it does not know.
const UNKNOWN: &str = "???";

/// Reads and removes a dump for each iteration, while the worker still runs. They must have been
/// written with `--dump-instr=yes`, and with neither names nor positions compressed.
pub fn read_dumps(process: &ProfiledProcess, dumps: &[PathBuf]) -> io::Result<StackCounts> {
    let mut costs = Costs::default();
    for path in dumps {
        costs.read(BufReader::new(File::open(path)?))?;
        fs::remove_file(path)?;
    }
    let mut space = AddressSpace::default();
    let generated = PerfMap::of_process(process.process);
    for mapping in process.mappings() {
        space.add(mapping);
    }
    let library = process
        .library
        .as_ref()
        .and_then(|path| path.canonicalize().ok());
    let mut counts = StackCounts {
        iterations: dumps.len() as u32,
        ..StackCounts::default()
    };
    for (address, count) in costs.by_address {
        let place = space.locate(address, &generated);
        counts.add(vec![place.function.clone()], count);
        counts.add_place(place, count);
    }
    for ((file, symbol), count) in costs.by_name {
        let file = Path::new(&file);
        let origin = if Some(file) == library.as_deref() {
            Origin::Engine
        } else {
            Origin::System
        };
        // A quote starts the depth of a recursion.
        let name = match symbol.split('\'').next().unwrap_or_default() {
            _ if std::env::current_exe().is_ok_and(|etalon| etalon == file) => "(etalon)".into(),
            nameless if nameless.starts_with("0x") || nameless == UNKNOWN => {
                format!("({})", file.file_name().unwrap_or_default().display())
            }
            symbol => etalon_diff::demangle(symbol),
        };
        counts.add(vec![Function { name, origin }], count);
    }
    Ok(counts)
}

#[derive(Default)]
struct Costs {
    /// Instruction counts by file and symbol.
    by_name: HashMap<(String, String), u64>,
    /// Instruction counts in code that Callgrind knows no file for.
    by_address: HashMap<u64, u64>,
}

impl Costs {
    fn read(&mut self, dump: impl BufRead) -> io::Result<()> {
        let mut place = (UNKNOWN.to_owned(), UNKNOWN.to_owned());
        let mut is_call = false;
        for line in dump.split(b'\n') {
            let line = line?;
            let line = String::from_utf8_lossy(&line);
            if let Some(file) = line.strip_prefix("ob=") {
                place.0 = file.to_owned();
            } else if let Some(symbol) = line.strip_prefix("fn=") {
                place.1 = symbol.to_owned();
            } else if line.starts_with("calls=") {
                is_call = true;
            } else if let Some((address, count)) = cost(&line) {
                // The line after a call has the cost of all that it led to.
                if !std::mem::take(&mut is_call) {
                    let sum = if place.0 == UNKNOWN {
                        self.by_address.entry(address).or_default()
                    } else {
                        self.by_name.entry(place.clone()).or_default()
                    };
                    *sum = sum.saturating_add(count);
                }
            }
        }
        Ok(())
    }
}

fn cost(line: &str) -> Option<(u64, u64)> {
    let mut fields = line.strip_prefix("0x")?.split(' ');
    let address = u64::from_str_radix(fields.next()?, 16).ok()?;
    let count = fields.next().and_then(|count| count.parse().ok());
    Some((address, count.unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_is_charged_its_own_instructions_and_not_those_of_its_calls() {
        let dump = "events: Ir\nob=/lib.so\nfn=f\n0x10 3\ncob=???\ncfn=0x5000\ncalls=1 0x5000\n0x14 900\n0x18 4\n\n\
                    ob=???\nfn=0x5000\n0x5008 900\ntotals: 907\n";
        let mut costs = Costs::default();
        costs.read(dump.as_bytes()).unwrap();
        let named = ("/lib.so".to_owned(), "f".to_owned());
        assert_eq!(costs.by_name, HashMap::from([(named, 7)]));
        assert_eq!(costs.by_address, HashMap::from([(0x5008, 900)]));
    }
}
