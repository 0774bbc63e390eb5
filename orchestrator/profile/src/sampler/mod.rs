//! Samples a worker's CPU time through perf events. The clock is the kernel's, so no PMU is needed.

use std::io;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use perf_event::data::Record;
use perf_event::events::Software;
use perf_event::{Builder, Clock, SampleFlag};

use crate::{Access, ProfiledProcess, StackCounts};
use unwind::{REGISTERS, Snapshot, Stacks};

mod unwind;

/// How much of the stack each sample copies. Engines are built without frame pointers, so the
/// kernel cannot walk their stacks itself. A record holds at most 64 KiB.
const STACK_BYTES: u32 = 63 << 10;
/// The size of all CPUs' buffers together. Without privileges the kernel grants less.
const BUFFER_BYTES: usize = 8 << 20;
const LEAST_BUFFER_BYTES: usize = 256 << 10;
const POLL: Duration = Duration::from_millis(2);
/// These are bits of a record's `misc` field, from `perf_event.h`.
const CPU_MODE_MASK: u16 = 7;
const KERNEL_MODE: u16 = 1;

pub struct Sampler {
    /// A ring buffer for each CPU, until the reader takes them.
    rings: Vec<perf_event::Sampler>,
    /// The reading thread ends when the sender is dropped.
    reader: Option<(Sender<()>, JoinHandle<Stacks>)>,
}

pub fn sampling_access() -> io::Result<Access> {
    let open = |access| {
        builder(Duration::from_millis(1), access)
            .build()
            .map(|_| access)
    };
    open(Access::Whole).or_else(|_| open(Access::UserSpace))
}

fn builder(period: Duration, access: Access) -> Builder<'static> {
    let mut builder = Builder::new(Software::CPU_CLOCK);
    builder
        .sample(SampleFlag::TID | SampleFlag::TIME | SampleFlag::REGS_USER | SampleFlag::STACK_USER)
        .sample_regs_user(REGISTERS)
        .sample_stack_user(STACK_BYTES)
        .sample_period(period.as_nanos() as u64)
        .clockid(Clock::MONOTONIC)
        .exclude_kernel(access == Access::UserSpace)
        .inherit(true)
        .mmap(true);
    builder
}

impl Sampler {
    /// Call it before the process starts any thread or child, since those inherit the events.
    /// `cpus` are the only ones that it will run on once sampling begins.
    pub fn attach(
        process: u32,
        cpus: Option<&[usize]>,
        period: Duration,
        access: Access,
    ) -> io::Result<Self> {
        let cpus = cpus.map_or_else(online_cpus, <[_]>::to_vec);
        // The kernel maps an inherited event only if it belongs to one CPU.
        let open = |cpu| {
            let mut builder = builder(period, access);
            builder.observe_pid(process as i32).one_cpu(cpu);
            let mut bytes = (BUFFER_BYTES / cpus.len().next_power_of_two()).max(LEAST_BUFFER_BYTES);
            loop {
                match builder.build()?.sampled(bytes) {
                    Err(_) if bytes > LEAST_BUFFER_BYTES => bytes /= 2,
                    ring => return ring,
                }
            }
        };
        Ok(Self {
            rings: cpus.iter().copied().map(open).collect::<io::Result<_>>()?,
            reader: None,
        })
    }

    /// Call it once the engine is loaded. A second call does nothing.
    pub fn begin(&mut self, process: ProfiledProcess) -> io::Result<()> {
        if self.reader.is_some() {
            return Ok(());
        }
        let mut rings = std::mem::take(&mut self.rings);
        let mut stacks = Stacks::new(process);
        rings.iter_mut().try_for_each(|ring| ring.enable())?;
        let (sender, stop) = mpsc::channel();
        let reader = thread::Builder::new().spawn(move || {
            let mut is_open = true;
            while is_open {
                is_open = stop.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout);
                for ring in &mut rings {
                    drain(ring, &mut stacks);
                }
            }
            stacks
        })?;
        self.reader = Some((sender, reader));
        Ok(())
    }

    /// The samples that fell within these spans of the monotonic clock, which are in order. Call it
    /// while the engine's perf map is still there.
    pub fn finish(self, spans: &[[u64; 2]]) -> StackCounts {
        let stacks = self.reader.and_then(|(sender, reader)| {
            drop(sender);
            reader.join().ok()
        });
        stacks.map(|stacks| stacks.count(spans)).unwrap_or_default()
    }
}

fn drain(ring: &mut perf_event::Sampler, stacks: &mut Stacks) {
    while let Some(record) = ring.next_record() {
        match record.parse_record() {
            Ok(Record::Sample(sample)) => {
                let snapshot = || {
                    Some(Snapshot {
                        process: sample.pid()?,
                        time: sample.time()?,
                        is_in_kernel: record.misc() & CPU_MODE_MASK == KERNEL_MODE,
                        registers: &sample.regs_user()?.regs,
                        stack: sample.stack_user().unwrap_or_default(),
                    })
                };
                if let Some(snapshot) = snapshot() {
                    stacks.add(&snapshot);
                }
            }
            Ok(Record::Mmap(map)) => stacks.map(
                map.pid,
                map.addr..map.addr.saturating_add(map.len),
                map.pgoff,
                &String::from_utf8_lossy(&map.filename),
            ),
            Ok(Record::Lost(lost)) => stacks.lost += lost.lost,
            _ => {}
        }
    }
}

fn online_cpus() -> Vec<usize> {
    let listing = std::fs::read_to_string("/proc/stat").unwrap_or_default();
    let number = |line: &str| line.strip_prefix("cpu")?.split(' ').next()?.parse().ok();
    listing.lines().filter_map(number).collect()
}
