//! Programs and shared libraries: their symbols, and their tables for unwinding.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use etalon_model::{Code, Function, Origin};
use object::{Object as _, ObjectSection, ObjectSegment, ObjectSymbol, SymbolKind};

use crate::space::Place;

/// Each file is read once, however many workers map it.
#[derive(Clone, Default)]
pub struct Objects(Arc<Mutex<HashMap<PathBuf, Arc<Object>>>>);

/// Addresses are as linked. A file that cannot be read has a name and nothing else.
#[derive(Default)]
pub(crate) struct Object {
    file_name: String,
    /// Each segment's bytes in the file, and its address.
    segments: Vec<(Range<u64>, u64)>,
    /// The functions, in order of address.
    symbols: Vec<(Range<u64>, Box<str>)>,
    pub(crate) eh_frame: Option<Section>,
    pub(crate) eh_frame_hdr: Option<Section>,
}

pub(crate) type Section = (Range<u64>, Arc<[u8]>);

impl Objects {
    pub(crate) fn get(&self, path: &Path) -> Arc<Object> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let read = || {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let bytes = path.is_absolute().then(|| fs::read(path).ok()).flatten();
            Arc::new(Object {
                file_name: name.trim_matches(['[', ']']).to_owned(),
                ..bytes.and_then(|bytes| parse(&bytes)).unwrap_or_default()
            })
        };
        known.entry(path.to_owned()).or_insert_with(read).clone()
    }
}

fn parse(bytes: &[u8]) -> Option<Object> {
    let file = object::File::parse(bytes).ok()?;
    let span = |start: u64, size| start..start.saturating_add(size);
    let section = |name| {
        let section = file.section_by_name(name)?;
        let data = section.data().ok()?;
        Some((span(section.address(), section.size()), data.into()))
    };
    let functions = (file.symbols().chain(file.dynamic_symbols()))
        .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0);
    let mut symbols: Vec<_> = functions
        .filter_map(|symbol| {
            let name: Box<str> = symbol.name().ok()?.into();
            Some((span(symbol.address(), symbol.size()), name))
        })
        .collect();
    // Of several names for one function, every build must choose the same.
    symbols.sort_unstable_by(|(a, x), (b, y)| (a.start, x.len(), x).cmp(&(b.start, y.len(), y)));
    symbols.dedup_by_key(|(range, _)| range.start);
    let segments = file.segments().map(|segment| {
        let (offset, size) = segment.file_range();
        (span(offset, size), segment.address())
    });
    Some(Object {
        file_name: String::new(),
        segments: segments.collect(),
        symbols,
        eh_frame: section(".eh_frame"),
        eh_frame_hdr: section(".eh_frame_hdr"),
    })
}

impl Object {
    /// What the loader added to its addresses, when it mapped `range` from this offset in the file.
    pub(crate) fn bias(&self, range: &Range<u64>, offset: u64) -> u64 {
        // Whole pages are mapped, so the ends of the neighbouring segments come too.
        let end = offset.saturating_add(range.end.saturating_sub(range.start));
        let overlap = |(segment, _): &&(Range<u64>, _)| {
            segment
                .end
                .min(end)
                .saturating_sub(segment.start.max(offset))
        };
        let shift = (self.segments.iter().max_by_key(overlap))
            .map_or(0, |(segment, address)| address.wrapping_sub(segment.start));
        range.start.wrapping_sub(offset).wrapping_sub(shift)
    }

    /// Code with no symbol goes by the file's name in brackets.
    pub(crate) fn locate(&self, address: u64, origin: Origin) -> Place {
        let after = self
            .symbols
            .partition_point(|(range, _)| range.start <= address);
        match self.symbols[..after].last() {
            Some((range, name)) if range.contains(&address) => Place {
                function: function(name, origin),
                size: range.end - range.start,
                offset: address - range.start,
            },
            _ => Place::unknown(format!("({})", self.file_name), origin),
        }
    }

    pub(crate) fn functions(&self, origin: Origin) -> impl Iterator<Item = Code> {
        let symbols = self.symbols.iter();
        symbols.map(move |(range, name)| {
            Code::new(function(name, origin), range.start, range.end - range.start)
        })
    }

    /// Where in the file an address is.
    pub(crate) fn file_offset(&self, address: u64) -> Option<u64> {
        self.segments.iter().find_map(|(range, start)| {
            let offset = range.start.checked_add(address.checked_sub(*start)?)?;
            range.contains(&offset).then_some(offset)
        })
    }
}

fn function(symbol: &str, origin: Origin) -> Function {
    let name = etalon_diff::demangle(symbol);
    Function { name, origin }
}
