//! Which addresses in A and B lead to the same thing.

use object::Architecture;

use super::image::{Image, Slot, Symbol};
use crate::bytes::word;
use crate::pairing::Pairing;
use crate::region::ChangedStrings;

pub(super) struct References<'a> {
    a: &'a Image<'a>,
    b: &'a Image<'a>,
    symbols: &'a Pairing<'a, Symbol<'a>>,
    changed_strings: ChangedStrings,
}

impl<'a> References<'a> {
    pub(super) fn new(a: &'a Image, b: &'a Image, symbols: &'a Pairing<Symbol>) -> Self {
        let constants = Pairing::new(&a.regions, &b.regions)
            .by(|(name, _)| name.starts_with(".rodata").then_some(name));
        Self {
            a,
            b,
            symbols,
            changed_strings: ChangedStrings::new(constants.pairs().map(|(x, y)| (x.1, y.1))),
        }
    }

    /// If `offset` lies in a reference to the same thing on both sides, the offset after it.
    pub(super) fn moved(&self, x: &Symbol, y: &Symbol, offset: usize) -> Option<usize> {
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
        self.same_place(p, q) || self.same_slot(p, q) || self.same_jump_table(p, q)
    }

    fn same_place(&self, p: u64, q: u64) -> bool {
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
            _ => {
                name == other_name
                    && (here.moved(p, there, q) || self.changed_strings.start_at(p, q))
            }
        }
    }

    /// Whether the loader stores a pointer to the same thing at both addresses.
    fn same_slot(&self, p: u64, q: u64) -> bool {
        match (self.a.slots.get(&p), self.b.slots.get(&q)) {
            (Some(Slot::Address(p)), Some(Slot::Address(q))) => self.same_place(*p, *q),
            (Some(Slot::Symbol(x)), Some(Slot::Symbol(y))) => x == y,
            _ => false,
        }
    }

    /// The entries of a `switch` table count from its start, so they change when it moves.
    fn same_jump_table(&self, p: u64, q: u64) -> bool {
        let first_case = |image: &Image, table: u64| {
            let entry = i32::from_le_bytes(word(image.region_at(table)?.1.at(table, 4), 0)?);
            let case = table.wrapping_add_signed(entry.into());
            image.symbols[image.symbol_at(case)?]
                .is_function
                .then_some(case)
        };
        first_case(self.a, p)
            .zip(first_case(self.b, q))
            .is_some_and(|(p, q)| self.same_place(p, q))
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
