//! A core module, read far enough to match its functions and data with another's.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};

use wasmparser::{
    CompositeInnerType, ConstExpr, DataKind, Element, ElementItems, ElementKind, ExternalKind,
    FunctionBody, Operator, Payload, Result, SubType, TypeRef,
};

use super::instruction::{self, Operand, hash, slice};
use super::metadata::Metadata;
use crate::printable;
use crate::section::Section;

#[derive(Default)]
pub(super) struct Module<'a> {
    /// Its place among the modules of a component.
    pub(super) index: usize,
    pub(super) bytes: &'a [u8],
    pub(super) sections: Vec<Section<'a>>,
    pub(super) metadata: Metadata<'a>,
    pub(super) types: Vec<String>,
    /// The functions in index order, imports included.
    pub(super) functions: Vec<Function<'a>>,
    pub(super) segments: Vec<Segment<'a>>,
    /// The function in each slot of the table, which is what a function pointer numbers.
    pub(super) table: HashMap<u64, u32>,
    pub(super) memory_size: u64,
    next_body: usize,
}

#[derive(Default)]
pub(super) struct Function<'a> {
    pub(super) index: usize,
    pub(super) name: Option<&'a str>,
    pub(super) import: Option<(&'a str, &'a str)>,
    pub(super) export: Option<&'a str>,
    pub(super) type_index: u32,
    pub(super) body: Option<FunctionBody<'a>>,
    pub(super) callees: Vec<u32>,
    /// A hash of the type, locals and instructions, without callees and numbers.
    pub(super) shape: u64,
    /// A hash of the numbers that `shape` leaves out.
    pub(super) numbers: u64,
    /// A hash of the callees' shapes, which tells one thin wrapper from another.
    pub(super) surroundings: u64,
}

pub(super) struct Segment<'a> {
    pub(super) index: usize,
    pub(super) name: Option<&'a str>,
    pub(super) address: Option<u64>,
    pub(super) bytes: &'a [u8],
}

