//! Matches symbols, and sets those that changed apart from those that refer to something that moved.

use object::Architecture;

use super::image::{Image, Symbol};
use crate::findings::{Findings, Table};
use crate::pairing::Pairing;
use crate::printable::{self, demangle};
use crate::region::{first_unexcused, word};
use crate::{excerpt, suspects};

pub(super) fn compare(a: &Image, b: &Image, findings: &mut Findings) {
    let symbols = Pairing::new(&a.symbols, &b.symbols)
        .by(|symbol| Some((&symbol.name, symbol.region.size)))
        .by(|symbol| Some(&symbol.name))
        .by(|symbol| Some((demangle(&symbol.name), symbol.region.size)))
        .by(|symbol| Some(demangle(&symbol.name)));
    let references = References {
        a,
        b,
        symbols: &symbols,
    };
    let mut first: Option<(&Symbol, &Symbol, usize)> = None;
    for (x, y) in symbols.pairs() {
        let offset = first_unexcused(x.region.bytes, y.region.bytes, |offset| {
            references.moved(x, y, offset)
        });
        let table = table(x, findings);
        if offset.is_some() || x.region.size != y.region.size {
            table.add(
                || demangle(&x.name),
                Some(x.region.size),
                Some(y.region.size),
            );
        } else if x.region.bytes != y.region.bytes {
            table.shifted += 1;
        }
        if first.is_none_or(|(shown, ..)| x.is_function && !shown.is_function)
            && let Some(offset) = offset
        {
            first = Some((x, y, offset));
        }
    }
    // A stripped file has lost the names, not the functions.
    if a.has_names() == b.has_names() {
        for x in symbols.only_in_a() {
            table(x, findings).add(|| demangle(&x.name), Some(x.region.size), None);
        }
        for y in symbols.only_in_b() {
            table(y, findings).add(|| demangle(&y.name), None, Some(y.region.size));
        }
    }
    note_renamed(&symbols, findings);
    if let Some((x, y)) = symbols.first_swap(|symbol| symbol.is_function) {
        suspects::reordered(&demangle(&x.name), &demangle(&y.name), "the code", findings);
    }
    if let Some((x, y, offset)) = first {
        let title = format!(
            "First difference in `{}`, at offset {offset:#x}",
            printable::clip(&demangle(&x.name), 44)
        );
        findings.excerpt = Some(excerpt::bytes(
            title,
            (x.region.bytes, offset),
            (y.region.bytes, offset),
        ));
    }
}

/// Looks for renamed functions in files whose code is the same.
pub(super) fn compare_names(a: &Image, b: &Image, findings: &mut Findings) {
    // Without the full table, a function may go by another of its aliases.
    if a.has_names() && b.has_names() {
        let symbols = Pairing::new(&a.symbols, &b.symbols)
            .by(|symbol| Some(&symbol.name))
            .by(|symbol| Some(symbol.region.address));
        note_renamed(&symbols, findings);
    }
}

fn note_renamed(symbols: &Pairing<Symbol>, findings: &mut Findings) {
    if let Some((x, y)) = symbols
        .pairs()
        .find(|(x, y)| x.is_function && x.name != y.name)
    {
        suspects::renamed(&x.name, &y.name, "the symbol table", findings);
    }
}

fn table<'a>(symbol: &Symbol, findings: &'a mut Findings) -> &'a mut Table {
    if symbol.is_function {
        &mut findings.functions
    } else {
        &mut findings.data
    }
}

struct References<'a> {
    a: &'a Image<'a>,
    b: &'a Image<'a>,
    symbols: &'a Pairing<'a, Symbol<'a>>,
}

impl References<'_> {
    /// If `offset` lies in a reference to the same thing on both sides, the offset after it.
    fn moved(&self, x: &Symbol, y: &Symbol, offset: usize) -> Option<usize> {
        if !x.is_function {
            let start = offset / 8 * 8;
            let [p, q] =
                [x, y].map(|symbol| word(symbol.region.bytes, start).map(u64::from_le_bytes));
            return self.same_target(p?, q?).then_some(start + 8);
        }
        if self.a.architecture != Architecture::X86_64 {
            return None;
        }
        let start = (offset.saturating_sub(3)..=offset).find(|&start| {
            // A displacement counts from the end of its instruction, after any immediate.
            [0, 1, 4].into_iter().any(|immediate| {
                let [p, q] = [x, y].map(|symbol| x86_target(symbol, start, immediate));
                p.zip(q).is_some_and(|(p, q)| self.same_target(p, q))
            })
        })?;
        Some(start + 4)
    }

    fn same_target(&self, p: u64, q: u64) -> bool {
        let (Some((name, here)), Some((other_name, there))) =
            (self.a.region_at(p), self.b.region_at(q))
        else {
            return false;
        };
        match (self.a.symbol_at(p), self.b.symbol_at(q)) {
            (Some(i), Some(j)) => {
                self.symbols.index_in_b(i) == Some(j)
                    && p - self.a.symbols[i].region.address == q - self.b.symbols[j].region.address
            }
            _ => name == other_name && here.moved(p, there, q),
        }
    }
}

/// Where the four bytes at `start` lead, if they follow a call, a jump, or a ModR/M byte that
/// addresses relative to the instruction pointer.
fn x86_target(function: &Symbol, start: usize, immediate: u64) -> Option<u64> {
    let code = function.region.bytes;
    let relative = match code.get(..start)? {
        [.., 0xe8 | 0xe9] | [.., 0x0f, 0x80..=0x8f] => immediate == 0,
        [.., modrm] => modrm & 0xc7 == 0x05,
        [] => false,
    };
    let displacement = i32::from_le_bytes(word(code, start)?);
    let next = function
        .region
        .address
        .wrapping_add(start as u64 + 4 + immediate);
    relative.then(|| next.wrapping_add_signed(displacement.into()))
}
