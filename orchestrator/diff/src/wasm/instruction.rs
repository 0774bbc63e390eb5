//! Instructions, with the one operand set apart that a linker may have rewritten.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use wasmparser::{BinaryReader, BlockType, FunctionBody, Operator, Result};

#[derive(Clone, Copy, Hash, PartialEq, Eq)]
pub(super) enum Operand {
    None,
    Function(u32),
    Type(u32),
    /// A constant or a memory offset, either of which may be an address.
    Number(u64),
}

pub(super) struct Instruction<'a> {
    /// The offset from the start of the body.
    pub(super) offset: u64,
    /// The bytes before and after the operand.
    fixed: (&'a [u8], &'a [u8]),
    pub(super) operand: Operand,
}

impl Instruction<'_> {
    /// A hash of what stays the same wherever functions, types and data are placed.
    pub(super) fn shape(&self, types: &[String]) -> u64 {
        match self.operand {
            Operand::Type(index) => hash((self.fixed, types.get(index as usize))),
            _ => hash(self.fixed),
        }
    }
}

pub(super) fn decode<'a>(
    body: &FunctionBody<'a>,
    mut visit: impl FnMut(Instruction<'a>),
) -> Result<()> {
    let start = body.range().start;
    let mut operators = body.get_operators_reader()?;
    while !operators.eof() {
        let (operator, offset) = operators.read_with_offset()?;
        let bytes = slice(
            body.as_bytes(),
            offset - start..operators.original_position() - start,
        );
        let (operand, at) = operand(&operator, bytes)?;
        let fixed = (
            slice(bytes, 0..at.start),
            slice(bytes, at.end..bytes.len() as u64),
        );
        visit(Instruction {
            offset: offset - start,
            fixed,
            operand,
        });
    }
    operators.finish()
}

/// The operand, and where it lies in the instruction's bytes.
fn operand(operator: &Operator, bytes: &[u8]) -> Result<(Operand, Range<u64>)> {
    use Operator::*;
    let mut reader = BinaryReader::new(bytes, 0);
    let opcode = reader.read_u8()?;
    let end = bytes.len() as u64;
    Ok(match *operator {
        Call { function_index } | ReturnCall { function_index } | RefFunc { function_index } => {
            (Operand::Function(function_index), 1..end)
        }
        CallIndirect { type_index, .. } | ReturnCallIndirect { type_index, .. } => {
            reader.read_var_u32()?;
            (Operand::Type(type_index), 1..reader.original_position())
        }
        Block {
            blockty: BlockType::FuncType(index),
        }
        | Loop {
            blockty: BlockType::FuncType(index),
        }
        | If {
            blockty: BlockType::FuncType(index),
        } => (Operand::Type(index), 1..end),
        I32Const { value } => (Operand::Number(value.cast_unsigned().into()), 1..end),
        I64Const { value } => (Operand::Number(value.cast_unsigned()), 1..end),
        _ if accesses_memory(opcode, &mut reader)? => {
            const NAMES_A_MEMORY: u32 = 1 << 6;
            if reader.read_var_u32()? & NAMES_A_MEMORY != 0 {
                reader.read_var_u32()?;
            }
            let start = reader.original_position();
            (
                Operand::Number(reader.read_var_u64()?),
                start..reader.original_position(),
            )
        }
        _ => (Operand::None, end..end),
    })
}

/// This goes by opcode, since wasmparser has over a hundred variants for memory accesses. It reads
/// the rest of the opcode.
fn accesses_memory(opcode: u8, reader: &mut BinaryReader) -> Result<bool> {
    const VECTOR: u8 = 0xfd;
    const ATOMIC: u8 = 0xfe;
    Ok(match opcode {
        0x28..=0x3e => true,
        VECTOR => matches!(reader.read_var_u32()?, 0x00..=0x0b | 0x54..=0x5d),
        ATOMIC => matches!(reader.read_var_u32()?, 0x00..=0x02 | 0x10..=0x4e),
        _ => false,
    })
}

/// Gives no bytes for a range that runs past the end, which the parser goes on to report.
pub(super) fn slice(bytes: &[u8], range: Range<u64>) -> &[u8] {
    bytes
        .get(range.start as usize..range.end as usize)
        .unwrap_or_default()
}

pub(super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
