//! `--max-test-time`: a bound on all that one thread does for an attempt.
//!
//! It belongs to the thread, so that no wait has to be told of it and none can forget it. Once it is
//! reached, every wait on that thread ends as it does after Ctrl-C.

use super::suspension;
use std::cell::Cell;
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
struct Bound {
    limit: Duration,
    /// What was left of it at `since`.
    left: Duration,
    since: Instant,
}

thread_local! {
    static BOUND: Cell<Option<Bound>> = const { Cell::new(None) };
}

/// Puts the earlier bound back when it is dropped.
#[must_use]
pub struct Guard {
    earlier: Option<Bound>,
}

impl Drop for Guard {
    fn drop(&mut self) {
        BOUND.set(self.earlier);
    }
}

/// Bounds this thread from now on. `None` lifts the bound.
pub fn set(limit: Option<Duration>) -> Guard {
    Guard { earlier: BOUND.replace(limit.map(|limit| Bound { limit, left: limit, since: Instant::now() })) }
}

/// Does `work` with no bound, and does not count its time.
pub fn apart<T>(work: impl FnOnce() -> T) -> T {
    let left = time_left().unwrap_or_default();
    let mut guard = set(None);
    let outcome = work();
    if let Some(bound) = &mut guard.earlier {
        (bound.left, bound.since) = (left, Instant::now());
    }
    outcome
}

/// `None` if there is no bound. Time that the runner spends suspended does not count.
pub fn time_left() -> Option<Duration> {
    let Bound { left, since, .. } = BOUND.get()?;
    Some(suspension::time_left_of(since, left))
}

/// The bound's length, if it has been reached.
pub fn reached() -> Option<Duration> {
    let bound = BOUND.get()?;
    time_left()?.is_zero().then_some(bound.limit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_apart_has_no_bound_and_leaves_a_reached_one_reached() {
        let _bound = set(Some(Duration::ZERO));
        assert_eq!(apart(time_left), None);
        assert_eq!(reached(), Some(Duration::ZERO));
    }
}
