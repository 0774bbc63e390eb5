//! An ELF file, read as sections, symbols and loaded bytes.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use object::{
    Architecture, Object, ObjectKind, ObjectSection, ObjectSegment, ObjectSymbol,
    ObjectSymbolTable, RelocationTarget, SectionFlags, SymbolKind, elf,
};

use crate::region::Region;
use crate::role::Role;
use crate::section::Section;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Malformed {
    #[error(transparent)]
    Headers(#[from] object::Error),
    #[error("{what} at offset {offset:#x} runs past the end of the file")]
    Cut { what: String, offset: u64 },
    #[error("its sections or segments overlap")]
    Overlap,
}

pub(crate) struct Image<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) architecture: Architecture,
    pub(super) is_64: bool,
    pub(super) sections: Vec<Section<'a>>,
    /// The loaded sections by name, sorted by address.
    pub(super) regions: Vec<(Cow<'a, str>, Region<'a>)>,
    /// Functions and variables, sorted by address and without aliases.
    pub(super) symbols: Vec<Symbol<'a>>,
    /// Where in the file the loaded segments lie.
    pub(super) loaded: Vec<Range<usize>>,
    pub(super) build_id: Option<&'a [u8]>,
    /// The pointers that the loader fills in, by the address that holds each.
    pub(super) slots: HashMap<u64, Slot<'a>>,
}

pub(super) enum Slot<'a> {
    Address(u64),
    Symbol(&'a [u8]),
}

pub(super) struct Symbol<'a> {
    pub(super) name: Cow<'a, str>,
    pub(super) is_function: bool,
    pub(super) region: Region<'a>,
    /// Each section of an object file is a separate address space. This is 0 in a linked file.
    space: usize,
}

impl<'a> Image<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let file = object::File::parse(bytes)?;
        let mut image = Self {
            bytes,
            architecture: file.architecture(),
            is_64: file.is_64(),
            sections: Vec::new(),
            regions: Vec::new(),
            symbols: symbols(&file)?,
            loaded: Vec::new(),
            build_id: file.build_id()?,
            slots: HashMap::new(),
        };
        for section in file.sections() {
            image.add_section(&section, file.kind() != ObjectKind::Relocatable)?;
        }
        image.regions.sort_by_key(|(_, region)| region.address);
        for segment in file.segments() {
            let (offset, size) = segment.file_range();
            segment.data().map_err(|_| Malformed::Cut {
                what: "the segment".into(),
                offset,
            })?;
            if size > 0 {
                image.loaded.push(offset as usize..(offset + size) as usize);
            }
        }
        // Overlaps would let a small file demand any amount of work.
        let in_sections: usize = image
            .sections
            .iter()
            .map(|section| section.bytes.len())
            .sum();
        let in_segments: usize = image.loaded.iter().map(Range::len).sum();
        if in_sections.max(in_segments) > 2 * bytes.len() {
            return Err(Malformed::Overlap);
        }
        image.slots = slots(&file);
        Ok(image)
    }

    fn add_section(
        &mut self,
        section: &object::Section<'a, '_>,
        linked: bool,
    ) -> Result<(), Malformed> {
        let name = String::from_utf8_lossy(section.name_bytes()?);
        let bytes = section.data().map_err(|_| Malformed::Cut {
            what: format!("section {name}"),
            offset: section.file_range().map_or(0, |(offset, _)| offset),
        })?;
        let has = |flag| matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(flag));
        let role = match &*name {
            ".note.gnu.build-id" => Role::BuildId,
            _ if has(elf::SHF_EXECINSTR) => Role::Code,
            _ if has(elf::SHF_ALLOC) && holds_data(&name) => Role::Data,
            _ if has(elf::SHF_ALLOC) => Role::Other,
            ".comment" => Role::Producers,
            ".shstrtab" => Role::Names,
            // In an object file, names decide what gets linked.
            ".symtab" | ".strtab" if linked => Role::Names,
            _ if holds_debug_information(&name) => Role::Debug,
            _ => Role::Other,
        };
        let size = section.size();
        // Thread-local zeros take no room, and share their addresses with the next section.
        if linked && has(elf::SHF_ALLOC) && size > 0 && name != ".tbss" {
            let region = Region {
                address: section.address(),
                size,
                bytes,
            };
            self.regions.push((name.clone(), region));
        }
        self.sections.push(Section {
            name,
            role,
            bytes,
            size,
        });
        Ok(())
    }

    pub(super) fn has_names(&self) -> bool {
        self.sections
            .iter()
            .any(|section| section.name == ".symtab")
    }

    pub(super) fn symbol_at(&self, address: u64) -> Option<usize> {
        let index = self
            .symbols
            .partition_point(|symbol| symbol.region.address <= address)
            .checked_sub(1)?;
        self.symbols[index]
            .region
            .contains(address)
            .then_some(index)
    }

    pub(super) fn region_at(&self, address: u64) -> Option<&(Cow<'a, str>, Region<'a>)> {
        let after = self
            .regions
            .partition_point(|(_, region)| region.address <= address);
        self.regions[..after]
            .last()
            .filter(|(_, region)| region.contains(address))
    }
}

fn holds_data(name: &str) -> bool {
    [".rodata", ".data", ".bss", ".tdata", ".tbss"]
        .iter()
        .any(|prefix| name.starts_with(prefix))
}

fn holds_debug_information(name: &str) -> bool {
    let prefixes = [
        ".debug_",
        ".zdebug_",
        ".rela.debug_",
        ".rel.debug_",
        ".gnu_debug",
        ".gdb_index",
    ];
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

fn symbols<'a>(file: &object::File<'a>) -> Result<Vec<Symbol<'a>>, Malformed> {
    let mut symbols = Vec::new();
    for symbol in file.symbols().chain(file.dynamic_symbols()) {
        let (SymbolKind::Text | SymbolKind::Data, Some(index)) =
            (symbol.kind(), symbol.section_index())
        else {
            continue;
        };
        if symbol.size() == 0 {
            continue;
        }
        let address = symbol.address();
        let size = symbol.size();
        let bytes = file
            .section_by_index(index)?
            .data_range(address, size)
            .ok()
            .flatten();
        symbols.push(Symbol {
            name: String::from_utf8_lossy(symbol.name_bytes()?),
            is_function: symbol.kind() == SymbolKind::Text,
            region: Region {
                address,
                size,
                bytes: bytes.unwrap_or_default(),
            },
            space: if file.kind() == ObjectKind::Relocatable {
                index.0
            } else {
                0
            },
        });
    }
    symbols.sort_by(|x, y| {
        (x.space, x.region.address, &x.name).cmp(&(y.space, y.region.address, &y.name))
    });
    symbols.dedup_by(|next, kept| {
        next.space == kept.space && kept.region.contains(next.region.address)
    });
    Ok(symbols)
}

fn slots<'a>(file: &object::File<'a>) -> HashMap<u64, Slot<'a>> {
    let table = file.dynamic_symbol_table();
    let relocations = file.dynamic_relocations().into_iter().flatten();
    relocations
        .filter_map(|(address, relocation)| {
            let slot = match relocation.target() {
                RelocationTarget::Symbol(index) => Slot::Symbol(
                    table
                        .as_ref()?
                        .symbol_by_index(index)
                        .ok()?
                        .name_bytes()
                        .ok()?,
                ),
                _ => Slot::Address(relocation.addend().cast_unsigned()),
            };
            Some((address, slot))
        })
        .collect()
}
