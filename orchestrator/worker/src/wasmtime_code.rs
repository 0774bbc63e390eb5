//! The functions that Wasmtime has compiled in this process, whatever library embeds it.
//!
//! Wasmtime's own `bench-api` can neither report code size nor write a perf map. But Wasmtime keeps
//! each compiled module in memory as a whole ELF file, whose symbols give both.

use std::collections::HashMap;
use std::fmt::Write;
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use object::elf::{FileHeader64, SHT_SYMTAB, STT_FUNC, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{NativeEndian, StringTable, pod};
use wasmparser::{Encoding, KnownCustom, Name, Parser, Payload};

/// The start of a 64-bit, little-endian ELF file whose ABI is `ELFOSABI_WASMTIME`.
const MAGIC: &[u8] = b"\x7fELF\x02\x01\x01\xc8";
/// A guest's function is called `wasm[MODULE]::function[INDEX]`, and then perhaps by its name.
const FUNCTION: &str = "]::function[";
const SMALLEST_PAGE: usize = 4096;
/// No table of a real module comes near this.
const LARGEST_TABLE: u64 = 1 << 28;

struct Function {
    address: u64,
    size: u64,
    symbol: String,
}

impl Function {
    /// The index of its module and its own, unless it is a trampoline.
    fn indices(&self) -> Option<(u32, u32)> {
        let (module, rest) = self.symbol.strip_prefix("wasm[")?.split_once(FUNCTION)?;
        Some((module.parse().ok()?, rest.split_once(']')?.0.parse().ok()?))
    }
}

pub(crate) struct WasmtimeCode(Vec<Function>);

impl WasmtimeCode {
    /// Whether this library holds a Wasmtime that names its functions as we expect.
    pub(crate) fn is_made_by(library: &Path) -> bool {
        fs::read(library)
            .is_ok_and(|bytes| memchr::memmem::find(&bytes, FUNCTION.as_bytes()).is_some())
    }

    /// Gives `None` unless exactly one compiled module is in memory, since the benchmark's could
    /// not be told from another.
    pub(crate) fn find() -> Option<Self> {
        // Unlike a pointer, the file cannot fault if one of the engine's threads unmaps something.
        let memory = File::open("/proc/self/mem").ok()?;
        let maps = fs::read("/proc/self/maps").ok()?;
        let mut found = Vec::new();
        let mut next = 0;
        for range in String::from_utf8_lossy(&maps)
            .lines()
            .filter_map(anonymous_constants)
        {
            // Neighbouring mappings are listed as one, so a file can begin at any page.
            for start in range.step_by(SMALLEST_PAGE) {
                if start >= next
                    && let Some((code, length)) = Self::read(&LoadedElf {
                        memory: &memory,
                        start,
                    })
                {
                    next = start + length;
                    if code.size() > 0 {
                        found.push(code);
                    }
                }
            }
        }
        if found.len() == 1 { found.pop() } else { None }
    }

    /// Also gives the length of the file.
    fn read(elf: &LoadedElf) -> Option<(Self, u64)> {
        let endian = NativeEndian;
        let header = elf.read(0, size_of::<FileHeader64<NativeEndian>>() as u64)?;
        if !header.starts_with(MAGIC) {
            return None;
        }
        let (header, _) = pod::from_bytes::<FileHeader64<NativeEndian>>(&header).ok()?;
        let length = u64::from(header.e_shnum(endian)) * u64::from(header.e_shentsize(endian));
        let sections = elf.read(header.e_shoff(endian), length)?;
        let sections: &[SectionHeader64<NativeEndian>] =
            pod::slice_from_all_bytes(&sections).ok()?;
        let contents = |section: &SectionHeader64<NativeEndian>| {
            elf.read(section.sh_offset(endian), section.sh_size(endian))
        };

        let table = sections
            .iter()
            .find(|section| section.sh_type(endian) == SHT_SYMTAB)?;
        let names = contents(sections.get(table.sh_link(endian) as usize)?)?;
        let names: StringTable = StringTable::new(&names);
        let symbols = contents(table)?;
        let symbols: &[Sym64<NativeEndian>] = pod::slice_from_all_bytes(&symbols).ok()?;
        let function = |symbol: &Sym64<NativeEndian>| {
            let section = sections.get(usize::from(symbol.st_shndx(endian).index()?))?;
            Some(Function {
                address: elf.start + section.sh_offset(endian) + symbol.st_value(endian),
                size: symbol.st_size(endian),
                symbol: String::from_utf8_lossy(names.get(symbol.st_name(endian)).ok()?)
                    .into_owned(),
            })
        };
        let functions = symbols.iter().filter(|symbol| symbol.st_type() == STT_FUNC);
        let code = Self(functions.filter_map(function).collect());
        Some((code, header.e_shoff(endian) + length))
    }

    /// The bytes of the guest's functions, as our adapter counts them.
    pub(crate) fn size(&self) -> u64 {
        let guests = self
            .0
            .iter()
            .filter(|function| function.indices().is_some());
        guests.map(|function| function.size).sum()
    }

    /// The map that Wasmtime would write. A symbol's name is cut short, so the module's own is used.
    pub(crate) fn perf_map(&self, module: &[u8]) -> String {
        let names = function_names(module);
        let mut map = String::new();
        for function in &self.0 {
            let name = function.indices().and_then(|indices| names.get(&indices));
            let name = name.map_or_else(
                || function.symbol.clone(),
                |name| etalon_diff::demangle(name),
            );
            let name = name.replace(['\n', '\r'], "_");
            let _ = writeln!(map, "{:x} {:x} {name}", function.address, function.size);
        }
        map
    }
}

/// An ELF file in this process's memory.
struct LoadedElf<'a> {
    memory: &'a File,
    start: u64,
}

