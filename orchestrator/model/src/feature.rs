use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

/// What a module may need beyond WebAssembly 2.0 without SIMD.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[strum(parse_err_ty = String, parse_err_fn = unknown)]
pub enum WasmFeature {
    ComponentModel,
    Exceptions,
    ExtendedConst,
    FunctionReferences,
    Gc,
    Memory64,
    MultiMemory,
    RelaxedSimd,
    Simd,
    TailCall,
    Threads,
    WideArithmetic,
}

impl WasmFeature {
    /// Joins the names with commas.
    pub fn list(features: &[Self]) -> String {
        features.iter().join(", ")
    }
}

fn unknown(text: &str) -> String {
    let known = WasmFeature::list(WasmFeature::VARIANTS);
    format!("{text:?} is no Wasm feature; choose among {known}")
}
