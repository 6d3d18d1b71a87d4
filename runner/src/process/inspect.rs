//! What `/proc` says of the processes under a keeper.

use super::keeper::{self, numbered_entries};
use crate::text::{counted, visible};
use indexmap::IndexMap;
use std::sync::mpsc;
use std::time::Duration;

/// Reading the files of a process that is stuck in a driver may never end.
const READ_LIMIT: Duration = Duration::from_secs(2);
/// `/proc` counts processor time in these.
const TICKS_PER_SECOND: f64 = 100.0;

#[derive(Debug, Clone)]
pub struct Process {
    pub pid: i32,
    pub name: String,
    pub group: i32,
    /// The group that has its terminal.
    pub foreground_group: i32,
    /// 0 for a child of the keeper.
    pub depth: usize,
    parent: i32,
    state: String,
    cpu_seconds: f64,
}

/// The descendants of `root`, each right before its own. Keepers are left out.
pub fn tree(root: i32) -> Vec<Process> {
    let read_all = || numbered_entries("/proc").into_iter().filter_map(|pid| Process::read("/proc", pid)).collect();
    let mut rest: Vec<Process> = within_limit(read_all).unwrap_or_default();
    let mut tree = Vec::new();
    add_children(root, 0, &mut rest, &mut tree);
    tree
}

fn add_children(parent: i32, depth: usize, rest: &mut Vec<Process>, tree: &mut Vec<Process>) {
    let children: Vec<Process> = rest.extract_if(.., |process| process.parent == parent).collect();
    for child in children {
        let pid = child.pid;
        if child.name.as_bytes() == keeper::NAME.to_bytes() {
            add_children(pid, depth, rest, tree);
        } else {
            tree.push(Process { depth, ..child });
            add_children(pid, depth + 1, rest, tree);
        }
    }
}

/// A wrapper has the arguments of the program that it starts, so the program is the innermost that has them.
pub fn innermost_with_argument(tree: &[Process], argument: &'static str) -> Option<Process> {
    let mut candidates = tree.to_vec();
    candidates.sort_by_key(|process| process.depth);
    let has_argument = move |process: &Process| {
        text(&format!("/proc/{}/cmdline", process.pid)).split('\0').any(|word| word == argument)
    };
    within_limit(move || candidates.into_iter().rfind(has_argument)).flatten()
}

/// Each process and what its threads are doing. Arguments are left out, since they may hold a private value.
pub fn describe(tree: &[Process]) -> String {
    let tree = tree.to_vec();
    let without_threads = tree.iter().map(|process| process.heading() + "\n").collect();
    within_limit(move || tree.iter().map(Process::describe).collect()).unwrap_or(without_threads)
}

fn within_limit<T: Send + 'static>(read: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(read())).ok()?;
    receiver.recv_timeout(READ_LIMIT).ok()
}

/// Empty if it cannot be read.
fn text(path: &str) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
}

impl Process {
    /// A thread has the same file, in the folder `task`.
    fn read(folder: &str, pid: i32) -> Option<Self> {
        // "PID (NAME) STATE PARENT GROUP ...", where the name may hold any bytes.
        let stat = text(&format!("{folder}/{pid}/stat"));
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let fields: Vec<&str> = rest.split(' ').collect();
        let [state, parent, group, _, _, foreground_group, _, _, _, _, _, user, system, ..] = fields[..] else {
            return None;
        };
        Some(Self {
            pid,
            name: visible(name),
            group: group.parse().ok()?,
            foreground_group: foreground_group.parse().ok()?,
            depth: 0,
            parent: parent.parse().ok()?,
            state: state.to_string(),
            cpu_seconds: (user.parse::<f64>().ok()? + system.parse::<f64>().ok()?) / TICKS_PER_SECOND,
        })
    }

    pub fn handles(&self, signal: i32) -> bool {
        let status = text(&format!("/proc/{}/status", self.pid));
        let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigCgt:")?.trim(), 16).ok());
        mask.is_some_and(|mask| mask & (1 << (signal - 1)) != 0)
    }

    fn state_in_words(&self) -> &str {
        match self.state.as_str() {
            "R" => "running",
            "S" => "sleeping",
            "D" => "in an uninterruptible wait",
            "T" => "stopped",
            "t" => "stopped by its debugger",
            "Z" => "ended",
            other => other,
        }
    }

    fn heading(&self) -> String {
        let indent = "    ".repeat(self.depth);
        format!(
            "{indent}{} {}: {}, {:.1} s of processor time",
            self.pid,
            self.name,
            self.state_in_words(),
            self.cpu_seconds
        )
    }

    /// Threads that do the same share a line.
    fn describe(&self) -> String {
        let folder = format!("/proc/{}/task", self.pid);
        let mut activities: IndexMap<String, usize> = IndexMap::new();
        for thread in numbered_entries(&folder).into_iter().filter_map(|id| Self::read(&folder, id)) {
            *activities.entry(thread.activity(&folder)).or_default() += 1;
        }
        let indent = "    ".repeat(self.depth);
        let line = |(activity, count): (String, usize)| format!("{indent}  {} {activity}\n", counted(count, "thread"));
        self.heading() + "\n" + &activities.into_iter().map(line).collect::<String>()
    }

    /// A thread's state, and where in the kernel it waits.
    fn activity(&self, folder: &str) -> String {
        let read = |name: &str| text(&format!("{folder}/{}/{name}", self.pid));
        // Only root can read the stack. Its lines are like "[<0>] dma_fence_wait+0x4c/0x80".
        let stack = if self.state == "D" { read("stack") } else { String::new() };
        let functions: Vec<&str> = stack.lines().filter_map(|line| line.split([' ', '+']).nth(1)).collect();
        let place = if functions.is_empty() { read("wchan") } else { functions.join(", from ") };
        match place.as_str() {
            "" | "0" => self.state_in_words().to_string(),
            _ => format!("{} in {place}", self.state_in_words()),
        }
    }
}
