//! A function's instructions, each with its samples.

use std::collections::{BTreeSet, HashMap};

use capstone::arch::{BuildsCapstone, arm64, x86};
use capstone::{Capstone, Insn};
use etalon_model::{Code, Profile};
use etalon_support::{Failure, Result};
use itertools::Itertools;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Instruction {
    pub offset: u64,
    pub mnemonic: String,
    /// A branch within the function has its target's offset, and a call its target's name.
    pub operands: String,
    pub samples: u64,
    #[serde(skip)]
    pub(crate) is_branch: bool,
}

/// `arch` is that of the host that took the profile.
pub fn disassemble(profile: &Profile, code: &Code, arch: &str) -> Result<Vec<Instruction>> {
    let capstone = match arch {
        "x86_64" => Capstone::new().x86().mode(x86::ArchMode::Mode64).build(),
        "aarch64" => Capstone::new().arm64().mode(arm64::ArchMode::Arm).build(),
        _ => {
            return Err(Failure::input(format!(
                "there is no disassembler for {arch}, only for x86_64 and aarch64"
            )));
        }
    };
    let functions = profile.code.iter();
    let mut decoder = Decoder {
        capstone: &capstone.map_err(Failure::environment)?,
        code,
        names: functions
            .map(|other| (other.address, &*other.function.name))
            .collect(),
        unit: if arch == "x86_64" { 1 } else { 4 },
        starts: code
            .samples
            .iter()
            .map(|&(offset, _)| offset as usize)
            .collect(),
        constants: BTreeSet::new(),
        instructions: Vec::new(),
    };
    let mut offset = 0;
    while offset < code.bytes.len() {
        offset += decoder.decode(offset);
    }
    let mut instructions = decoder.instructions;
    for &(offset, samples) in &code.samples {
        let after = instructions.partition_point(|instruction| instruction.offset <= offset);
        if let Some(instruction) = instructions[..after].last_mut() {
            instruction.samples = instruction.samples.saturating_add(samples);
        }
    }
    Ok(instructions)
}

/// Compilers put jump tables and constants among the instructions, where a decoder would lose step.
struct Decoder<'a> {
    capstone: &'a Capstone,
    code: &'a Code,
    /// Functions by their addresses.
    names: HashMap<u64, &'a str>,
    /// The length of the shortest instruction.
    unit: usize,
    /// Offsets at which an instruction is known to begin.
    starts: BTreeSet<usize>,
    /// Offsets that an instruction reads from.
    constants: BTreeSet<usize>,
    instructions: Vec<Instruction>,
}

fn hexadecimal(text: &str) -> Option<u64> {
    u64::from_str_radix(text.trim_start_matches('#').trim_start_matches("0x"), 16).ok()
}

