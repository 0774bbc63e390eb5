//! Says plainly why a file cannot be loaded as an engine, before anything tries to.

use std::fs::{self, File};
use std::path::Path;

use etalon_support::{Failure, IoContext, Result};
use etalon_workspace::{FileDigest, Platform};
use itertools::Itertools;
use object::elf::FileHeader64;
use object::read::elf::{ElfFile64, SectionTable};
use object::{Architecture, Endianness, Object, ObjectKind, ObjectSymbol, ReadCache};

use crate::Session;
use crate::artifact::only_library;

const SYMBOLS: [&str; 5] = [
    "wasm_bench_create",
    "wasm_bench_compile",
    "wasm_bench_instantiate",
    "wasm_bench_execute",
    "wasm_bench_free",
];

type Data<'a> = &'a ReadCache<File>;
type Glibc = Vec<u32>;

/// Checks that a library suits this machine's architecture and glibc, and exports the ABI's symbols.
pub fn check_library(path: &Path) -> Result<()> {
    let needed = inspect(path, &Platform::host())?;
    let dotted = |version: &Glibc| version.iter().join(".");
    if let Some((needed, present)) = needed.zip(host_glibc())
        && needed > present
    {
        return Err(Failure::environment(format!(
            "it needs glibc {}, and this machine has {}; build it against an older glibc, or measure on a newer system",
            dotted(&needed),
            dotted(&present)
        )));
    }
    Ok(())
}

/// Checks that a build's files hold one engine for the platform being built for.
pub(crate) fn check_files(session: &Session, folder: &Path, files: &[FileDigest]) -> Result<()> {
    let library = only_library(files)?;
    let platform = &session.workspace.settings.platform;
    let inspected = inspect(&folder.join(library.path.as_path()), platform);
    inspected
        .map(drop)
        .map_err(|failure| Failure::check(failure).about(&library.path))
}

/// Gives the newest glibc version that it needs.
fn inspect(path: &Path, platform: &Platform) -> Result<Option<Glibc>> {
    let data = ReadCache::new(File::open(path).reading(path)?);
    let elf = ElfFile64::<Endianness, Data>::parse(&data)
        .ok()
        .filter(|elf| elf.kind() == ObjectKind::Dynamic);
    let elf = elf.ok_or_else(|| {
        Failure::input("it is not a whole 64-bit Linux shared library; give an engine's .so file")
    })?;
    let architecture = match elf.architecture() {
        Architecture::X86_64 => "amd64".to_owned(),
        Architecture::Aarch64 => "arm64".to_owned(),
        other => format!("{other:?}").to_lowercase(),
    };
    if architecture != platform.architecture() {
        return Err(Failure::input(format!(
            "it is built for {architecture}, not {}; get one for {platform}",
            platform.architecture()
        )));
    }
    let defined = elf
        .dynamic_symbols()
        .filter(|symbol| !symbol.is_undefined());
    let defined: Vec<_> = defined.filter_map(|symbol| symbol.name().ok()).collect();
    // A library stripped of its section headers shows no symbols here, and is left to the loader.
    let is_readable = !elf.elf_section_table().is_empty();
    let missing = SYMBOLS.iter().find(|symbol| !defined.contains(symbol));
    if is_readable && let Some(missing) = missing {
        return Err(Failure::input(format!(
            "it is not an engine, as it does not export `{missing}`; give a library with Sightglass's `wasm_bench_*` interface"
        )));
    }
    let needed = needed_versions(elf.elf_section_table(), elf.endian(), &data);
    Ok(needed.ok().and_then(newest))
}

type Sections<'a> = SectionTable<'a, FileHeader64<Endianness>, Data<'a>>;

fn needed_versions<'a>(
    sections: &Sections<'a>,
    endian: Endianness,
    data: Data<'a>,
) -> object::Result<Vec<&'a [u8]>> {
    let mut names = Vec::new();
    if let Some((mut files, link)) = sections.gnu_verneed(endian, data)? {
        let strings = sections.strings(endian, data, link)?;
        while let Some((_, mut versions)) = files.next()? {
            while let Some(version) = versions.next()? {
                names.push(version.name(endian, strings)?);
            }
        }
    }
    Ok(names)
}

/// The newest version that this process's C library defines, if that is glibc.
fn host_glibc() -> Option<Glibc> {
    let maps = fs::read_to_string("/proc/self/maps").ok()?;
    let line = maps
        .lines()
        .find(|line| line.ends_with("/libc.so.6") || line.contains("/libc-2."))?;
    let data = ReadCache::new(File::open(&line[line.find('/')?..]).ok()?);
    let elf = ElfFile64::<Endianness, Data>::parse(&data).ok()?;
    let sections = elf.elf_section_table();
    let endian = elf.endian();
    let (mut versions, link) = sections.gnu_verdef(endian, &data).ok()??;
    let strings = sections.strings(endian, &data, link).ok()?;
    let mut names = Vec::new();
    while let Some((_, mut definitions)) = versions.next().ok()? {
        names.push(definitions.next().ok()??.name(endian, strings).ok()?);
    }
    newest(names)
}

fn newest(names: Vec<&[u8]>) -> Option<Glibc> {
    let numbers = |name: &[u8]| {
        str::from_utf8(name)
            .ok()?
            .strip_prefix("GLIBC_")?
            .split('.')
            .map(|part| part.parse().ok())
            .collect()
    };
    names.into_iter().filter_map(numbers).max()
}
