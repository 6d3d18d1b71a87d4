//! The times at which the runner was suspended, which count against no timeout.
//!
//! SIGSTOP and the cgroup freezer give no warning. So a thread looks at the clock at short
//! intervals, and a long gap between two looks is a suspension.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const LOOK_INTERVAL: Duration = Duration::from_millis(20);
const SHORTEST_SUSPENSION: Duration = Duration::from_millis(100);
/// A thread waits for a few deadlines by turns: a step's, and shorter ones within it.
const REMEMBERED_DEADLINES: usize = 8;

struct History {
    /// `None` if the thread could not be started. Then gaps mean nothing.
    last_look: Option<Instant>,
    suspensions: Vec<Range<Instant>>,
}

static HISTORY: LazyLock<Mutex<History>> = LazyLock::new(|| {
    let watcher = std::thread::Builder::new().spawn(|| {
        loop {
            std::thread::sleep(LOOK_INTERVAL);
            drop(look());
        }
    });
    Mutex::new(History { last_look: watcher.ok().map(|_| Instant::now()), suspensions: Vec::new() })
});

#[derive(Clone, Copy)]
struct Wait {
    deadline: Instant,
    /// When this thread first waited for it.
    began: Instant,
}

thread_local! {
    /// The most recently used is first.
    static WAITS: RefCell<VecDeque<Wait>> = const { RefCell::new(VecDeque::new()) };
}

/// Any thread may look, so that none sees the time after a suspension before it has been noted.
fn look() -> MutexGuard<'static, History> {
    let mut history = HISTORY.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(last_look) = history.last_look {
        let now = Instant::now();
        if now - last_look >= SHORTEST_SUSPENSION {
            history.suspensions.push(last_look..now);
        }
        history.last_look = Some(now);
    }
    history
}

pub fn happened_since(time: Instant) -> bool {
    look().suspensions.last().is_some_and(|suspension| suspension.end > time)
}

/// The time until `deadline`, put off by every suspension since the wait began. `None` once it has passed.
pub fn time_left(deadline: Instant) -> Option<Duration> {
    let history = look();
    let now = history.last_look.unwrap_or_else(Instant::now);
    let wait = WAITS.with_borrow_mut(|waits| {
        let known = waits.iter().position(|wait| wait.deadline == deadline).and_then(|at| waits.remove(at));
        let wait = known.unwrap_or(Wait { deadline, began: now });
        waits.push_front(wait);
        waits.truncate(REMEMBERED_DEADLINES);
        wait
    });
    postponed(wait, &history.suspensions).checked_duration_since(now)
}

/// What is left of `limit` since `began`, not counting suspensions.
pub fn time_left_of(began: Instant, limit: Duration) -> Duration {
    let history = look();
    let now = history.last_look.unwrap_or_else(Instant::now);
    postponed(Wait { deadline: began + limit, began }, &history.suspensions).saturating_duration_since(now)
}

fn postponed(wait: Wait, suspensions: &[Range<Instant>]) -> Instant {
    // A deadline that passed before the wait began was set before the suspension in which it passed.
    let first = suspensions.partition_point(|suspension| suspension.end <= wait.began.min(wait.deadline));
    let mut deadline = wait.deadline;
    for suspension in &suspensions[first..] {
        if suspension.start < deadline {
            deadline += suspension.end - suspension.start;
        }
    }
    deadline
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_suspensions_during_a_wait_put_its_deadline_off() {
        let zero = Instant::now();
        let at = |seconds| zero + Duration::from_secs(seconds);
        let suspensions = [at(10)..at(20), at(24)..at(30)];
        for (began, deadline, expected) in
            [(0, 5, 5), (8, 12, 22), (8, 15, 31), (20, 12, 22), (21, 23, 23), (31, 35, 35)]
        {
            let wait = Wait { began: at(began), deadline: at(deadline) };
            assert_eq!(postponed(wait, &suspensions), at(expected), "{began}..{deadline}");
        }
    }
}
