use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// What a module may need beyond WebAssembly 2.0 without SIMD.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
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
    pub const ALL: [Self; 12] = [
        Self::ComponentModel,
        Self::Exceptions,
        Self::ExtendedConst,
        Self::FunctionReferences,
        Self::Gc,
        Self::Memory64,
        Self::MultiMemory,
        Self::RelaxedSimd,
        Self::Simd,
        Self::TailCall,
        Self::Threads,
        Self::WideArithmetic,
    ];

    /// With commas between them.
    pub fn list(features: &[Self]) -> String {
        Vec::from_iter(features.iter().map(Self::to_string)).join(", ")
    }
}

impl From<WasmFeature> for &str {
    fn from(feature: WasmFeature) -> Self {
        match feature {
            WasmFeature::ComponentModel => "component-model",
            WasmFeature::Exceptions => "exceptions",
            WasmFeature::ExtendedConst => "extended-const",
            WasmFeature::FunctionReferences => "function-references",
            WasmFeature::Gc => "gc",
            WasmFeature::Memory64 => "memory64",
            WasmFeature::MultiMemory => "multi-memory",
            WasmFeature::RelaxedSimd => "relaxed-simd",
            WasmFeature::Simd => "simd",
            WasmFeature::TailCall => "tail-call",
            WasmFeature::Threads => "threads",
            WasmFeature::WideArithmetic => "wide-arithmetic",
        }
    }
}

impl fmt::Display for WasmFeature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad((*self).into())
    }
}

impl FromStr for WasmFeature {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::ALL
            .into_iter()
            .find(|&known| text == <&str>::from(known));
        found.ok_or_else(|| {
            format!(
                "{text:?} is no Wasm feature; choose among {}",
                Self::list(&Self::ALL)
            )
        })
    }
}

impl TryFrom<String> for WasmFeature {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
