//! Matches functions, and sets those that changed apart from those whose callees or data moved.

use std::collections::HashMap;

use super::addresses::Addresses;
use super::disassembly;
use super::instruction::{self, Operand};
use super::module::{Function, Module};
use crate::findings::Findings;
use crate::pairing::Pairing;
use crate::{printable, suspects};

/// Tries the surest evidence first. Names repeat, for static and for generic functions, and may be
/// missing altogether.
pub(super) fn pair<'a>(a: &'a Module<'a>, b: &'a Module<'a>) -> Pairing<'a, Function<'a>> {
    let pairing = Pairing::new(&a.functions, &b.functions);
    if ["import", "function", "code"]
        .iter()
        .all(|name| a.section(name) == b.section(name))
    {
        return pairing.by(|f| Some(f.index));
    }
    let named = |module: &Module| {
        module
            .functions
            .iter()
            .any(|f| f.body.is_some() && f.name.is_some())
    };
    let both_named = named(a) && named(b);
    pairing
        .by(|f| f.import)
        .by(|f| Some((f.name?, f.shape, f.numbers, f.surroundings)))
        .by(|f| Some((f.name?, f.shape)))
        .by(|f| f.name)
        .by(|f| Some((printable::demangle(f.name?), f.shape)))
        .by(|f| f.name.map(printable::demangle))
        .by(|f| f.export)
        .by(|f| Some((f.shape, f.numbers, f.surroundings)))
        .by(|f| (!both_named).then_some((f.shape, f.numbers)))
        .by(|f| (!both_named).then_some((f.shape, f.surroundings)))
        .by_position(|f, g| {
            f.body.is_some() && g.body.is_some() && (f.name.is_none() || g.name.is_none())
        })
        .by(|f| (!both_named).then_some(f.shape))
}

pub(super) fn compare(addresses: &Addresses, scope: &str, findings: &mut Findings) {
    let Addresses { a, b, .. } = addresses;
    let pairing = addresses.functions;
    let label = |function: &Function| format!("{scope}{}", function.label());
    let size = |function: &Function| Some(function.code().len() as u64);
    for (f, g) in pairing.pairs() {
        let same_type = a.types.get(f.type_index as usize) == b.types.get(g.type_index as usize);
        if !same_type || !equivalent(f, g, addresses) {
            findings.functions.add(|| label(f), size(f), size(g));
            if findings.excerpt.is_none() {
                findings.excerpt = disassembly::excerpt(f, g, addresses, scope);
            }
        } else if f.code() != g.code() {
            findings.functions.shifted += 1;
        }
        if let (Some(x), Some(y)) = (f.name, g.name)
            && x != y
        {
            suspects::renamed(x, y, &format!("{scope}the name section"), findings);
        }
    }
    for f in pairing.only_in_a() {
        findings.functions.add(|| label(f), size(f), None);
    }
    for g in pairing.only_in_b() {
        findings.functions.add(|| label(g), None, size(g));
    }
    // Without names, look-alikes may be paired crosswise, which must not pass for a new order.
    let mut shapes = HashMap::new();
    for f in a.functions.iter().chain(&b.functions) {
        *shapes.entry((f.name, f.shape)).or_insert(0) += 1;
    }
    let distinct = |f: &Function| f.body.is_some() && shapes[&(f.name, f.shape)] <= 2;
    let known = |f: &Function| distinct(f) || f.export.is_some();
    if let Some((first, second)) = pairing.first_swap(known) {
        let place = format!("{scope}the code section");
        suspects::reordered(&first.label(), &second.label(), &place, findings);
    }
}

fn equivalent(f: &Function, g: &Function, addresses: &Addresses) -> bool {
    f.shape == g.shape
        && f.callees
            .iter()
            .zip(&g.callees)
            .all(|(&x, &y)| addresses.same_function(x, y))
        && (f.numbers == g.numbers
            || numbers(f)
                .into_iter()
                .zip(numbers(g))
                .all(|(x, y)| addresses.agree(x, y)))
}

fn numbers(function: &Function) -> Vec<u64> {
    let mut numbers = Vec::new();
    if let Some(body) = &function.body {
        instruction::decode(body, |instruction| {
            if let Operand::Number(number) = instruction.operand {
                numbers.push(number);
            }
        })
        .expect("the body was decoded when the module was read");
    }
    numbers
}
