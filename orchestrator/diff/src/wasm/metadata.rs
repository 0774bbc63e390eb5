//! The custom sections that say what things are called and which tools made them.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use wasmparser::{CustomSectionReader, KnownCustom, Name, NameMap};

use crate::findings::{Findings, Suspect};

#[derive(Default)]
pub(super) struct Metadata<'a> {
    pub(super) name: Option<&'a str>,
    pub(super) function_names: HashMap<u32, &'a str>,
    pub(super) segment_names: HashMap<u32, &'a str>,
    /// The versions of each tool.
    tools: BTreeMap<&'a str, Vec<&'a str>>,
    build_id: Option<&'a [u8]>,
}

impl<'a> Metadata<'a> {
    /// Takes what can be read: by the specification, a broken custom section leaves a module valid.
    pub(super) fn read(&mut self, custom: &CustomSectionReader<'a>) {
        let entries = |names: NameMap<'a>| {
            names
                .map_while(Result::ok)
                .map(|entry| (entry.index, entry.name))
        };
        match custom.as_known() {
            KnownCustom::Name(subsections) => {
                for subsection in subsections.map_while(Result::ok) {
                    match subsection {
                        Name::Module { name, .. } => self.name = Some(name),
                        Name::Function(names) => self.function_names.extend(entries(names)),
                        Name::Data(names) => self.segment_names.extend(entries(names)),
                        _ => {}
                    }
                }
            }
            KnownCustom::Producers(fields) => {
                let fields = fields
                    .into_iter()
                    .map_while(Result::ok)
                    .filter(|field| field.name != "language");
                for tool in fields.flat_map(|field| field.values.into_iter().map_while(Result::ok))
                {
                    self.tools.entry(tool.name).or_default().push(tool.version);
                }
            }
            _ if custom.name() == "build_id" => self.build_id = custom.data().get(1..),
            _ => {}
        }
    }
}

pub(super) fn compare(a: &Metadata, b: &Metadata, scope: &str, findings: &mut Findings) {
    let unshared = |side: &Metadata, other: &Metadata| {
        let tools = side
            .tools
            .iter()
            .filter(|&(tool, versions)| other.tools.get(tool) != Some(versions));
        tools
            .map(|(tool, versions)| format!("{tool} {}", versions.join(", ")))
            .join("; ")
    };
    let x = unshared(a, b);
    let y = unshared(b, a);
    if !x.is_empty() && !y.is_empty() {
        let place = format!("{scope}the producers section");
        findings.suspect(Suspect::Compiler, &place, x, y);
    }
    // The linker names a module after the file that it writes.
    if let (Some(x), Some(y)) = (a.name, b.name)
        && x != y
    {
        let place = format!("{scope}the name section");
        findings.suspect(Suspect::OutputName, &place, x, y);
    }
    if let (Some(x), Some(y)) = (a.build_id, b.build_id)
        && x != y
    {
        let [x, y] = [x, y].map(hex::encode);
        let place = format!("{scope}the build_id section");
        findings.suspect(Suspect::BuildId, &place, x, y);
    }
}
