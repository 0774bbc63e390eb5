//! What a module imports and exports.

use std::collections::HashMap;

use wasmparser::{
    CompositeInnerType, Encoding, Export, ExternalKind, FuncType, FunctionBody, KnownCustom,
    MemoryType, Name, Parser, Payload, TypeRef,
};

pub(crate) const MARKERS: [&str; 1] = ["bench"];
pub(crate) const WASI: [&str; 2] = ["wasi_snapshot_preview1", "wasi_unstable"];

#[derive(Default)]
pub(crate) struct Guest<'a> {
    /// Nothing but `has_markers` is read of a component.
    pub(crate) is_component: bool,
    pub(crate) has_markers: bool,
    pub(crate) is_go: bool,
    /// Types that are not of functions are `None`.
    pub(crate) types: Vec<Option<FuncType>>,
    /// The module and name of each imported function.
    pub(crate) imports: Vec<(&'a str, &'a str)>,
    /// The type of each function, imported or not.
    pub(crate) functions: Vec<u32>,
    pub(crate) bodies: Vec<FunctionBody<'a>>,
    pub(crate) memories: Vec<MemoryType>,
    pub(crate) exports: Vec<Export<'a>>,
    pub(crate) names: HashMap<u32, &'a str>,
}

impl<'a> Guest<'a> {
    pub(crate) fn read(bytes: &'a [u8]) -> wasmparser::Result<Self> {
        let mut guest = Self::default();
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::Version { encoding, .. } => {
                    guest.is_component |= encoding == Encoding::Component;
                }
                Payload::ComponentImportSection(imports) => {
                    for import in imports {
                        guest.has_markers |= MARKERS.contains(&import?.name.name);
                    }
                }
                _ if guest.is_component => {}
                section => guest.add(section)?,
            }
        }
        Ok(guest)
    }

    fn add(&mut self, section: Payload<'a>) -> wasmparser::Result<()> {
        match section {
            Payload::TypeSection(groups) => {
                for group in groups {
                    let types = group?.into_types();
                    self.types
                        .extend(types.map(|ty| match ty.composite_type.inner {
                            CompositeInnerType::Func(function) => Some(function),
                            _ => None,
                        }));
                }
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let import = import?;
                    match import.ty {
                        TypeRef::Func(ty) | TypeRef::FuncExact(ty) => {
                            self.has_markers |= MARKERS.contains(&import.module);
                            self.imports.push((import.module, import.name));
                            self.functions.push(ty);
                        }
                        TypeRef::Memory(memory) => self.memories.push(memory),
                        _ => {}
                    }
                }
            }
            Payload::FunctionSection(functions) => {
                for ty in functions {
                    self.functions.push(ty?);
                }
            }
            Payload::MemorySection(memories) => {
                for memory in memories {
                    self.memories.push(memory?);
                }
            }
            Payload::ExportSection(exports) => {
                self.exports = exports.into_iter().collect::<Result<_, _>>()?;
            }
            Payload::CodeSectionEntry(body) => self.bodies.push(body),
            // Engines ignore a fault in a custom section, so one is no error here.
            Payload::CustomSection(custom) => match custom.as_known() {
                KnownCustom::Name(subsections) => {
                    for subsection in subsections.map_while(Result::ok) {
                        if let Name::Function(names) = subsection {
                            let names = names.into_iter().map_while(Result::ok);
                            self.names.extend(names.map(|name| (name.index, name.name)));
                        }
                    }
                }
                KnownCustom::Producers(fields) => {
                    let fields = fields.into_iter().map_while(Result::ok);
                    let mut tools =
                        fields.flat_map(|field| field.values.into_iter().map_while(Result::ok));
                    self.is_go |= tools.any(|tool| tool.name == "Go cmd/compile");
                }
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    /// The indices under which it imports this function. Go imports some twice.
    pub(crate) fn imported(&self, modules: &[&str], name: &str) -> Vec<u32> {
        let imports = (0..).zip(&self.imports);
        imports
            .filter(|(_, import)| modules.contains(&import.0) && import.1 == name)
            .map(|(index, _)| index)
            .collect()
    }

    pub(crate) fn export(&self, kind: ExternalKind, name: &str) -> Option<u32> {
        let mut exports = self.exports.iter();
        let found = exports.find(|export| export.kind == kind && export.name == name);
        found.map(|export| export.index)
    }

    pub(crate) fn signature(&self, function: u32) -> Option<&FuncType> {
        let ty = self.functions.get(function as usize)?;
        self.types.get(*ty as usize)?.as_ref()
    }

    /// The memory that WASI reads and writes.
    pub(crate) fn memory(&self) -> u32 {
        self.export(ExternalKind::Memory, "memory").unwrap_or(0)
    }
}
