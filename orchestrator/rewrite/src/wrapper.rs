//! Writes the module that is linked into a guest, in the text format.
//!
//! It reaches the guest's function N as the import `guest.N`, whose type is never looked at. Its
//! export `N` takes the place of the guest's import N, and its `_start` that of the guest's. Its
//! memory is the guest's. Layouts are those of WASI's `legacy/preview1/docs.md`.

use std::iter;

use etalon_support::{Failure, Result, did_you_mean};
use itertools::{Itertools, chain};
use wasmparser::{ExternalKind, ValType};

use crate::guest::{Guest, MARKERS, WASI};
use crate::{Request, arguments};

pub(crate) const GUEST: &str = "guest";
/// Arguments and variables become code, and some engines refuse a large function.
const MOST_TEXT_BYTES: usize = 64 << 10;

struct Wrapper<'a> {
    guest: &'a Guest<'a>,
    imports: Vec<String>,
    functions: Vec<String>,
    /// The type of the memory's addresses. WASI's own are 32 bits wide either way.
    address_type: &'static str,
}

pub(crate) fn text(guest: &Guest, request: &Request) -> Result<String> {
    let memory = guest.memories.get(guest.memory() as usize);
    let is_wide = memory.is_some_and(|memory| memory.memory64);
    let mut wrapper = Wrapper {
        guest,
        imports: Vec::new(),
        functions: Vec::new(),
        address_type: if is_wide { "i64" } else { "i32" },
    };
    let invocation = request.invocation;
    let adds_markers = request.wants_markers && !guest.has_markers;
    if adds_markers {
        wrapper.add_markers();
    } else if !request.wants_markers {
        for marker in ["start", "end"] {
            wrapper.replace(&MARKERS, marker, "");
        }
    }
    let program_arguments = match invocation.invoke {
        Some(_) => &[],
        None => &invocation.args[..],
    };
    // A runtime's command may give its guest arguments of its own.
    if request.wants_markers || !program_arguments.is_empty() {
        let words = program_arguments.iter().map(String::as_str);
        wrapper.pass_arguments(chain!([request.name], words))?;
    }
    let variables = invocation.guest_env.iter();
    wrapper.pass_variables(variables.map(|(name, value)| format!("{name}={value}")))?;
    if renames_folder(guest) {
        wrapper.rename_folder();
    }
    wrapper.start(request, adds_markers)?;
    Ok(format!(
        "(module {} {})",
        wrapper.imports.join("\n"),
        wrapper.functions.join("\n")
    ))
}

/// A Go benchmark with markers was written for the engines' folder, but an ordinary program was not.
pub(crate) fn renames_folder(guest: &Guest) -> bool {
    guest.is_go && !guest.has_markers
}

