use wasmparser::{KnownCustom, Parser, Payload, Validator, WasmFeatures};

use super::*;

const PROGRAM: &str = r#"(module
    (import "wasi_snapshot_preview1" "args_get" (func $args (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "environ_get" (func $variables (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
    (memory (export "memory") 1)
    (table funcref (elem $args $exit $main))
    (global funcref (ref.func $work))
    (func $work (export "work") (param i32 f64) (result i32 funcref f32 v128)
        (local.get 0) (ref.func $main) (f32.const 1) (v128.const i64x2 1 2))
    (func $main (export "_start")
        (call $variables (i32.const 0) (i32.const 0))
        (@metadata.code.branch_hint "\01") if (return_call $exit (i32.const 0)) end))"#;

fn invocation(invoke: Option<&str>, args: &[&str]) -> Invocation<Digest> {
    Invocation {
        invoke: invoke.map(String::from),
        args: args.iter().map(ToString::to_string).collect(),
        guest_env: [("A".into(), "a long value".into())].into(),
        stdin: None,
    }
}

fn rewritten(
    bytes: &[u8],
    invocation: &Invocation<Digest>,
    wants_markers: bool,
) -> Result<Option<Vec<u8>>> {
    let request = Request {
        name: "app",
        invocation,
        wants_markers,
    };
    Ok(rewrite(bytes, &request)?.bytes)
}

fn is_valid(bytes: &[u8]) -> bool {
    let mut validator = Validator::new_with_features(WasmFeatures::all());
    validator.validate_all(bytes).is_ok()
}

#[test]
fn a_valid_module_stays_valid_and_a_damaged_one_causes_no_panic() {
    let wide = PROGRAM.replace(r#""memory") 1"#, r#""memory") i64 1"#);
    let bare = r#"(module (table 1 funcref) (func (export "_start"))
        (func (export "work") (param i32 f64) (result i64) (i64.const 1)))"#;
    let mut random = fastrand::Rng::with_seed(19);
    for text in [PROGRAM, &wide, bare] {
        let original = wat::parse_str(text).unwrap();
        for attempt in 0..600 {
            let mut bytes = original.clone();
            if attempt >= 20 {
                let at = random.usize(..bytes.len());
                bytes[at] = random.choice([0, 1, 2, 0x7f, 0xff, bytes[at] ^ 1]).unwrap();
            }
            let how = if random.bool() {
                invocation(Some("work"), &["-1", "2.5"])
            } else {
                invocation(None, &["one", "", "é"])
            };
            let result = rewritten(&bytes, &how, random.bool());
            if attempt < 20 {
                assert!(is_valid(&result.unwrap().unwrap()), "{text}");
            }
        }
    }
}

#[test]
fn a_branch_hint_stays_on_its_branch() {
    // More functions make the index of `$variables` a byte longer.
    let padded = PROGRAM.replace("(global ", &format!("{} (global ", "(func)".repeat(130)));
    let bytes = wat::parse_str(padded).unwrap();
    let bytes = rewritten(&bytes, &invocation(None, &[]), true)
        .unwrap()
        .unwrap();
    let guest = Guest::read(&bytes).unwrap();
    let mut hinted = Vec::new();
    for payload in Parser::new(0).parse_all(&bytes) {
        if let Payload::CustomSection(section) = payload.unwrap()
            && let KnownCustom::BranchHints(functions) = section.as_known()
        {
            for function in functions.into_iter().flatten() {
                let body = guest.bodies[function.func as usize - guest.imports.len()].as_bytes();
                let hints = function.hints.into_iter().flatten();
                hinted
                    .extend(hints.map(|hint| {
                        (guest.names[&function.func], body[hint.func_offset as usize])
                    }));
            }
        }
    }
    const IF: u8 = 4;
    assert_eq!(hinted, [("main", IF)]);
}

#[test]
fn a_benchmark_is_left_alone_unless_its_markers_must_go() {
    let marked = r#"(import "bench" "end" (func)) (import "a" "f" (func)) (import "bench" "start" (func))
        (func (export "_start") call 2 call 1 call 0)"#;
    let bytes = wat::parse_str(marked).unwrap();
    assert_eq!(
        rewritten(&bytes, &Invocation::default(), true).unwrap(),
        None
    );
    let plain = rewritten(&bytes, &Invocation::default(), false)
        .unwrap()
        .unwrap();
    let guest = Guest::read(&plain).unwrap();
    assert_eq!(guest.imports, [("a", "f")]);
    let calls = guest.bodies[0].as_bytes()[1..7].chunks(2);
    let callees: Vec<_> = calls
        .map(|call| guest.names.get(&call[1].into()).copied())
        .collect();
    assert_eq!(callees, [Some("etalon.start"), None, Some("etalon.end")]);
    assert_eq!(guest.names[&1], "function[3]");
}

#[test]
fn a_runtimes_command_gets_an_ordinary_program_as_it_is_and_may_pass_it_arguments() {
    let bytes = wat::parse_str(PROGRAM).unwrap();
    let plain = rewritten(&bytes, &Invocation::default(), false);
    assert_eq!(plain.unwrap(), None);

    let with_variable = rewritten(&bytes, &invocation(None, &[]), false);
    let bytes = with_variable.unwrap().unwrap();
    let guest = Guest::read(&bytes).unwrap();
    assert_eq!(guest.imported(&guest::WASI, "args_get").len(), 1);
}
