//! A process with everything that it has started.
//!
//! Ctrl-C reaches a whole process group, but SIGTERM reaches Etalon alone, which must pass it on.
//! Git and cargo cannot have groups of their own, in which `ssh` could not ask for a passphrase.

use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, getpgrp, getpid, kill_process};

use crate::Interrupt;

/// How long a program has to tidy up, as git does by removing its lock files.
const GRACE: Duration = Duration::from_secs(2);

struct Process {
    id: Pid,
    parent: Option<Pid>,
    group: Option<Pid>,
    has_ended: bool,
}

/// Ends a child and its descendants: politely at first, and by force if they do not go.
pub fn end(root: Pid) {
    end_all(vec![root]);
}

/// Ends whatever this process has started that is still running.
pub fn end_children() {
    let children = running()
        .into_iter()
        .filter(|process| process.parent == Some(getpid()));
    end_all(children.map(|child| child.id).collect());
}

/// Kills a child and its descendants at once.
pub fn kill(root: Pid) {
    send(&freeze(vec![root]), Signal::KILL);
}

/// Signals a child, and those of its descendants that Ctrl-C would reach.
pub fn forward(root: Pid, signal: Signal) {
    let all = running();
    let mut members = vec![root];
    add_descendants(&mut members, &all);
    let is_in_group = |id| {
        all.iter()
            .any(|process| process.id == id && process.group == Some(getpgrp()))
    };
    members.retain(|&id| id == root || is_in_group(id));
    send(&members, signal);
}

/// Everything that this process has started and not yet reaped, and all that those have.
pub fn descendants() -> Vec<Pid> {
    let mut members = vec![getpid()];
    add_descendants(&mut members, &all());
    members.split_off(1)
}

fn end_all(roots: Vec<Pid>) {
    let mut members = freeze(roots);
    send(&members, Signal::TERM);
    send(&members, Signal::CONT);
    let asked = Instant::now();
    while !members.is_empty() && asked.elapsed() < GRACE {
        thread::sleep(Interrupt::POLL);
        let all = running();
        members.retain(|&id| all.iter().any(|process| process.id == id));
        add_descendants(&mut members, &all);
    }
    send(&freeze(members), Signal::KILL);
}

/// Stops the processes and their descendants, so that none can start another unseen. Gives them all.
fn freeze(mut members: Vec<Pid>) -> Vec<Pid> {
    let mut stopped = 0;
    while stopped < members.len() {
        send(&members[stopped..], Signal::STOP);
        stopped = members.len();
        add_descendants(&mut members, &running());
    }
    members
}

fn add_descendants(members: &mut Vec<Pid>, all: &[Process]) {
    let mut index = 0;
    while let Some(&parent) = members.get(index) {
        for child in all.iter().filter(|process| process.parent == Some(parent)) {
            if !members.contains(&child.id) {
                members.push(child.id);
            }
        }
        index += 1;
    }
}

fn send(members: &[Pid], signal: Signal) {
    for &id in members {
        // It fails only for a process that has just ended, or that is another user's.
        let _ = kill_process(id, signal);
    }
}

fn running() -> Vec<Process> {
    let mut processes = all();
    processes.retain(|process| !process.has_ended);
    processes
}

/// `proc_pid_stat(5)` gives the fields.
fn all() -> Vec<Process> {
    let pid = |text: &str| Pid::from_raw(text.parse().ok().filter(|&number| number > 0)?);
    let read = |entry: fs::DirEntry| {
        let id = pid(entry.file_name().to_str()?)?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        Some(Process {
            id,
            has_ended: fields.next()? == "Z",
            parent: pid(fields.next()?),
            group: pid(fields.next()?),
        })
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(read).collect()
}
