//! Rewrites a module to count the instructions that it executes between its markers.
//!
//! Each class gets a global, which every straight run of code adds to. `bench.start` clears them,
//! and `bench.end` writes them to standard error. Nothing is renumbered, so all other sections
//! stay as they are, and any engine can run the result.

use wasm_encoder::{ConstExpr, Encode, GlobalType, InstructionSink, MemArg, MemArgTarget, ValType};
use wasmparser::{
    BinaryReader, CodeSectionReader, FunctionBody, ImportSectionReader, MemorySectionReader,
    Operator, Result, TypeRef,
};

use crate::mix::{CLASSES, Mix};

const HEADER_BYTES: usize = 8;
const MODULE_VERSION: &[u8] = &[1, 0, 0, 0];
const NESTED_MODULE: u8 = 1;
const IMPORTS: u8 = 2;
const MEMORIES: u8 = 5;
const GLOBALS: u8 = 6;
const EXPORTS: u8 = 7;
const CODE: u8 = 10;
/// Comes before the counts, in case the guest writes to standard error too.
const MAGIC: [u8; 8] = *b"\0counts\0";

pub(crate) struct InstrumentedModule {
    /// The module or component that counts.
    pub bytes: Vec<u8>,
    /// The instructions that its code holds, executed or not.
    pub written: Mix,
    pub functions: u32,
}

impl InstrumentedModule {
    /// The error says why the bytes are not WebAssembly.
    pub(crate) fn of(bytes: &[u8]) -> Result<Self, String> {
        let mut counting = Self {
            bytes: Vec::new(),
            written: Mix::default(),
            functions: 0,
        };
        counting.bytes = counting
            .rewrite(bytes, true)
            .map_err(|error| error.to_string())?;
        Ok(counting)
    }

    /// What an execution counted. A module that cannot print, for want of `fd_write`, gives nothing.
    pub(crate) fn read(stderr: &[u8]) -> Option<Mix> {
        let from = stderr
            .windows(MAGIC.len())
            .position(|window| window == MAGIC)?
            + MAGIC.len();
        let counts: &[[u8; 8]; CLASSES.len()] = stderr[from..].as_chunks().0.first_chunk()?;
        Some(Mix(counts.map(u64::from_le_bytes)))
    }

    fn rewrite(&mut self, bytes: &[u8], is_outermost: bool) -> Result<Vec<u8>> {
        let mut reader = BinaryReader::new(bytes, 0);
        let mut rewritten = reader.read_bytes(HEADER_BYTES)?.to_vec();
        let is_module = rewritten.ends_with(MODULE_VERSION);
        let mut indices = Indices::default();
        let mut has_counters = false;
        let mut put = |id: u8, contents: &[u8]| {
            rewritten.push(id);
            contents.encode(&mut rewritten);
        };
        while !reader.eof() {
            let id = reader.read_u8()?;
            let length = reader.read_var_u32()?;
            let contents = reader.read_bytes(length as usize)?;
            let section = BinaryReader::new(contents, 0);
            match id {
                NESTED_MODULE if !is_module && is_outermost => {
                    put(id, &self.rewrite(contents, false)?)
                }
                _ if !is_module => put(id, contents),
                IMPORTS => {
                    indices = Indices::of(section)?;
                    put(id, contents);
                }
                // A component's other modules are glue.
                _ if indices.end.is_none() => put(id, contents),
                MEMORIES => {
                    let first = MemorySectionReader::new(section)?.into_iter().next();
                    indices.is_memory64 = first.transpose()?.is_some_and(|memory| memory.memory64);
                    put(id, contents);
                }
                GLOBALS => {
                    put(id, &indices.add_counters(section)?);
                    has_counters = true;
                }
                EXPORTS if !has_counters => {
                    put(GLOBALS, &indices.add_counters(BinaryReader::new(&[0], 0))?);
                    put(id, contents);
                }
                CODE => put(id, &self.rewrite_code(section, &indices)?),
                _ => put(id, contents),
            }
        }
        Ok(rewritten)
    }

    fn rewrite_code(&mut self, section: BinaryReader, indices: &Indices) -> Result<Vec<u8>> {
        let bodies = CodeSectionReader::new(section)?;
        let mut code = Vec::new();
        self.functions = self.functions.saturating_add(bodies.count());
        bodies.count().encode(&mut code);
        for body in bodies {
            self.rewrite_body(&body?, indices)?.encode(&mut code);
        }
        Ok(code)
    }

    fn rewrite_body(&mut self, body: &FunctionBody, indices: &Indices) -> Result<Vec<u8>> {
        let bytes = body.as_bytes();
        let mut operators = body.get_operators_reader()?;
        let offset = |position| (position - body.range().start) as usize;
        let mut from = offset(operators.original_position());
        let mut rewritten = bytes[..from].to_vec();
        let mut run = Mix::default();
        while !operators.eof() {
            let (operator, position) = operators.read_with_offset()?;
            let instruction = &bytes[offset(position)..];
            self.written.add(instruction);
            let is_loop = matches!(operator, Operator::Loop { .. });
            if !is_loop {
                run.add(instruction);
            }
            let callee = match operator {
                Operator::Call { function_index } => Some(function_index),
                _ => None,
            };
            let starts = callee.is_some() && callee == indices.start;
            let ends = callee.is_some() && callee == indices.end;
            if !(starts || ends || ends_run(instruction)) {
                continue;
            }
            let to = offset(operators.original_position());
            indices.count(std::mem::take(&mut run), &mut rewritten);
            rewritten.extend(&bytes[from..to]);
            from = to;
            if starts {
                indices.clear(&mut rewritten);
            } else if ends {
                indices.print(&mut rewritten);
            } else if is_loop {
                // It counts once for each pass.
                run.add(instruction);
            }
        }
        Ok(rewritten)
    }
}

