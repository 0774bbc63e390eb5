//! Links a [wrapper](crate::wrapper) into a guest.
//!
//! The functions of the result are the guest's imports that are still used, the wrapper's imports,
//! the guest's own functions, and the wrapper's.

use std::convert::Infallible;

use wasm_encoder::reencode::{Error, Reencode, utils};
use wasm_encoder::{
    BranchHint, BranchHints, CodeSection, Encode, EntityType, ExportKind, ExportSection,
    FunctionSection, ImportSection, MemorySection, Module, NameMap, NameSection, SectionId,
    TypeSection,
};
use wasmparser::{
    BranchHintSectionReader, CodeSectionReader, CustomSectionReader, Export, ExportSectionReader,
    ExternalKind, FunctionBody, FunctionSectionReader, ImportSectionReader, KnownCustom, Operator,
    Parser, TypeRef, TypeSectionReader,
};

use crate::guest::Guest;
use crate::wrapper::GUEST;

/// Custom sections whose names begin so hold numbers or offsets of the old code.
const STALE: [&str; 6] = [
    ".debug_",
    "linking",
    "metadata.code.",
    "name",
    "reloc.",
    "sourceMappingURL",
];

pub(crate) fn link(bytes: &[u8], guest: &Guest, wrapper: &[u8]) -> Result<Vec<u8>, Error> {
    let wrapper = Guest::read(wrapper)?;
    let mut linker = Linker::new(guest, &wrapper);
    let mut module = Module::new();
    linker.parse_core_module(&mut module, Parser::new(0), bytes)?;
    module.section(&linker.names());
    Ok(module.finish())
}

struct Linker<'a> {
    guest: &'a Guest<'a>,
    wrapper: &'a Guest<'a>,
    /// The new index of each of the guest's functions, unless it is an import that is no longer used.
    places: Vec<Option<u32>>,
    /// What the guest's references to each of them become.
    targets: Vec<u32>,
    wrapper_places: WrapperPlaces,
}

/// Renumbers the wrapper's own code.
struct WrapperPlaces {
    functions: Vec<u32>,
    memory: u32,
}

impl Reencode for WrapperPlaces {
    type Error = Infallible;

    fn function_index(&mut self, index: u32) -> Result<u32, Error> {
        Ok(self.functions[index as usize])
    }

    fn memory_index(&mut self, _: u32) -> Result<u32, Error> {
        Ok(self.memory)
    }
}

/// The guest's function that one of the wrapper's imports stands for.
fn guest_function((module, name): (&str, &str)) -> Option<usize> {
    name.parse().ok().filter(|_| module == GUEST)
}

/// Each of the guest's imports that the wrapper stands in for, with the wrapper's function that does.
fn replaced_imports(wrapper: &Guest) -> Vec<(usize, u32)> {
    let exports = wrapper.exports.iter();
    exports
        .filter_map(|export| Some((export.name.parse().ok()?, export.index)))
        .collect()
}

/// Whether each of the guest's imports stays. One that is replaced does only if the wrapper calls it.
fn used_imports(guest: &Guest, wrapper: &Guest) -> Vec<bool> {
    let mut is_used = vec![true; guest.imports.len()];
    for (import, _) in replaced_imports(wrapper) {
        is_used[import] = false;
    }
    let called = wrapper.imports.iter().copied().filter_map(guest_function);
    for import in called.filter(|&index| index < guest.imports.len()) {
        is_used[import] = true;
    }
    is_used
}

impl<'a> Linker<'a> {
    fn new(guest: &'a Guest, wrapper: &'a Guest) -> Self {
        let is_used = used_imports(guest, wrapper);
        let mut indices = 0..;
        let mut next = || indices.next().unwrap_or_default();
        let mut places: Vec<_> = is_used.iter().map(|used| used.then(&mut next)).collect();
        let added: Vec<_> = wrapper
            .imports
            .iter()
            .map(|&import| guest_function(import).is_none().then(&mut next))
            .collect();
        places.resize_with(guest.functions.len(), || Some(next()));
        let mut functions: Vec<_> = (wrapper.imports.iter().zip(added))
            .filter_map(|(&import, added)| added.or_else(|| places[guest_function(import)?]))
            .collect();
        functions.resize_with(wrapper.functions.len(), next);

        let mut targets: Vec<_> = places
            .iter()
            .map(|place| place.unwrap_or_default())
            .collect();
        for (import, replacement) in replaced_imports(wrapper) {
            targets[import] = functions[replacement as usize];
        }
        let memory = guest.memory();
        Self {
            guest,
            wrapper,
            places,
            targets,
            wrapper_places: WrapperPlaces { functions, memory },
        }
    }