impl<'a> Module<'a> {
    pub(super) fn read(&mut self, payload: Payload<'a>) -> Result<()> {
        match payload {
            Payload::TypeSection(groups) => {
                for group in groups {
                    self.types.extend(group?.types().map(describe));
                }
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let import = import?;
                    match import.ty {
                        TypeRef::Func(ty) | TypeRef::FuncExact(ty) => {
                            self.declare(ty, Some((import.module, import.name)));
                            self.next_body += 1;
                        }
                        TypeRef::Memory(memory) => {
                            self.memory_size = memory.initial.saturating_mul(1 << 16)
                        }
                        _ => {}
                    }
                }
            }
            Payload::FunctionSection(types) => {
                for ty in types {
                    self.declare(ty?, None);
                }
            }
            Payload::MemorySection(memories) => {
                for memory in memories {
                    self.memory_size = self
                        .memory_size
                        .max(memory?.initial.saturating_mul(1 << 16));
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    if export.kind == ExternalKind::Func
                        && let Some(function) = self.functions.get_mut(export.index as usize)
                    {
                        function.export.get_or_insert(export.name);
                    }
                }
            }
            Payload::ElementSection(elements) => {
                for element in elements {
                    self.read_element(element?)?;
                }
            }
            Payload::DataSection(segments) => {
                for (index, segment) in segments.into_iter().enumerate() {
                    let segment = segment?;
                    let address = match &segment.kind {
                        DataKind::Active { offset_expr, .. } => constant(offset_expr),
                        DataKind::Passive => None,
                    };
                    self.segments.push(Segment {
                        index,
                        name: None,
                        address,
                        bytes: segment.data,
                    });
                }
            }
            Payload::CodeSectionEntry(body) => self.read_body(body)?,
            Payload::CustomSection(custom) => self.metadata.read(&custom),
            // Decoded only so that malformed ones are reported.
            Payload::TableSection(tables) => {
                tables.into_iter().try_for_each(|table| table.map(drop))?
            }
            Payload::GlobalSection(globals) => globals
                .into_iter()
                .try_for_each(|global| global.map(drop))?,
            Payload::TagSection(tags) => tags.into_iter().try_for_each(|tag| tag.map(drop))?,
            Payload::UnknownSection { .. } => {
                wasmparser::Validator::new().payload(&payload).map(drop)?
            }
            _ => {}
        }
        Ok(())
    }

    fn declare(&mut self, type_index: u32, import: Option<(&'a str, &'a str)>) {
        let index = self.functions.len();
        let shape = hash(import);
        self.functions.push(Function {
            index,
            import,
            type_index,
            shape,
            ..Function::default()
        });
    }

    fn read_element(&mut self, element: Element<'a>) -> Result<()> {
        if let ElementKind::Active { offset_expr, .. } = &element.kind
            && let Some(first) = constant(offset_expr)
            && let ElementItems::Functions(functions) = element.items
        {
            for (slot, function) in (first..=u64::MAX).zip(functions) {
                self.table.insert(slot, function?);
            }
        }
        Ok(())
    }

    fn read_body(&mut self, body: FunctionBody<'a>) -> Result<()> {
        // The parser refuses a module with more bodies than functions.
        let Some(function) = self.functions.get_mut(self.next_body) else {
            return Ok(());
        };
        self.next_body += 1;
        let mut shape = DefaultHasher::new();
        let mut numbers = DefaultHasher::new();
        shape.write_u64(hash((
            self.types.get(function.type_index as usize),
            locals(&body)?,
        )));
        instruction::decode(&body, |instruction| {
            shape.write_u64(instruction.shape(&self.types));
            match instruction.operand {
                Operand::Function(callee) => function.callees.push(callee),
                Operand::Number(number) => numbers.write_u64(number),
                Operand::Type(_) | Operand::None => {}
            }
        })?;
        function.shape = shape.finish();
        function.numbers = numbers.finish();
        function.body = Some(body);
        Ok(())
    }

    pub(super) fn finish(mut self, index: usize, bytes: &'a [u8]) -> Self {
        let shapes: Vec<_> = self
            .functions
            .iter()
            .map(|function| function.shape)
            .collect();
        for function in &mut self.functions {
            // An import is known by what it imports, whatever the name section calls it.
            let name = self.metadata.function_names.get(&(function.index as u32));
            function.name = name.copied().filter(|_| function.import.is_none());
            let callees = function
                .callees
                .iter()
                .map(|&callee| shapes.get(callee as usize));
            function.surroundings = hash(callees.collect::<Vec<_>>());
        }
        for segment in &mut self.segments {
            segment.name = self
                .metadata
                .segment_names
                .get(&(segment.index as u32))
                .copied();
        }
        Self {
            index,
            bytes,
            ..self
        }
    }

    pub(super) fn section(&self, name: &str) -> Option<&'a [u8]> {
        self.sections
            .iter()
            .find(|section| section.name == name)
            .map(|section| section.bytes)
    }
}

impl Function<'_> {
    pub(super) fn label(&self) -> String {
        match (self.import, self.name.or(self.export)) {
            (Some((module, name)), _) => format!("import {module}.{name}"),
            (None, Some(name)) => printable::demangle(name),
            (None, None) => format!("func[{}]", self.index),
        }
    }

    pub(super) fn code(&self) -> &[u8] {
        self.body.as_ref().map_or(&[], FunctionBody::as_bytes)
    }
}

impl Segment<'_> {
    pub(super) fn label(&self) -> String {
        self.name
            .map_or_else(|| format!("segment {}", self.index), String::from)
    }
}

/// The bytes that declare a body's locals.
pub(super) fn locals<'a>(body: &FunctionBody<'a>) -> Result<&'a [u8]> {
    let end = body.get_binary_reader_for_operators()?.original_position();
    Ok(slice(body.as_bytes(), 0..end - body.range().start))
}

fn describe(ty: &SubType) -> String {
    match &ty.composite_type.inner {
        CompositeInnerType::Func(function) => function.to_string(),
        other => format!("{other:?}"),
    }
}

fn constant(expression: &ConstExpr) -> Option<u64> {
    match expression.get_operators_reader().read().ok()? {
        Operator::I32Const { value } => Some(value.cast_unsigned().into()),
        Operator::I64Const { value } => Some(value.cast_unsigned()),
        _ => None,
    }
}