/// Whether control may leave or arrive just after this instruction. Calls come back.
fn ends_run(instruction: &[u8]) -> bool {
    matches!(
        instruction,
        [
            0x00 | 0x03..=0x0f | 0x12 | 0x13 | 0x15 | 0x18 | 0x19 | 0xd5 | 0xd6,
            ..
        ]
    )
}

/// Indices in one module.
#[derive(Default)]
struct Indices {
    start: Option<u32>,
    end: Option<u32>,
    write: Option<u32>,
    /// The globals that come before the counters.
    globals: u32,
    is_memory64: bool,
}

impl Indices {
    fn of(section: BinaryReader) -> Result<Self> {
        let mut indices = Self::default();
        let mut functions = 0..;
        for import in ImportSectionReader::new(section)?.into_imports() {
            let import = import?;
            indices.globals += u32::from(matches!(import.ty, TypeRef::Global(_)));
            if let TypeRef::Func(_) = import.ty {
                let index = functions.next();
                match (import.module, import.name) {
                    ("bench", "start") => indices.start = index,
                    ("bench", "end") => indices.end = index,
                    (_, "fd_write") => indices.write = index,
                    _ => {}
                }
            }
        }
        Ok(indices)
    }

    fn counters(&self) -> std::ops::Range<u32> {
        self.globals..self.globals.saturating_add(CLASSES.len() as u32)
    }

    fn add_counters(&mut self, mut section: BinaryReader) -> Result<Vec<u8>> {
        let count = section.read_var_u32()?;
        let mut globals = Vec::new();
        self.globals = self.globals.saturating_add(count);
        count
            .saturating_add(CLASSES.len() as u32)
            .encode(&mut globals);
        globals.extend(section.read_bytes(section.bytes_remaining())?);
        for _ in self.counters() {
            GlobalType {
                val_type: ValType::I64,
                mutable: true,
                shared: false,
            }
            .encode(&mut globals);
            ConstExpr::i64_const(0).encode(&mut globals);
        }
        Ok(globals)
    }

    fn count(&self, run: Mix, code: &mut Vec<u8>) {
        for (counter, count) in self.counters().zip(run.0).filter(|(_, count)| *count > 0) {
            InstructionSink::new(code)
                .global_get(counter)
                .i64_const(count.cast_signed())
                .i64_add()
                .global_set(counter);
        }
    }

    fn clear(&self, code: &mut Vec<u8>) {
        for counter in self.counters() {
            InstructionSink::new(code).i64_const(0).global_set(counter);
        }
    }

    /// Prints from a new page of memory, which holds `fd_write`'s vector, `MAGIC` and the counts.
    fn print(&self, code: &mut Vec<u8>) {
        let Some(write) = self.write else { return };
        let mut sink = InstructionSink::new(code);
        let at = |word: u64| MemArg {
            offset: 8 * word,
            align: 2,
            target: MemArgTarget::Memory(0),
            ordering: None,
        };
        self.widen(sink.i32_const(1)).memory_grow(0).drop();
        self.last_page(self.widen(self.last_page(&mut sink)))
            .i32_const(8)
            .i32_add()
            .i32_store(at(0));
        self.widen(self.last_page(&mut sink))
            .i32_const(8 * (1 + CLASSES.len() as i32))
            .i32_store(MemArg { offset: 4, ..at(0) });
        self.widen(self.last_page(&mut sink))
            .i64_const(i64::from_le_bytes(MAGIC))
            .i64_store(at(1));
        for (word, counter) in (2..).zip(self.counters()) {
            self.widen(self.last_page(&mut sink))
                .global_get(counter)
                .i64_store(at(word));
        }
        self.last_page(sink.i32_const(2)).i32_const(1);
        self.last_page(&mut sink).call(write).drop();
    }

    /// Pushes the address of the last page of memory, as the `i32` that WASI takes.
    fn last_page<'a, 'b>(&self, sink: &'a mut InstructionSink<'b>) -> &'a mut InstructionSink<'b> {
        sink.memory_size(0);
        if self.is_memory64 {
            sink.i32_wrap_i64();
        }
        sink.i32_const(1).i32_sub().i32_const(16).i32_shl()
    }

    /// Turns an `i32` into the memory's own type of address.
    fn widen<'a, 'b>(&self, sink: &'a mut InstructionSink<'b>) -> &'a mut InstructionSink<'b> {
        if self.is_memory64 {
            sink.i64_extend_i32_u()
        } else {
            sink
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_cut_or_changed_byte_is_refused_or_read_without_a_panic() {
        let text = r#"(module (import "bench" "start" (func)) (import "bench" "end" (func)) (memory 1)
            (func (export "_start") (call 0) (loop (br_if 0 (i32.load (i32.const 0)))) (call 1)))"#;
        let whole = wat::parse_str(text).unwrap();
        let written = InstrumentedModule::of(&whole).unwrap().written;
        assert_eq!(written.0[..8], [1, 1, 0, 2, 0, 1, 1, 0]);
        let mut refused = 0;
        for at in 0..whole.len() {
            for byte in [0, 0x7f, 0x80, 0xff] {
                let changed = [&whole[..at], &[byte], &whole[at + 1..]].concat();
                refused += [&changed, &whole[..at]]
                    .map(InstrumentedModule::of)
                    .iter()
                    .filter(|read| read.is_err())
                    .count();
            }
        }
        assert!(refused > whole.len());
    }
}
