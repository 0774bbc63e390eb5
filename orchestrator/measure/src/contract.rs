//! Whether a module has the imports and exports of a benchmark.

use std::fs;
use std::path::Path;

use etalon_support::{Failure, IoContext, Result};
use wasmparser::{Encoding, ExternalKind, Parser, Payload, TypeRef};

const LARGEST_MODULE: u64 = 1 << 30;
const WASI: [&str; 2] = ["wasi_snapshot_preview1", "wasi_unstable"];

/// Gives what is wrong with it, each with its remedy.
pub fn contract_faults(path: &Path) -> Result<Vec<String>> {
    let metadata = path.metadata().reading(path)?;
    if !metadata.is_file() || metadata.len() > LARGEST_MODULE {
        return Err(
            Failure::input("it is not a file of at most 1 GiB; give a .wasm file")
                .about(path.display()),
        );
    }
    let bytes = fs::read(path).reading(path)?;
    let malformed = |error: wasmparser::BinaryReaderError| {
        let cause = error
            .message()
            .split([':', '\n'])
            .next()
            .unwrap_or_default();
        vec![format!(
            "it is not whole WebAssembly ({cause}); give a compiled .wasm file"
        )]
    };
    Ok(faults(&bytes).unwrap_or_else(malformed))
}

/// It is false only for a core module that imports nothing with which to open or list a file.
pub(crate) fn may_open_files(path: &Path) -> Result<bool> {
    let bytes = fs::read(path).reading(path)?;
    let is_harmless = |name: &str| !name.starts_with("path_") && name != "fd_readdir";
    let is_closed = Parser::new(0)
        .parse_all(&bytes)
        .all(|payload| match payload {
            Ok(Payload::Version { encoding, .. }) => encoding == Encoding::Module,
            Ok(Payload::ImportSection(imports)) => imports
                .into_imports()
                .all(|import| import.is_ok_and(|import| is_harmless(import.name))),
            other => other.is_ok(),
        });
    Ok(!is_closed)
}

fn faults(bytes: &[u8]) -> wasmparser::Result<Vec<String>> {
    let mut faults = Vec::new();
    let mut found = Vec::new();
    let mut depth = 0;
    let mut is_component = false;
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::Version { encoding, .. } => {
                is_component |= encoding == Encoding::Component;
                depth += 1;
            }
            Payload::End(_) => depth -= 1,
            _ if depth > 1 => {}
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let import = import?;
                    let module = import.module;
                    let name = import.name;
                    match (module, name, import.ty) {
                        ("bench", "start" | "end", TypeRef::Func(_)) => {
                            found.push(format!("bench.{name}"))
                        }
                        _ if WASI.contains(&module) => {}
                        _ => faults.push(format!(
                            "it imports `{module}.{name}`, which engines do not provide; link it in"
                        )),
                    }
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    if export.kind == ExternalKind::Func && export.name == "_start" {
                        found.push("_start".into());
                    }
                }
            }
            Payload::ComponentImportSection(imports) => {
                for import in imports {
                    found.extend((import?.name.name == "bench").then(|| "bench".into()));
                }
            }
            Payload::ComponentExportSection(exports) => {
                for export in exports {
                    if export?.name.name.starts_with("wasi:cli/run") {
                        found.push("wasi:cli/run".into());
                    }
                }
            }
            _ => {}
        }
    }
    const MARK: &str = "call bench_start() and bench_end() around the work";
    const COMMAND: &str = "build it as a WASI command, with a `main`";
    let needed = if is_component {
        &[
            ("import", "bench", MARK),
            ("export", "wasi:cli/run", COMMAND),
        ][..]
    } else {
        &[
            ("import", "bench.start", MARK),
            ("import", "bench.end", MARK),
            ("export", "_start", COMMAND),
        ]
    };
    let missing = needed
        .iter()
        .filter(|(_, name, _)| !found.iter().any(|found| found == name));
    faults.extend(
        missing.map(|(verb, name, remedy)| format!("it does not {verb} `{name}`; {remedy}")),
    );
    Ok(faults)
}
