//! The arguments of an invoked export, as instructions.

use etalon_support::{Failure, Result};
use itertools::Itertools;
use wasmparser::ValType;

pub(crate) fn constants(export: &str, parameters: &[ValType], words: &[String]) -> Result<String> {
    let signature = format!("`{export}` takes ({})", parameters.iter().join(", "));
    if parameters.len() != words.len() {
        return Err(Failure::input(format!(
            "{signature}, and is given {}; give one --arg for each parameter",
            words.len()
        )));
    }
    let constant = |(&ty, word): (&ValType, &String)| {
        let text = word.trim();
        let instructions = match ty {
            ValType::I32 => integer(text, 32).map(|value| format!("i32.const {value}")),
            ValType::I64 => integer(text, 64).map(|value| format!("i64.const {value}")),
            ValType::F32 => (text.parse().ok())
                .map(|value: f32| format!("i32.const {} f32.reinterpret_i32", value.to_bits())),
            ValType::F64 => (text.parse().ok())
                .map(|value: f64| format!("i64.const {} f64.reinterpret_i64", value.to_bits())),
            ValType::V128 | ValType::Ref(_) => {
                return Err(Failure::input(format!(
                    "{signature}, and only numbers can be passed; invoke an export that takes those"
                )));
            }
        };
        instructions.ok_or_else(|| {
            Failure::input(format!(
                "{signature}, and {word:?} is no {ty}; give a number of that type"
            ))
        })
    };
    let all: Vec<_> = (parameters.iter().zip(words).map(constant)).try_collect()?;
    Ok(all.join(" "))
}

/// Wasm's integers have no sign, so the range is that of both readings.
fn integer(text: &str, bits: u32) -> Option<i128> {
    let value = match text.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16),
        None => text.parse(),
    };
    let range = -(1 << (bits - 1))..1 << bits;
    value.ok().filter(|value| range.contains(value))
}