impl Wrapper<'_> {
    /// Makes the guest's function callable as `$name`.
    fn import(&mut self, name: &str, index: u32) {
        let import = format!(r#"(import "{GUEST}" "{index}" (func ${name}))"#);
        self.imports.push(import);
    }

    /// Puts a function in the place of one that the guest imports, if it does. `$real_NAME` is the import.
    fn replace(&mut self, modules: &[&str], name: &str, function: &str) {
        let indices = self.guest.imported(modules, name);
        let Some(&first) = indices.first() else {
            return;
        };
        let real = format!("real_{name}");
        if function.contains(&real) {
            self.import(&real, first);
        }
        let exports = indices.iter().map(|index| format!(r#"(export "{index}")"#));
        let exports = exports.format(" ");
        self.functions
            .push(format!("(func ${name} {exports} {function})"));
    }

    /// The address that a local holds.
    fn address(&self, local: &str) -> String {
        match self.address_type {
            "i32" => format!("(local.get ${local})"),
            _ => format!("(i64.extend_i32_u (local.get ${local}))"),
        }
    }

    /// A program that ends through `proc_exit` never returns from `_start`.
    fn add_markers(&mut self) {
        for marker in ["start", "end"] {
            let import = format!(r#"(import "bench" "{marker}" (func $bench_{marker}))"#);
            self.imports.push(import);
        }
        let exit = "(param i32) (call $bench_end) (call $real_proc_exit (local.get 0))";
        self.replace(&WASI, "proc_exit", exit);
    }

    fn pass_arguments<'w>(&mut self, words: impl Iterator<Item = &'w str>) -> Result<()> {
        let list = TextList::of("arguments", words)?;
        let sizes = format!(
            "(param $count i32) (param $size i32) (result i32)
             (i32.store {} (i32.const {})) (i32.store {} (i32.const {})) (i32.const 0)",
            self.address("count"),
            list.starts.len(),
            self.address("size"),
            list.bytes.len()
        );
        self.replace(&WASI, "args_sizes_get", &sizes);
        self.replace(&WASI, "args_get", &self.write_list(&list, "(i32.const 0)"));
        Ok(())
    }

    /// The engine's own variables follow ours, so that the guest still learns its workload.
    fn pass_variables(&mut self, variables: impl Iterator<Item = String>) -> Result<()> {
        let list = TextList::of("variables", variables)?;
        if list.starts.is_empty() {
            return Ok(());
        }
        let add = |local: &str, amount: usize| {
            let address = self.address(local);
            format!("(i32.store {address} (i32.add (i32.load {address}) (i32.const {amount})))")
        };
        let sizes = format!(
            "(param $count i32) (param $size i32) (result i32)
             (call $real_environ_sizes_get (local.get $count) (local.get $size)) {} {}",
            add("count", list.starts.len()),
            add("size", list.bytes.len())
        );
        self.replace(&WASI, "environ_sizes_get", &sizes);
        let rest = format!(
            "(call $real_environ_get
               (i32.add (local.get $pointers) (i32.const {})) (i32.add (local.get $texts) (i32.const {})))",
            4 * list.starts.len(),
            list.bytes.len()
        );
        self.replace(&WASI, "environ_get", &self.write_list(&list, &rest));
        Ok(())
    }

    /// A function that fills WASI's two buffers, and ends with `result`. It needs no data segment,
    /// since no part of the guest's memory is ours.
    fn write_list(&self, list: &TextList, result: &str) -> String {
        let pointers = self.address("pointers");
        let texts = self.address("texts");
        let mut stores = Vec::new();
        for (index, start) in list.starts.iter().enumerate() {
            let value = format!("(i32.add (local.get $texts) (i32.const {start}))");
            stores.push(format!(
                "(i32.store offset={} {pointers} {value})",
                4 * index
            ));
        }
        let (words, rest) = list.bytes.as_chunks();
        for (index, word) in words.iter().enumerate() {
            let value = u64::from_le_bytes(*word);
            let offset = 8 * index;
            stores.push(format!(
                "(i64.store offset={offset} align=1 {texts} (i64.const {value}))"
            ));
        }
        for (offset, byte) in (8 * words.len()..).zip(rest) {
            stores.push(format!(
                "(i32.store8 offset={offset} {texts} (i32.const {byte}))"
            ));
        }
        let stores = stores.join("\n");
        format!("(param $pointers i32) (param $texts i32) (result i32) {stores} {result}")
    }

    /// Go finds no file in a folder that is preopened as `.`, so it is told that the name is `/`.
    fn rename_folder(&mut self) {
        let name = self.address("name");
        let function = format!(
            "(param $folder i32) (param $name i32) (param $length i32) (result i32)
             (call $real_fd_prestat_dir_name (local.get $folder) (local.get $name) (local.get $length))
             (if (i32.and (i32.eq (local.get $length) (i32.const 1)) (i32.eq (i32.load8_u {name}) (i32.const {dot})))
                 (then (i32.store8 {name} (i32.const {slash}))))",
            dot = b'.',
            slash = b'/'
        );
        self.replace(&WASI, "fd_prestat_dir_name", &function);
    }

    fn start(&mut self, request: &Request, adds_markers: bool) -> Result<()> {
        let guest = self.guest;
        let invoked = request.invocation.invoke.as_deref();
        let name = invoked.unwrap_or("_start");
        let entry = guest.export(ExternalKind::Func, name);
        let Some((entry, signature)) =
            entry.and_then(|index| Some((index, guest.signature(index)?)))
        else {
            return Err(missing_export(guest, invoked));
        };
        self.import("entry", entry);
        let words = invoked.map_or(&[][..], |_| &request.invocation.args);
        let constants = arguments::constants(name, signature.params(), words)?;
        let mut call = format!("{constants} (call $entry)");
        if adds_markers {
            call = format!("(call $bench_start) {call} (call $bench_end)");
        }
        // A reactor's constructors are no part of the call.
        let initialize = guest.export(ExternalKind::Func, "_initialize");
        if let Some(index) = initialize.filter(|&index| invoked.is_some() && index != entry) {
            self.import("initialize", index);
            call = format!("(call $initialize) {call}");
        }
        let (locals, printing) = self.print_results(signature.results());
        self.functions.push(format!(
            r#"(func $main (export "_start") {locals} {call} {printing})"#
        ));
        Ok(())
    }

    /// The locals and instructions that print the results on the stack, so that they are checked as
    /// any output is. A float is printed as its bits, and a vector as two halves.
    fn print_results(&mut self, results: &[ValType]) -> (String, String) {
        let mut locals = Vec::new();
        let mut pops = Vec::new();
        let mut prints = Vec::new();
        for &ty in results {
            let conversions: &[&str] = match ty {
                ValType::I32 => &["i64.extend_i32_s"],
                ValType::I64 => &[""],
                ValType::F32 => &["i32.reinterpret_f32 i64.extend_i32_s"],
                ValType::F64 => &["i64.reinterpret_f64"],
                ValType::V128 => &["i64x2.extract_lane 0", "i64x2.extract_lane 1"],
                ValType::Ref(_) => {
                    pops.push("drop".to_owned());
                    continue;
                }
            };
            let local = locals.len();
            locals.push(format!("(local {ty})"));
            pops.push(format!("local.set {local}"));
            let print = |conversion| format!("local.get {local} {conversion} call $print");
            prints.extend(conversions.iter().map(print));
        }
        if !prints.is_empty() {
            self.add_print();
        }
        (locals.join(" "), pops.iter().rev().chain(&prints).join(" "))
    }

    /// The guest has finished by now, so the first 64 bytes of its memory are free.
    fn add_print(&mut self) {
        self.imports.push(format!(
            r#"(import "{}" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))"#,
            WASI[0]
        ));
        let ty = self.address_type;
        let at = self.address("at");
        let prepend = |byte: &str| {
            format!(
                "(local.set $at (i32.sub (local.get $at) (i32.const 1))) (i64.store8 {at} {byte})"
            )
        };
        let character = |byte: u8| prepend(&format!("(i64.const {byte})"));
        self.functions.push(format!(
            "(memory {ty} 1)
             (func $print (param $value i64) (local $rest i64) (local $at i32)
               (if ({ty}.eqz (memory.size)) (then (drop (memory.grow ({ty}.const 1)))))
               (local.set $at (i32.const 64))
               {newline}
               (local.set $rest (select (i64.sub (i64.const 0) (local.get $value)) (local.get $value)
                 (i64.lt_s (local.get $value) (i64.const 0))))
               (loop
                 {digit}
                 (br_if 0 (i64.ne (local.tee $rest (i64.div_u (local.get $rest) (i64.const 10))) (i64.const 0))))
               (if (i64.lt_s (local.get $value) (i64.const 0)) (then {minus}))
               (i32.store ({ty}.const 0) (local.get $at))
               (i32.store ({ty}.const 4) (i32.sub (i32.const 64) (local.get $at)))
               (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))",
            newline = character(b'\n'),
            minus = character(b'-'),
            digit = prepend("(i64.add (i64.rem_u (local.get $rest) (i64.const 10)) (i64.const 48))"),
        ));
    }
}

/// Texts as WASI lays them out: each ends with a zero.
struct TextList {
    bytes: Vec<u8>,
    starts: Vec<usize>,
}

impl TextList {
    fn of(what: &str, texts: impl Iterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut bytes = Vec::new();
        let mut starts = Vec::new();
        for text in texts {
            starts.push(bytes.len());
            bytes.extend(text.as_ref().bytes().chain(iter::once(0)));
        }
        if bytes.len() + 4 * starts.len() > MOST_TEXT_BYTES {
            return Err(Failure::input(format!(
                "its {what} are over the limit of 64 KiB; pass a file, or use --stdin"
            )));
        }
        Ok(Self { bytes, starts })
    }
}

fn missing_export(guest: &Guest, invoked: Option<&str>) -> Failure {
    const LISTED: usize = 12;
    let functions = guest
        .exports
        .iter()
        .filter(|export| export.kind == ExternalKind::Func);
    let names: Vec<_> = functions.map(|export| export.name).collect();
    let listing = match names.len() {
        0 => "it exports no function at all".to_owned(),
        1..=LISTED => format!("it exports {}", names.join(", ")),
        count => format!(
            "it exports {} and {} more",
            names[..LISTED].join(", "),
            count - LISTED
        ),
    };
    Failure::input(match invoked {
        None => format!(
            "it has no `_start`; build it as a WASI command, or name a function with --invoke ({listing})"
        ),
        Some(name) if name.contains(['(', ' ']) => {
            format!(
                "it exports no function `{name}`; give the name alone, and each argument with --arg"
            )
        }
        Some(name) => {
            let next = did_you_mean(name, &names).unwrap_or(listing);
            format!("it exports no function `{name}`; {next}")
        }
    })
}