    /// An index that is out of range stays so, for the engine to refuse.
    fn target(&self, index: u32) -> u32 {
        self.targets
            .get(index as usize)
            .copied()
            .unwrap_or(u32::MAX)
    }

    fn wrapper_type(&self, function: usize) -> u32 {
        self.guest.types.len() as u32 + self.wrapper.functions[function]
    }

    fn add_imports(&self, imports: &mut ImportSection) {
        for (index, &(module, name)) in self.wrapper.imports.iter().enumerate() {
            if module != GUEST {
                imports.import(module, name, EntityType::Function(self.wrapper_type(index)));
            }
        }
    }

    /// Copies a body, changing nothing but its references to functions. This is several times
    /// quicker than encoding each instruction again. `on_move` gets each old offset with its new one.
    fn renumber(
        &self,
        body: &FunctionBody,
        mut on_move: impl FnMut(usize, usize),
    ) -> Result<Vec<u8>, Error> {
        let old = body.as_bytes();
        let start = body.range().start;
        let mut new = Vec::with_capacity(old.len() + 8);
        let mut copied = 0;
        let mut operators = body.get_operators_reader()?;
        while !operators.eof() {
            let (operator, position) = operators.read_with_offset()?;
            if let Operator::Call { function_index }
            | Operator::ReturnCall { function_index }
            | Operator::RefFunc { function_index } = operator
            {
                // Each of these has an opcode of one byte.
                new.extend_from_slice(&old[copied..=(position - start) as usize]);
                self.target(function_index).encode(&mut new);
                copied = (operators.original_position() - start) as usize;
                on_move(copied, new.len());
            }
        }
        new.extend_from_slice(&old[copied..]);
        Ok(new)
    }

    /// Hints can change an engine's code, so they follow their branches.
    fn branch_hints(&self, section: BranchHintSectionReader) -> Result<BranchHints, Error> {
        let mut all = BranchHints::new();
        let mut unseen = self.guest.imports.len();
        for function in section {
            let function = function?;
            let index = function.func as usize;
            // The format has each function once, in order.
            let body =
                (index >= unseen).then(|| self.guest.bodies.get(index - self.guest.imports.len()));
            let Some(body) = body.flatten() else { break };
            unseen = index + 1;
            let mut moves = vec![(0, 0)];
            self.renumber(body, |old, new| moves.push((old, new)))?;
            let mut hints = Vec::new();
            for hint in function.hints {
                let hint = hint?;
                let offset = hint.func_offset as usize;
                let (old, new) = moves[moves.partition_point(|&(old, _)| old <= offset) - 1];
                hints.push(BranchHint {
                    branch_func_offset: (offset - old + new) as u32,
                    branch_hint_value: hint.taken.into(),
                });
            }
            all.function_hints(self.target(function.func), hints);
        }
        Ok(all)
    }

    /// A function with no name gets its old number as one, so that profiles speak of the user's module.
    fn names(&self) -> NameSection {
        let mut names = NameMap::new();
        for (index, place) in (0..).zip(&self.places).skip(self.guest.imports.len()) {
            let numbered = format!("function[{index}]");
            let name = self.guest.names.get(&index).copied().unwrap_or(&numbered);
            names.append(place.unwrap_or_default(), name);
        }
        let places = (0..).zip(&self.wrapper_places.functions);
        for (index, &place) in places.skip(self.wrapper.imports.len()) {
            let name = self.wrapper.names.get(&index).unwrap_or(&"");
            names.append(place, &format!("etalon.{name}"));
        }
        let mut section = NameSection::new();
        section.functions(&names);
        section
    }
}

