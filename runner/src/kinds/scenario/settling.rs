//! A process that a debugger has damaged crashes as soon as it runs again. When that is depends on the
//! machine's load, so this goes by what the process has done, not by the clock.

use crate::process::{Child, cancel};
use std::time::{Duration, Instant};

/// The processor time, in hundredths of a second, after which a busy process has shown that it can run.
const ENOUGH_TICKS: u64 = 5;
/// For a process that is stuck in the kernel, or that this `/proc` does not show.
const LIMIT: Duration = Duration::from_secs(30);
const INTERVAL: Duration = Duration::from_millis(2);
/// The kernel's flags for a thread that exits, dumps core or has been killed by a signal.
const DYING: u64 = 0x4 | 0x200 | 0x400;

struct Thread {
    state: char,
    is_dying: bool,
    ticks: u64,
}

/// Waits until the process has ended, has blocked, or has computed for a while.
pub fn wait_for(child: &mut Child) {
    let deadline = Instant::now() + LIMIT;
    let ticks = |threads: &[Thread]| threads.iter().map(|thread| thread.ticks).sum::<u64>();
    let enough = ticks(&threads_of(child.pid())) + ENOUGH_TICKS;
    while child.exit().is_none() && Instant::now() < deadline && !cancel::is_requested() {
        let threads = threads_of(child.pid());
        let is_alive = !threads.is_empty() && !threads.iter().any(|thread| thread.is_dying);
        let is_blocked = threads.iter().all(|thread| !matches!(thread.state, 'R' | 'D'));
        if is_alive && (is_blocked || ticks(&threads) >= enough) || is_held_zombie(child.pid()) {
            return;
        }
        std::thread::sleep(INTERVAL);
    }
}

/// A process that dies while it is traced does not end before its debugger has looked.
fn is_held_zombie(pid: i32) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    status.contains("State:\tZ") && !status.contains("TracerPid:\t0\n")
}

/// Leaves out those that have ended.
fn threads_of(pid: i32) -> Vec<Thread> {
    let folders = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let threads = folders.filter_map(|folder| parse(&std::fs::read_to_string(folder.path().join("stat")).ok()?));
    threads.filter(|thread| !matches!(thread.state, 'Z' | 'X')).collect()
}

/// proc_pid_stat(5) numbers the fields from 1, and the second is the name in parentheses.
fn parse(stat: &str) -> Option<Thread> {
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let number = |field: usize| fields.get(field - 3)?.parse::<u64>().ok();
    let state = fields.first()?.chars().next()?;
    Some(Thread { state, is_dying: number(9)? & DYING != 0, ticks: number(14)? + number(15)? })
}