impl Decoder<'_> {
    /// Decodes what is at the offset, and gives its length.
    fn decode(&mut self, offset: usize) -> usize {
        let end = self.starts.range(offset + 1..).next().copied();
        let end = end.unwrap_or(usize::MAX).min(self.code.bytes.len());
        let bytes = &self.code.bytes[offset..end];
        if self.constants.contains(&offset) && !self.starts.contains(&offset) {
            return self.data(offset, bytes);
        }
        let address = self.code.address.wrapping_add(offset as u64);
        let decoded = self.capstone.disasm_count(bytes, address, 1);
        let Some(instruction) = decoded.as_ref().ok().and_then(|all| all.first()) else {
            return self.data(offset, &bytes[..self.unit.min(bytes.len())]);
        };
        let is_indirect_jump = self.add(offset, instruction);
        let length = instruction.len();
        length
            + if is_indirect_jump {
                self.jump_table(offset + length)
            } else {
                0
            }
    }

    /// Gives whether it jumps to the address in a register.
    fn add(&mut self, offset: usize, instruction: &Insn) -> bool {
        let mnemonic = instruction.mnemonic().unwrap_or_default();
        let mut operands = instruction.op_str().unwrap_or_default().to_owned();
        let is_branch = ["j", "call", "b.", "cb", "tb"]
            .iter()
            .any(|start| mnemonic.starts_with(start))
            && !["cbw", "tbl", "tbx"].contains(&mnemonic)
            || ["b", "bl"].contains(&mnemonic);
        let last = operands.rfind(' ').map_or(0, |space| space + 1);
        if let Some(target) = hexadecimal(&operands[last..]).filter(|_| is_branch) {
            let inside = target.wrapping_sub(self.code.address);
            let text = match self.names.get(&target) {
                Some(name) => format!("<{name}>"),
                None if inside < self.code.size => {
                    self.starts.insert(inside as usize);
                    format!("{inside:#x}")
                }
                None => "<elsewhere>".into(),
            };
            operands.replace_range(last.., &text);
        }
        let relative = operands
            .split_once("[rip + ")
            .and_then(|(_, rest)| hexadecimal(rest.split(']').next()?));
        if let Some(distance) = relative.filter(|_| mnemonic != "lea") {
            self.constants
                .insert(offset + instruction.len() + distance as usize);
        }
        let is_indirect_jump = mnemonic == "br" || (mnemonic == "jmp" && operands.starts_with('r'));
        self.push(offset, mnemonic, operands, is_branch);
        is_indirect_jump
    }

    /// Wasmtime's tables follow their jump, and hold 32-bit distances from their own start. Gives
    /// the table's length, which is zero if there is none.
    fn jump_table(&mut self, table: usize) -> usize {
        let bytes = &self.code.bytes;
        let mut offset = table;
        while let Some(entry) = bytes[offset..].first_chunk()
            && self.starts.range(offset..offset + 4).next().is_none()
            && let Some(target) = table.checked_add_signed(i32::from_le_bytes(*entry) as isize)
            && target < bytes.len()
            && !(table..offset + 4).contains(&target)
        {
            self.starts.insert(target);
            self.push(offset, ".case", format!("{target:#x}"), true);
            offset += 4;
        }
        offset - table
    }

    fn data(&mut self, offset: usize, bytes: &[u8]) -> usize {
        for (index, line) in bytes.chunks(8).enumerate() {
            let text = line.iter().map(|byte| format!("{byte:02x}")).join(" ");
            self.push(offset + 8 * index, ".bytes", text, false);
        }
        bytes.len()
    }

    fn push(&mut self, offset: usize, mnemonic: &str, operands: String, is_branch: bool) {
        self.instructions.push(Instruction {
            offset: offset as u64,
            mnemonic: mnemonic.into(),
            operands,
            samples: 0,
            is_branch,
        });
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn listing(arch: &str, bytes: &str, samples: &[(u64, u64)]) -> Vec<Instruction> {
        let bytes = bytes.replace(' ', "");
        let profile = json!({
            "benchmark": "b", "engine": "e", "phase": "execution", "event": "cpu-nanoseconds",
            "period": 1, "iterations": [1], "functions": [], "stacks": [],
            "code": [
                {"name": "f", "origin": "guest", "address": 0x1000, "size": bytes.len() / 2, "bytes": bytes, "samples": samples},
                {"name": "callee", "origin": "guest", "address": 0x1100, "size": 1},
            ],
        });
        let profile: Profile = serde_json::from_value(profile).unwrap();
        disassemble(&profile, &profile.code[0], arch).unwrap()
    }

    fn texts(instructions: &[Instruction]) -> Vec<String> {
        let text =
            |line: &Instruction| format!("{} {} {}", line.samples, line.mnemonic, line.operands);
        instructions
            .iter()
            .map(|line| text(line).trim().to_owned())
            .collect()
    }

    #[test]
    fn calls_are_named_and_tables_and_constants_are_not_taken_for_instructions() {
        let bytes = "e8fb000000 ffe0 08000000 f9ffffff 8b0503000000 75ee c3 e8000000";
        assert_eq!(
            texts(&listing("x86_64", bytes, &[(0x15, 7)])),
            [
                "0 call <callee>",
                "0 jmp rax",
                "0 .case 0xf",
                "0 .case 0x0",
                "0 mov eax, dword ptr [rip + 3]",
                "7 jne 0x5",
                "0 ret",
                "0 .bytes e8 00 00 00",
            ]
        );
        assert_eq!(
            texts(&listing(
                "aarch64",
                "40000094 2000028b e0ffffb5 c0035fd6",
                &[(4, 2)]
            )),
            [
                "0 bl <callee>",
                "2 add x0, x1, x2",
                "0 cbnz x0, 0x4",
                "0 ret"
            ]
        );
    }

    #[test]
    fn any_bytes_decode_in_order_and_keep_every_sample() {
        let mut random = fastrand::Rng::with_seed(19);
        for arch in ["x86_64", "aarch64"].repeat(100) {
            let length = random.u64(1..200);
            let bytes: String = (0..length)
                .map(|_| format!("{:02x}", random.u8(..)))
                .collect();
            let samples: Vec<_> = (0..5).map(|_| (random.u64(..length + 9), 3)).collect();
            let lines = listing(arch, &bytes, &samples);
            assert!(lines.is_sorted_by(|a, b| a.offset < b.offset));
            assert_eq!(lines.iter().map(|line| line.samples).sum::<u64>(), 15);
        }
    }
}