impl Reencode for Linker<'_> {
    type Error = Infallible;

    fn function_index(&mut self, index: u32) -> Result<u32, Error> {
        Ok(self.target(index))
    }

    /// Adds the sections that the guest lacks.
    fn intersperse_section_hook(
        &mut self,
        module: &mut Module,
        after: Option<SectionId>,
        before: Option<SectionId>,
    ) -> Result<(), Error> {
        use SectionId::{Function, Table, Type};
        if after == Some(Type) && before == Some(Function) {
            let mut imports = ImportSection::new();
            self.add_imports(&mut imports);
            module.section(&imports);
        }
        let is_place = matches!(after, Some(Function | Table)) && before != Some(Table);
        let lacks_memory = is_place && self.guest.memories.is_empty();
        if let Some(&memory) = self.wrapper.memories.first().filter(|_| lacks_memory) {
            module.section(MemorySection::new().memory(self.memory_type(memory)?));
        }
        Ok(())
    }

    fn parse_type_section(
        &mut self,
        types: &mut TypeSection,
        section: TypeSectionReader,
    ) -> Result<(), Error> {
        utils::parse_type_section(self, types, section)?;
        for ty in self.wrapper.types.iter().flatten() {
            types.ty().func_type(&self.func_type(ty.clone())?);
        }
        Ok(())
    }

    fn parse_import_section(
        &mut self,
        imports: &mut ImportSection,
        section: ImportSectionReader,
    ) -> Result<(), Error> {
        let mut functions = 0..;
        for import in section.into_imports() {
            let import = import?;
            let is_function = matches!(import.ty, TypeRef::Func(_) | TypeRef::FuncExact(_));
            if !is_function
                || functions
                    .next()
                    .is_some_and(|index: usize| self.places[index].is_some())
            {
                imports.import(import.module, import.name, self.entity_type(import.ty)?);
            }
        }
        self.add_imports(imports);
        Ok(())
    }

    fn parse_function_section(
        &mut self,
        functions: &mut FunctionSection,
        section: FunctionSectionReader,
    ) -> Result<(), Error> {
        utils::parse_function_section(self, functions, section)?;
        for index in self.wrapper.imports.len()..self.wrapper.functions.len() {
            functions.function(self.wrapper_type(index));
        }
        Ok(())
    }

    fn parse_export_section(
        &mut self,
        exports: &mut ExportSection,
        _: ExportSectionReader,
    ) -> Result<(), Error> {
        for &export in &self.guest.exports {
            // Some engines refuse a command that is a reactor too. The two are renamed rather than
            // dropped, since an export is also what lets code refer to a function.
            let name = match export.name {
                "_start" => "etalon._start",
                "_initialize" => "etalon._initialize",
                other => other,
            };
            self.parse_export(exports, Export { name, ..export })?;
        }
        if let Some(start) = self.wrapper.export(ExternalKind::Func, "_start") {
            exports.export(
                "_start",
                ExportKind::Func,
                self.wrapper_places.function_index(start)?,
            );
        }
        if !self.wrapper.memories.is_empty()
            && self.guest.export(ExternalKind::Memory, "memory").is_none()
        {
            exports.export("memory", ExportKind::Memory, 0);
        }
        Ok(())
    }

    fn parse_code_section(
        &mut self,
        code: &mut CodeSection,
        _: CodeSectionReader,
    ) -> Result<(), Error> {
        for body in &self.guest.bodies {
            code.raw(&self.renumber(body, |_, _| {})?);
        }
        for body in &self.wrapper.bodies {
            self.wrapper_places
                .parse_function_body(code, body.clone())?;
        }
        Ok(())
    }

    fn parse_custom_section(
        &mut self,
        module: &mut Module,
        section: CustomSectionReader,
    ) -> Result<(), Error> {
        match section.as_known() {
            KnownCustom::BranchHints(hints) => {
                // Engines ignore a fault in a custom section.
                if let Ok(hints) = self.branch_hints(hints) {
                    module.section(&hints);
                }
            }
            _ if STALE.iter().any(|stale| section.name().starts_with(stale)) => {}
            _ => utils::parse_custom_section(self, module, section)?,
        }
        Ok(())
    }
}
