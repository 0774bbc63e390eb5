//! A benchmark as an ordinary WASI program, for runtimes' own commands, which lack the markers.

use std::convert::Infallible;
use std::fs;
use std::path::{Path, PathBuf};

use etalon_model::Digest;
use etalon_support::{Failure, IoContext, Result, write_atomically};
use wasm_encoder::reencode::{Error, Reencode, utils};
use wasm_encoder::{CodeSection, Function, FunctionSection, ImportSection, Module};
use wasmparser::{
    CodeSectionReader, CustomSectionReader, FunctionSectionReader, Import, ImportSectionReader,
    Parser, Payload, TypeRef,
};

/// Gives the module with empty functions for its markers, and writes that into `scratch` if need be.
pub(crate) fn unmarked(module: (&Path, Digest), scratch: &Path) -> Result<(PathBuf, Digest)> {
    let (original, digest) = module;
    let path = scratch.join(format!("{}.wasm", digest.short()));
    if !path.exists() {
        let bytes = fs::read(original).reading(original)?;
        // The worker says what is wrong with a module that has changed, and the engine with a bad one.
        let rewritten = (Digest::of(&bytes) == digest).then(|| without_markers(&bytes));
        match rewritten.flatten() {
            Some(bytes) => write_atomically(&path, bytes)?,
            None => return Ok((original.to_owned(), digest)),
        }
    }
    let digest = Digest::of_file(&path).reading(&path)?;
    Ok((path, digest))
}

/// Markers cannot be taken out of a component.
pub(crate) fn is_marked_component(path: &Path) -> Result<bool, Failure> {
    let bytes = fs::read(path).reading(path)?;
    let mut payloads = Parser::new(0).parse_all(&bytes).map_while(Result::ok);
    Ok(payloads.any(|payload| match payload {
        Payload::ComponentImportSection(imports) => imports
            .into_iter()
            .flatten()
            .any(|import| import.name.name == "bench"),
        _ => false,
    }))
}

/// It is `None` for anything but a core module that imports a marker.
fn without_markers(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut rewriter = Rewriter::default();
    let mut module = Module::new();
    rewriter
        .parse_core_module(&mut module, Parser::new(0), bytes)
        .ok()?;
    (!rewriter.marker_types.is_empty()).then(|| module.finish())
}

/// The markers become the first of the module's own functions, so only imported ones are renumbered.
#[derive(Default)]
struct Rewriter {
    /// The new index of each imported function.
    indices: Vec<u32>,
    marker_types: Vec<u32>,
}

fn marker_type(import: &Import) -> Option<u32> {
    match (import.module, import.name, import.ty) {
        ("bench", "start" | "end", TypeRef::Func(index)) => Some(index),
        _ => None,
    }
}

impl Reencode for Rewriter {
    type Error = Infallible;

    fn function_index(&mut self, index: u32) -> Result<u32, Error> {
        Ok(self.indices.get(index as usize).copied().unwrap_or(index))
    }

    fn parse_import_section(
        &mut self,
        imports: &mut ImportSection,
        section: ImportSectionReader,
    ) -> Result<(), Error> {
        let mut are_markers = Vec::new();
        for import in section.into_imports() {
            let import = import?;
            let marker = marker_type(&import);
            if matches!(import.ty, TypeRef::Func(_) | TypeRef::FuncExact(_)) {
                are_markers.push(marker.is_some());
            }
            match marker {
                Some(index) => self.marker_types.push(index),
                None => {
                    imports.import(import.module, import.name, self.entity_type(import.ty)?);
                }
            }
        }
        let mut next = [0, (are_markers.len() - self.marker_types.len()) as u32];
        for is_marker in are_markers {
            let index = &mut next[usize::from(is_marker)];
            self.indices.push(*index);
            *index += 1;
        }
        Ok(())
    }

    fn parse_function_section(
        &mut self,
        functions: &mut FunctionSection,
        section: FunctionSectionReader,
    ) -> Result<(), Error> {
        for &index in &self.marker_types {
            functions.function(index);
        }
        utils::parse_function_section(self, functions, section)
    }

    fn parse_code_section(
        &mut self,
        code: &mut CodeSection,
        section: CodeSectionReader,
    ) -> Result<(), Error> {
        let mut empty = Function::new([]);
        empty.instructions().end();
        for _ in &self.marker_types {
            code.function(&empty);
        }
        utils::parse_code_section(self, code, section)
    }

    /// Names and debugging information would be of the old numbers and offsets.
    fn parse_custom_section(
        &mut self,
        _: &mut Module,
        _: CustomSectionReader,
    ) -> Result<(), Error> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markers_become_empty_functions_and_every_call_keeps_its_callee() {
        let marked = r#"(type (func)) (import "bench" "end" (func)) (import "a" "m" (memory 1))
            (import "a" "f" (func)) (import "bench" "start" (func))
            (table funcref (elem 0 1 3)) (func (export "_start") call 2 call 1 call 3 call 0)"#;
        let plain = r#"(type (func)) (import "a" "m" (memory 1)) (import "a" "f" (func)) (func) (func)
            (table funcref (elem 1 0 3)) (func (export "_start") call 2 call 0 call 3 call 1)"#;
        let [marked, plain] = [marked, plain].map(|text| wat::parse_str(text).unwrap());
        assert_eq!(without_markers(&marked), Some(plain.clone()));
        assert_eq!(without_markers(&plain), None);
        assert_eq!(without_markers(&marked[..marked.len() - 3]), None);
    }
}
