//! A unified view of where two versions of a function part ways.

use std::collections::HashMap;

use itertools::Itertools;

use super::addresses::Addresses;
use super::instruction::{self, Operand, hash};
use super::module::{Function, Module, locals};
use crate::findings::Excerpt;
use crate::{excerpt, printable};

/// A line for the type, one for the locals, and one for each instruction.
struct Listing<'a> {
    module: &'a Module<'a>,
    signature: &'a str,
    shapes: Vec<u64>,
    /// Each line's offset in the body, and its operand.
    lines: Vec<(u64, Operand)>,
    text: HashMap<u64, String>,
}

/// Gives `None` for an import, and for a body beyond wasmprinter's limits.
pub(super) fn excerpt(
    a: &Function,
    b: &Function,
    addresses: &Addresses,
    scope: &str,
) -> Option<Excerpt> {
    // Calls line up by their callee, numbered as in A.
    let x = Listing::new(addresses.a, a, Some)?;
    let y = Listing::new(addresses.b, b, |callee| {
        addresses.functions.index_in_a(callee)
    })?;
    let lines = excerpt::align(&x.shapes, &y.shapes, |i, j| {
        match (x.lines[i].1, y.lines[j].1) {
            (Operand::Number(x), Operand::Number(y)) => addresses.agree(x, y),
            _ => true,
        }
    });
    let title = format!(
        "First difference in `{}`",
        printable::clip(&format!("{scope}{}", a.label()), 64)
    );
    Some(excerpt::unified(
        title,
        &lines,
        |i| x.show(i),
        |j| y.show(j),
    ))
}

impl<'a> Listing<'a> {
    fn new(
        module: &'a Module<'a>,
        function: &Function,
        identity: impl Fn(usize) -> Option<usize>,
    ) -> Option<Self> {
        let body = function.body.as_ref()?;
        let signature = module
            .types
            .get(function.type_index as usize)
            .map_or("(func)", String::as_str);
        let mut shapes = vec![hash(signature), hash(locals(body).ok()?)];
        let mut lines = vec![(0, Operand::None); 2];
        instruction::decode(body, |instruction| {
            let callee = match instruction.operand {
                Operand::Function(callee) => identity(callee as usize),
                _ => None,
            };
            shapes.push(hash((instruction.shape(&module.types), callee)));
            lines.push((instruction.offset, instruction.operand));
        })
        .ok()?;
        Some(Self {
            module,
            signature,
            shapes,
            lines,
            text: print(body.as_bytes())?,
        })
    }

    fn show(&self, line: usize) -> String {
        let (offset, operand) = self.lines[line];
        let text = self.text.get(&offset).map_or("", String::as_str);
        let mnemonic = text.split(' ').next().unwrap_or_default();
        match operand {
            _ if line == 0 => self.signature.into(),
            _ if line == 1 => self.locals(),
            _ if line == self.lines.len() - 1 => "end".into(),
            Operand::Function(index)
                if let Some(callee) = self.module.functions.get(index as usize) =>
            {
                format!("{mnemonic} {}", callee.label())
            }
            Operand::Type(index) if let Some(ty) = self.module.types.get(index as usize) => {
                format!("{mnemonic} {ty}")
            }
            _ => text.into(),
        }
    }

    /// Compilers declare locals by the dozen, so a run of one type is counted.
    fn locals(&self) -> String {
        let declared = self
            .text
            .values()
            .find_map(|text| text.strip_prefix("(local ")?.strip_suffix(')'));
        let Some(declared) = declared else {
            return "(no locals)".into();
        };
        let types: Vec<_> = declared.split(' ').collect();
        let mut runs = types.chunk_by(|x, y| x == y).map(|run| match run.len() {
            1 => run[0].into(),
            length => format!("{}*{length}", run[0]),
        });
        format!("(local {})", runs.join(" "))
    }
}

/// The text at each offset of a body. wasmprinter prints whole modules only, so the body goes
/// into a module of its own.
fn print(body: &[u8]) -> Option<HashMap<u64, String>> {
    const ONE_FUNCTION: &[u8] = b"\0asm\x01\0\0\0\x01\x04\x01\x60\0\0\x03\x02\x01\0\x0a";
    let padded = |size: usize| {
        [0, 7, 14, 21, 28].map(|bit| (size >> bit) as u8 & 0x7f | if bit < 28 { 0x80 } else { 0 })
    };
    let module = [
        ONE_FUNCTION,
        &padded(body.len() + 6),
        &[1],
        &padded(body.len()),
        body,
    ]
    .concat();
    let start = (module.len() - body.len()) as u64;
    let mut storage = String::new();
    let mut config = wasmprinter::Config::new();
    let lines = config
        .indent_text("")
        .offsets_and_lines(&module, &mut storage)
        .ok()?;
    Some(
        lines
            .filter_map(|(offset, text)| Some((offset?.checked_sub(start)?, text.trim().into())))
            .collect(),
    )
}