impl LoadedElf<'_> {
    fn read(&self, offset: u64, length: u64) -> Option<Vec<u8>> {
        let mut bytes = (length <= LARGEST_TABLE).then(|| vec![0; length as usize])?;
        let address = self.start.checked_add(offset)?;
        self.memory.read_exact_at(&mut bytes, address).ok()?;
        Some(bytes)
    }
}

/// The addresses of a line of `/proc/self/maps`, if they are read-only and belong to no file.
fn anonymous_constants(line: &str) -> Option<Range<u64>> {
    let [range, "r--p", _, _, "0"] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let (start, end) = range.split_once('-')?;
    Some(u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?)
}

/// The names in the name sections, by module and function. A component's modules count in order.
fn function_names(bytes: &[u8]) -> HashMap<(u32, u32), &str> {
    let mut names = HashMap::new();
    let mut modules = 0_u32;
    for payload in Parser::new(0).parse_all(bytes).map_while(Result::ok) {
        match payload {
            Payload::Version {
                encoding: Encoding::Module,
                ..
            } => modules += 1,
            Payload::CustomSection(section) => {
                let KnownCustom::Name(subsections) = section.as_known() else {
                    continue;
                };
                for subsection in subsections.map_while(Result::ok) {
                    if let Name::Function(functions) = subsection {
                        let named = functions.into_iter().map_while(Result::ok);
                        let module = modules.saturating_sub(1);
                        names.extend(named.map(|naming| ((module, naming.index), naming.name)));
                    }
                }
            }
            _ => {}
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_guests_count_and_each_takes_its_whole_name_from_its_own_module() {
        let component =
            "(component (core module (func $first)) (core module (func) (func $_ZN1a1bE)))";
        let functions = [
            (0x10, 4, "wasm[0]::function[0]::fir"),
            (0x20, 8, "wasm[1]::function[0]"),
            (0x30, 16, "wasm[1]::function[1]::_ZN1"),
            (0x40, 32, "wasm[1]::array_to_wasm_trampoline[1]"),
        ];
        let functions = functions.map(|(address, size, symbol)| Function {
            address,
            size,
            symbol: symbol.into(),
        });
        let code = WasmtimeCode(functions.into());
        assert_eq!(code.size(), 28);
        assert_eq!(
            code.perf_map(&wat::parse_str(component).unwrap()),
            "10 4 first\n20 8 wasm[1]::function[0]\n30 10 a::b\n40 20 wasm[1]::array_to_wasm_trampoline[1]\n"
        );
    }
}
