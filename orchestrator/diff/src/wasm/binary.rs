//! Splits a Wasm file into its core modules and, for a component, the sections around them.

use wasmparser::{Encoding, Parser, Payload, Result};

use super::instruction::slice;
use super::metadata::Metadata;
use super::module::Module;
use crate::role::Role;
use crate::section::Section;

const MODULE_SECTIONS: [&str; 14] = [
    "custom",
    "type",
    "import",
    "function",
    "table",
    "memory",
    "global",
    "export",
    "start",
    "element",
    "code",
    "data",
    "data count",
    "tag",
];
const COMPONENT_SECTIONS: [&str; 12] = [
    "custom",
    "core module",
    "core instance",
    "core type",
    "component",
    "instance",
    "alias",
    "type",
    "canonical",
    "start",
    "import",
    "export",
];

#[derive(Default)]
pub(crate) struct Binary<'a> {
    pub(super) is_component: bool,
    pub(super) modules: Vec<Module<'a>>,
    /// The sections of the component and of the components in it.
    pub(super) sections: Vec<Section<'a>>,
    /// The ids of those sections, `None` where a component ends. Their order assigns indices.
    pub(super) outline: Vec<Option<u8>>,
    pub(super) metadata: Metadata<'a>,
}

impl<'a> Binary<'a> {
    pub(crate) fn parse(file: &'a [u8]) -> Result<Self> {
        let mut binary = Self {
            is_component: Parser::is_component(file),
            ..Self::default()
        };
        let mut open: Option<(u64, Module)> = None;
        for payload in Parser::new(0).parse_all(file) {
            match (payload?, &mut open) {
                (
                    Payload::Version {
                        encoding: Encoding::Module,
                        range,
                        ..
                    },
                    _,
                ) => {
                    open = Some((range.start, Module::default()));
                }
                (Payload::End(end), _) => match open.take() {
                    Some((start, module)) => {
                        binary
                            .modules
                            .push(module.finish(binary.modules.len(), slice(file, start..end)));
                    }
                    None => binary.outline.push(None),
                },
                (payload, Some((_, module))) => {
                    module
                        .sections
                        .extend(section(file, &payload, &MODULE_SECTIONS));
                    module.read(payload)?;
                }
                (payload, None) => binary.read(file, &payload),
            }
        }
        Ok(binary)
    }

    fn read(&mut self, file: &'a [u8], payload: &Payload<'a>) {
        if let Payload::CustomSection(custom) = payload {
            self.metadata.read(custom);
        } else if let Some((id, _)) = payload.as_section() {
            self.outline.push(Some(id));
        }
        if !matches!(
            payload,
            Payload::ModuleSection { .. } | Payload::ComponentSection { .. }
        ) {
            self.sections
                .extend(section(file, payload, &COMPONENT_SECTIONS));
        }
    }
}

fn section<'a>(
    file: &'a [u8],
    payload: &Payload<'a>,
    names: &[&'static str],
) -> Option<Section<'a>> {
    let (id, range) = payload.as_section()?;
    let (name, role, bytes) = if let Payload::CustomSection(custom) = payload {
        match custom_role(custom.name()) {
            Role::Other => (
                format!("custom {}", custom.name()).into(),
                Role::Other,
                custom.data(),
            ),
            role => (custom.name().into(), role, custom.data()),
        }
    } else {
        let role = match payload {
            Payload::CodeSectionStart { .. } => Role::Code,
            Payload::DataSection(_) => Role::Data,
            _ => Role::Other,
        };
        let name = names
            .get(usize::from(id))
            .map_or_else(|| format!("unknown {id}").into(), |&name| name.into());
        (name, role, slice(file, range))
    };
    Some(Section {
        name,
        role,
        bytes,
        size: bytes.len() as u64,
    })
}

/// Engines act on some custom sections, such as branch hints, so only known ones are harmless.
fn custom_role(name: &str) -> Role {
    match name {
        "name" | "component-name" => Role::Names,
        "producers" | "target_features" => Role::Producers,
        "build_id" => Role::BuildId,
        "sourceMappingURL" | "external_debug_info" => Role::Debug,
        _ if name.starts_with(".debug_") => Role::Debug,
        _ => Role::Other,
    }
}
