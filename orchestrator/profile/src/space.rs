//! What code a process has at each address.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use etalon_model::{Function, Origin};

use crate::objects::{Object, Objects};
use crate::perf_map::PerfMap;

/// The worker that is profiled.
#[derive(Clone)]
pub struct ProfiledProcess {
    pub process: u32,
    /// The engine's library.
    pub library: Option<PathBuf>,
    /// The native program, if there is no library, which the worker runs from a copy in memory.
    pub program: Option<PathBuf>,
    pub objects: Objects,
}

#[derive(Clone)]
pub(crate) struct Mapping {
    pub(crate) range: Range<u64>,
    pub(crate) bias: u64,
    /// This is `None` for Etalon's code, which is not worth reading.
    pub(crate) object: Option<Arc<Object>>,
    pub(crate) origin: Origin,
}

/// The executable mappings of files.
#[derive(Default)]
pub(crate) struct AddressSpace(Vec<Mapping>);

impl ProfiledProcess {
    /// Gives `None` for memory that is not backed by a file.
    pub(crate) fn mapping(&self, range: Range<u64>, offset: u64, file: &str) -> Option<Mapping> {
        let path = Path::new(file);
        let library = || self.library.as_ref()?.canonicalize().ok();
        let (path, origin) = match &self.program {
            Some(program) if file.starts_with("/memfd:") => (Some(&**program), Origin::Guest),
            _ if file == "[vdso]" => (Some(path), Origin::System),
            _ if !file.starts_with('/') || file.starts_with("//") => return None,
            _ if library().as_deref() == Some(path) => (Some(path), Origin::Engine),
            _ if std::env::current_exe().is_ok_and(|etalon| etalon == path) => {
                (None, Origin::System)
            }
            _ => (Some(path), Origin::System),
        };
        let object = path.map(|path| self.objects.get(path));
        Some(Mapping {
            bias: object
                .as_ref()
                .map_or(0, |object| object.bias(&range, offset)),
            range,
            object,
            origin,
        })
    }

    /// The process's executable mappings, as `/proc` lists them now.
    pub(crate) fn mappings(&self) -> Vec<Mapping> {
        let listing = fs::read(format!("/proc/{}/maps", self.process)).unwrap_or_default();
        let hex = |text| u64::from_str_radix(text, 16).ok();
        let listing = String::from_utf8_lossy(&listing);
        let mappings = listing.lines().filter_map(|line| {
            let [range, rights, offset, _, _, file] = line.splitn(6, ' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let (start, end) = range.split_once('-').filter(|_| rights.contains('x'))?;
            self.mapping(hex(start)?..hex(end)?, hex(offset)?, file.trim_start())
        });
        mappings.collect()
    }
}

impl AddressSpace {
    pub(crate) fn add(&mut self, mapping: Mapping) {
        self.0.push(mapping);
    }

    pub(crate) fn find(&self, address: u64) -> Option<&Mapping> {
        self.0
            .iter()
            .rfind(|mapping| mapping.range.contains(&address))
    }

    pub(crate) fn locate(&self, address: u64, generated: &PerfMap) -> Place {
        if let Some(place) = generated.locate(address) {
            return place;
        }
        let Some(mapping) = self.find(address) else {
            return Place::unknown("(generated code)".into(), Origin::Guest);
        };
        match &mapping.object {
            Some(object) => object.locate(address.wrapping_sub(mapping.bias), mapping.origin),
            None => Place::unknown("(etalon)".into(), mapping.origin),
        }
    }
}

/// Where in a function an address is. The size tells apart functions that have one name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub(crate) function: Function,
    pub(crate) size: u64,
    pub(crate) offset: u64,
}

impl Place {
    /// Somewhere in code that has no symbol.
    pub(crate) fn unknown(name: String, origin: Origin) -> Self {
        Self {
            function: Function { name, origin },
            size: 0,
            offset: 0,
        }
    }
}
