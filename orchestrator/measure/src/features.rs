//! Which Wasm features a module needs, and which of those an engine lacks.
//!
//! An engine is asked, by having it compile a tiny module. So the answer is right for any library
//! and any flags, and a fault in a feature that it does have is still a failure.

use std::fs;

use etalon_model::protocol::Request;
use etalon_model::{Digest, FailureKind, Phase, RunSettings, WasmFeature};
use etalon_support::{Failure, IoContext, Result};
use strum::VariantArray;
use wasmparser::{Validator, WasmFeatures};

use crate::Engine;
use crate::config::WorkerConfig;
use crate::worker::{SPARE_SLOT, Worker, WorkerError};

/// Its flag for the validator, and a module that needs it.
fn describe(feature: WasmFeature) -> (WasmFeatures, &'static str) {
    use {WasmFeature as F, WasmFeatures as Flag};
    match feature {
        F::ComponentModel => (Flag::COMPONENT_MODEL, "(component)"),
        F::Exceptions => (Flag::EXCEPTIONS, "(tag) (func (try_table (throw 0)))"),
        F::ExtendedConst => (
            Flag::EXTENDED_CONST,
            "(global i32 (i32.add (i32.const 1) (i32.const 2)))",
        ),
        F::FunctionReferences => (
            Flag::FUNCTION_REFERENCES,
            "(func (param funcref) (drop (ref.as_non_null (local.get 0))))",
        ),
        F::Gc => (Flag::GC, "(type (struct)) (func (drop (struct.new 0)))"),
        F::Memory64 => (
            Flag::MEMORY64,
            "(memory i64 1) (func (drop (i32.load (i64.const 0))))",
        ),
        F::MultiMemory => (Flag::MULTI_MEMORY, "(memory 1) (memory 1)"),
        F::RelaxedSimd => (
            Flag::RELAXED_SIMD,
            "(func (param v128) (drop (i32x4.relaxed_trunc_f32x4_s (local.get 0))))",
        ),
        F::Simd => (
            Flag::SIMD,
            "(func (param v128) (result v128) (i32x4.neg (local.get 0)))",
        ),
        F::TailCall => (Flag::TAIL_CALL, "(func (return_call 0))"),
        F::Threads => (Flag::THREADS, "(memory 1 1 shared) (func (atomic.fence))"),
        F::WideArithmetic => (
            Flag::WIDE_ARITHMETIC,
            "(func (param i64) (i64.mul_wide_u (local.get 0) (local.get 0)) drop drop)",
        ),
    }
}

/// The error says why the bytes are not valid with every feature.
pub fn needed_features(bytes: &[u8]) -> Result<Vec<WasmFeature>, String> {
    let validate = |allowed| {
        Validator::new_with_features(allowed)
            .validate_all(bytes)
            .map(drop)
    };
    if validate(WasmFeatures::WASM2 - WasmFeatures::SIMD).is_ok() {
        return Ok(Vec::new());
    }
    validate(WasmFeatures::all()).map_err(|error| error.to_string())?;
    let is_needed =
        |feature: &WasmFeature| validate(WasmFeatures::all() - describe(*feature).0).is_err();
    Ok(WasmFeature::VARIANTS
        .iter()
        .copied()
        .filter(is_needed)
        .collect())
}

/// The features that the module needs and the engine lacks.
pub(crate) fn lacking(config: WorkerConfig, engine: &Engine) -> Result<Vec<WasmFeature>> {
    let module = config.module.filter(|_| !engine.is_native());
    let bytes = module.and_then(|(path, _)| fs::read(path).ok());
    let mut needed = bytes
        .and_then(|bytes| needed_features(&bytes).ok())
        .unwrap_or_default();
    // A command has to run its probe, and the empty component cannot be run.
    needed.retain(|&feature| !engine.is_command() || feature != WasmFeature::ComponentModel);
    // An engine that refuses everything is broken, and lacks nothing in particular.
    if needed.is_empty() || refuses(config, engine, "(func)")? {
        return Ok(Vec::new());
    }
    let mut lacking = Vec::new();
    for feature in needed {
        lacking.extend(refuses(config, engine, describe(feature).1)?.then_some(feature));
    }
    Ok(lacking)
}

/// Adds what WASI asks of a program to a module's fields.
fn as_program(fields: &str) -> String {
    let memory = if fields.contains("(memory") {
        ""
    } else {
        "(memory 1)"
    };
    format!(r#"{fields} {memory} (export "memory" (memory 0)) (func (export "_start"))"#)
}

fn refuses(config: WorkerConfig, engine: &Engine, text: &str) -> Result<bool> {
    let path = config.scratch.join("probe.wasm");
    let (phase, text) = if engine.is_command() {
        (Phase::Process, as_program(text))
    } else {
        (Phase::Compilation, text.to_owned())
    };
    let settings = &RunSettings {
        start_at: phase,
        ..config.settings.clone()
    };
    let bytes = wat::parse_str(text).map_err(Failure::input)?;
    fs::write(&path, &bytes).writing(&path)?;
    let module = Some((path.as_path(), Digest::of(&bytes)));
    let mut worker = Worker::spawn(
        WorkerConfig {
            module,
            settings,
            ..config
        },
        SPARE_SLOT,
    )?;
    let compiled = worker
        .load(engine)
        .and_then(|_| worker.ask(&Request::Measure(phase)));
    match compiled {
        Ok(_) => Ok(false),
        Err(WorkerError::Trial(kind, _)) => Ok(kind == FailureKind::Error),
        Err(WorkerError::Run(failure)) => Err(failure),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_probe_needs_its_feature_and_a_plain_module_needs_none() {
        let needs = |text| needed_features(&wat::parse_str(text).unwrap());
        for &feature in WasmFeature::VARIANTS {
            let needed = needs(describe(feature).1).unwrap();
            assert!(
                needed.contains(&feature) && needed.len() <= 2,
                "{feature}: {needed:?}"
            );
        }
        assert_eq!(
            needs("(memory 1) (func (memory.fill (i32.const 0) (i32.const 0) (i32.const 0)))"),
            Ok(Vec::new())
        );
        assert!(needs("(func (result i32))").is_err());
    }
}
