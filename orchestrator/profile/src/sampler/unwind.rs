//! From a copy of registers and stack to the functions that were running.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use etalon_model::{Function, Origin};
use framehop::{
    CacheNative, ExplicitModuleSectionInfo, MayAllocateDuringUnwind, Module, UnwindRegsNative,
    Unwinder, UnwinderNative,
};

use crate::perf_map::PerfMap;
use crate::space::{AddressSpace, Mapping};
use crate::{ProfiledProcess, StackCounts};

const DEEPEST: usize = 512;

/// The frame, stack and instruction pointers, by their numbers in the kernel's `perf_regs.h`.
#[cfg(target_arch = "x86_64")]
pub(super) const REGISTERS: u64 = 0b111 << 6;
/// The frame pointer, link register, stack pointer and program counter.
#[cfg(target_arch = "aarch64")]
pub(super) const REGISTERS: u64 = 0b1111 << 29;

/// Gives the instruction pointer, and the registers that unwinding needs.
fn registers(values: &[u64]) -> Option<(u64, UnwindRegsNative)> {
    match *values {
        #[cfg(target_arch = "x86_64")]
        [bp, sp, ip] => Some((ip, UnwindRegsNative::new(ip, sp, bp))),
        #[cfg(target_arch = "aarch64")]
        [fp, lr, sp, pc] => Some((pc, UnwindRegsNative::new(lr, sp, fp))),
        _ => None,
    }
}

pub(super) struct Snapshot<'a> {
    pub(super) process: u32,
    pub(super) time: u64,
    pub(super) is_in_kernel: bool,
    /// The registers and the stack are those of user space.
    pub(super) registers: &'a [u64],
    pub(super) stack: &'a [u8],
}

#[derive(Default)]
struct Process {
    space: AddressSpace,
    /// Where no file has tables, as in generated code, it follows frame pointers.
    unwinder: UnwinderNative<Arc<[u8]>, MayAllocateDuringUnwind>,
}

#[derive(PartialEq, Eq, Hash)]
struct Trace {
    process: u32,
    /// The innermost first.
    addresses: Vec<u64>,
    is_in_kernel: bool,
    is_whole: bool,
}

pub(super) struct Stacks {
    process: ProfiledProcess,
    /// The worker, and each native program that it starts.
    processes: HashMap<u32, Process>,
    cache: CacheNative<MayAllocateDuringUnwind>,
    /// The times at which each trace was seen.
    traces: HashMap<Trace, Vec<u64>>,
    pub(super) lost: u64,
}

impl Process {
    fn add(&mut self, mapping: Mapping) {
        if let Some(object) = &mapping.object {
            let (eh_frame_svma, eh_frame) = object.eh_frame.clone().unzip();
            let (eh_frame_hdr_svma, eh_frame_hdr) = object.eh_frame_hdr.clone().unzip();
            let sections = ExplicitModuleSectionInfo {
                eh_frame_svma,
                eh_frame,
                eh_frame_hdr_svma,
                eh_frame_hdr,
                ..Default::default()
            };
            let module = Module::new(String::new(), mapping.range.clone(), mapping.bias, sections);
            self.unwinder.add_module(module);
        }
        self.space.add(mapping);
    }
}

impl Stacks {
    pub(super) fn new(process: ProfiledProcess) -> Self {
        let mut worker = Process::default();
        for mapping in process.mappings() {
            worker.add(mapping);
        }
        // Reading it later would hold up the samples.
        if let Some(program) = &process.program {
            process.objects.get(program);
        }
        Self {
            processes: HashMap::from([(process.process, worker)]),
            process,
            cache: CacheNative::new_in(),
            traces: HashMap::new(),
            lost: 0,
        }
    }

    pub(super) fn map(&mut self, process: u32, range: Range<u64>, offset: u64, file: &str) {
        if let Some(mapping) = self.process.mapping(range, offset, file) {
            self.processes.entry(process).or_default().add(mapping);
        }
    }

    pub(super) fn add(&mut self, snapshot: &Snapshot) {
        let Some((ip, registers)) = registers(snapshot.registers) else {
            return;
        };
        let Process { space, unwinder } = self.processes.entry(snapshot.process).or_default();
        let top = registers.sp();
        let mut read = |address: u64| {
            let rest = (address.checked_sub(top)).and_then(|at| snapshot.stack.get(at as usize..));
            let word = rest.and_then(<[u8]>::first_chunk).ok_or(())?;
            Ok(u64::from_ne_bytes(*word))
        };
        let mut frames = unwinder.iter_frames(ip, registers, &mut self.cache, &mut read);
        let mut addresses = Vec::new();
        let is_whole = loop {
            let address = match frames.next() {
                Ok(Some(frame)) if addresses.len() < DEEPEST => frame.address_for_lookup(),
                end => break matches!(end, Ok(None)),
            };
            addresses.push(address);
            if space
                .find(address)
                .is_some_and(|mapping| mapping.object.is_none())
            {
                break true;
            }
        };
        let trace = Trace {
            process: snapshot.process,
            addresses,
            is_in_kernel: snapshot.is_in_kernel,
            is_whole,
        };
        self.traces.entry(trace).or_default().push(snapshot.time);
    }

    pub(super) fn count(self, spans: &[[u64; 2]]) -> StackCounts {
        let is_inside = |time: &&u64| {
            let after = spans.partition_point(|[start, _]| start <= *time);
            spans[..after].last().is_some_and(|[_, end]| *time < end)
        };
        let system = |name: &str| Function {
            name: name.into(),
            origin: Origin::System,
        };
        let generated = PerfMap::of_process(self.process.process);
        let mut names = HashMap::new();
        let mut counts = StackCounts {
            iterations: spans.len() as u32,
            lost: self.lost,
            ..StackCounts::default()
        };
        for (trace, times) in &self.traces {
            let samples = times.iter().filter(is_inside).count() as u64;
            let Some(process) = self.processes.get(&trace.process).filter(|_| samples > 0) else {
                continue;
            };
            let mut stack: Vec<_> = trace
                .addresses
                .iter()
                .rev()
                .map(|&address| {
                    let name = || process.space.locate(address, &generated).function;
                    (names.entry((trace.process, address)).or_insert_with(name)).clone()
                })
                .collect();
            if trace.is_whole {
                // How the worker or libc came to call the engine is no part of the phase.
                let first = stack
                    .iter()
                    .position(|function| function.origin != Origin::System);
                stack.drain(..first.unwrap_or(0));
            } else {
                stack.insert(0, system("(callers unknown)"));
            }
            if trace.is_in_kernel {
                stack.push(system("(kernel)"));
            } else if let Some(&address) = trace.addresses.first() {
                counts.add_place(process.space.locate(address, &generated), samples);
            }
            counts.add(stack, samples);
        }
        counts
    }
}
