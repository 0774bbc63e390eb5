//! Wasm modules, and components by the modules inside them.

mod addresses;
mod binary;
mod data;
mod disassembly;
mod functions;
mod instruction;
mod metadata;
mod module;

pub(crate) use binary::Binary;

use crate::findings::Findings;
use crate::pairing::Pairing;
use crate::role::Role;
use crate::section;
use addresses::Addresses;
use module::Module;

pub(crate) fn compare(a: &Binary, b: &Binary, findings: &mut Findings) {
    let mut modules = Pairing::new(&a.modules, &b.modules);
    if a.modules.len() != b.modules.len() {
        modules = modules
            .by(|module| Some(module.bytes))
            .by(|module| module.metadata.name);
    }
    let modules = modules.by(|_| Some(()));
    for (x, y) in modules.pairs().filter(|(x, y)| x.bytes != y.bytes) {
        let scope = if a.is_component {
            format!("module {}: ", x.index)
        } else {
            String::new()
        };
        compare_modules(x, y, &scope, findings);
    }
    let size = |module: &Module| Some(module.bytes.len() as u64);
    let name = |module: &Module| format!("module {}", module.index);
    for module in modules.only_in_a() {
        findings.section(Role::Code, name(module), size(module), None);
    }
    for module in modules.only_in_b() {
        findings.section(Role::Code, name(module), None, size(module));
    }
    section::compare(&a.sections, &b.sections, "", findings);
    metadata::compare(&a.metadata, &b.metadata, "", findings);
    if a.outline != b.outline && !findings.roles.is_empty() {
        findings.roles.insert(Role::Other);
    }
}

fn compare_modules(a: &Module, b: &Module, scope: &str, findings: &mut Findings) {
    section::compare(&a.sections, &b.sections, scope, findings);
    metadata::compare(&a.metadata, &b.metadata, scope, findings);
    let functions = functions::pair(a, b);
    let addresses = Addresses::new(a, b, &functions);
    functions::compare(&addresses, scope, findings);
    data::compare(&addresses, scope, findings);
    section::search_metadata(&a.sections, &b.sections, scope, findings);
}
