//! Puts two compilations of one function side by side.
//!
//! Compilers choose registers and stack slots as they please, but keep a program's operations,
//! constants and calls. So those are matched first, and then mnemonics in what lies between.

use itertools::Itertools;
use similar::{Algorithm, DiffOp, capture_diff_slices};

use crate::Instruction;

type Line = [Option<Instruction>; 2];
/// What must be equal for two instructions to match, unless the instruction is no evidence.
type Key = fn(&Instruction) -> Option<String>;

/// Every instruction of each side is in one line, in its order.
pub fn align(baseline: &[Instruction], candidate: &[Instruction]) -> Vec<Line> {
    let mut lines = Vec::new();
    add_lines(baseline, candidate, &[landmark, mnemonic], &mut lines);
    lines
}

fn add_lines(a: &[Instruction], b: &[Instruction], keys: &[Key], lines: &mut Vec<Line>) {
    let Some((key, looser)) = keys.split_first() else {
        let rest = a.iter().cloned().zip_longest(b.iter().cloned());
        return lines.extend(rest.map(|pair| Line::from(pair.left_and_right())));
    };
    let keyed = |side: &[Instruction]| -> (Vec<usize>, Vec<String>) {
        let all = side.iter().enumerate();
        all.filter_map(|(index, instruction)| Some((index, key(instruction)?)))
            .unzip()
    };
    let (a_places, a_keys) = keyed(a);
    let (b_places, b_keys) = keyed(b);
    let mut a_next = 0;
    let mut b_next = 0;
    for step in capture_diff_slices(Algorithm::Myers, &a_keys, &b_keys) {
        if let DiffOp::Equal { .. } = step {
            for (&i, &j) in a_places[step.old_range()]
                .iter()
                .zip(&b_places[step.new_range()])
            {
                add_lines(&a[a_next..i], &b[b_next..j], looser, lines);
                lines.push([Some(a[i].clone()), Some(b[j].clone())]);
                a_next = i + 1;
                b_next = j + 1;
            }
        }
    }
    add_lines(&a[a_next..], &b[b_next..], looser, lines);
}

fn mnemonic(instruction: &Instruction) -> Option<String> {
    Some(instruction.mnemonic.trim_start_matches('v').to_owned())
}

/// The mnemonic with its constants or its callee. Shuffling registers and the stack has none.
fn landmark(instruction: &Instruction) -> Option<String> {
    let operands = &instruction.operands;
    if instruction.is_branch {
        return operands.starts_with('<').then(|| operands.clone());
    }
    let words = operands.split(|c: char| !c.is_ascii_alphanumeric());
    if words
        .clone()
        .any(|word| ["rsp", "rbp", "rip", "sp"].contains(&word))
    {
        return None;
    }
    let constants = words
        .filter(|word| word.starts_with(|c: char| c.is_ascii_digit()))
        .join(" ");
    let is_move = instruction.mnemonic == "mov" && constants.is_empty();
    mnemonic(instruction)
        .filter(|_| !is_move)
        .map(|name| format!("{name} {constants}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(text: &str) -> Vec<Instruction> {
        let instruction = |(offset, line): (u64, &str)| {
            let (mnemonic, operands) = line.trim().split_once(' ').unwrap();
            Instruction {
                offset,
                mnemonic: mnemonic.into(),
                operands: operands.into(),
                samples: 0,
                is_branch: mnemonic == "call",
            }
        };
        (0..).zip(text.split(';')).map(instruction).collect()
    }

    #[test]
    fn the_same_work_is_side_by_side_whatever_is_spilled_around_it() {
        let tight = code("mov eax, ebx; imul eax, eax, 0x21; add eax, 1; call <g>; add eax, 2");
        let spilling = code(
            "mov ecx, [rsp + 8]; add ecx, edx; imul ecx, ecx, 0x21; mov [rsp + 8], ecx; mov ecx, [rsp + 8];
             add ecx, 1; call <f>; call <g>",
        );
        let lines = align(&tight, &spilling);
        let offsets = lines.iter().map(|line| {
            line.each_ref()
                .map(|side| side.as_ref().map_or(-1, |side| side.offset as i64))
        });
        assert_eq!(
            offsets.collect_vec(),
            [
                [0, 0],
                [-1, 1],
                [1, 2],
                [-1, 3],
                [-1, 4],
                [2, 5],
                [-1, 6],
                [3, 7],
                [4, -1]
            ]
        );
    }
}
