//! Matches symbols, and sets those that changed apart from those that refer to something that moved.

use std::collections::HashMap;

use super::hash_order;
use super::image::{Image, Symbol};
use super::references::References;
use crate::bytes::first_unexplained;
use crate::findings::{Findings, Table};
use crate::pairing::Pairing;
use crate::printable::{self, demangle};
use crate::{excerpt, suspects};

pub(super) fn compare(a: &Image, b: &Image, findings: &mut Findings) {
    let symbols = Pairing::new(&a.symbols, &b.symbols)
        .by(|symbol| Some((&symbol.name, symbol.region.size)))
        .by(|symbol| Some(&symbol.name))
        .by(|symbol| Some((demangle(&symbol.name), symbol.region.size)))
        .by(|symbol| Some(demangle(&symbol.name)));
    let references = References::new(a, b, &symbols);
    let mut first: Option<(&Symbol, &Symbol, usize)> = None;
    for (x, y) in symbols.pairs() {
        let offset = first_unexplained(x.region.bytes, y.region.bytes, |offset| {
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
    note_reordered(&symbols, findings);
    if let Some((x, y, offset)) = first {
        let title = format!(
            "First difference in `{}`, at offset {offset:#x}",
            printable::clip(&demangle(&x.name), 44)
        );
        findings.excerpt = Some(excerpt::bytes(
            title,
            x.region.bytes,
            y.region.bytes,
            offset,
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
        let mut renamed: Vec<_> = symbols.pairs().filter(|(x, y)| x.name != y.name).collect();
        renamed.sort_by_key(|(x, _)| !x.is_function);
        for (x, y) in &renamed {
            let [a_size, b_size] = [x, y].map(|symbol| Some(symbol.region.size));
            findings.renamed.add(|| demangle(&x.name), a_size, b_size);
        }
        let names: Vec<_> = renamed.iter().map(|(x, y)| [&*x.name, &*y.name]).collect();
        if !hash_order::explain(&names, findings) {
            note_renamed(&symbols, findings);
        }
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

fn note_reordered(symbols: &Pairing<Symbol>, findings: &mut Findings) {
    // Namesakes may be paired crosswise, which must not pass for a new order.
    let mut uses = HashMap::new();
    for (x, y) in symbols.pairs() {
        *uses.entry(&x.name).or_insert(0) += if x.name == y.name { 1 } else { 2 };
    }
    if let Some((x, y)) = symbols.first_swap(|x| x.is_function && uses[&x.name] == 1) {
        match [x, y].map(|symbol| demangle(&symbol.name)) {
            [first, second] if first != second => {
                suspects::reordered(&first, &second, "the code", findings)
            }
            _ => suspects::reordered(&x.name, &y.name, "the code", findings),
        }
    }
}

fn table<'a>(symbol: &Symbol, findings: &'a mut Findings) -> &'a mut Table {
    if symbol.is_function {
        &mut findings.functions
    } else {
        &mut findings.data
    }
}
