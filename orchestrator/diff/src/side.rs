//! One of the two files that are compared.

use etalon_model::Digest;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub(crate) struct Side {
    pub(crate) path: String,
    pub(crate) kind: Kind,
    pub(crate) size: usize,
    pub(crate) sha256: Digest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, derive_more::Display)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    #[display("a Wasm module")]
    WasmModule,
    #[display("a Wasm component")]
    WasmComponent,
    #[display("an ELF file")]
    Elf,
    #[display("text")]
    Text,
    #[display("binary data")]
    Binary,
}
