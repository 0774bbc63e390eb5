//! Components, by the modules inside them.

use crate::support::{Report, compare, wasm};

pub(crate) const COMPONENT: &str = r#"(component
    (core module (func $idle nop))
    (core module
        (func $answer (export "answer") (result i32) i32.const 42)
        (@custom ".debug_info" "one"))
    (component (core module (func $nested unreachable)))
    (core instance (instantiate 1))
    (func (export "get") (result u32) (canon lift (core func 0 "answer"))))"#;

fn edited(from: &str, to: &str) -> Report {
    compare(&wasm(COMPONENT), &wasm(&COMPONENT.replace(from, to)))
}

#[test]
fn changed_function_is_named_with_its_module() {
    edited("42", "43")
        .concludes("Code differs in `module 1: answer`")
        .says("- i32.const 42\n  + i32.const 43");
}

#[test]
fn nested_components_are_searched() {
    edited("unreachable", "nop").lists("functions", &["module 2: nested"]);
}

#[test]
fn debug_information_alone_keeps_components_comparable() {
    edited(r#""one""#, r#""three""#)
        .concludes("Only debug information differs")
        .comparable(true);
}

#[test]
fn changed_interface_is_not_comparable() {
    edited("(result u32)", "(result s32)")
        .lists("sections", &["type"])
        .comparable(false);
}

#[test]
fn added_module_is_listed_alone() {
    edited("(core instance", "(core module (memory 1)) (core instance")
        .lists("sections", &["module 3"])
        .comparable(false);
}

#[test]
fn component_is_told_from_a_module() {
    compare(&wasm(COMPONENT), &wasm("(module)"))
        .concludes("Different kinds of file: A is a Wasm component, B is a Wasm module")
        .comparable(false);
}
