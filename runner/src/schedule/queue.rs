//! Tests that are built and ready to run.

use super::test::{BuiltTest, Test};
use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

/// One of a test's `--repeat` rounds.
#[derive(Clone)]
pub struct Job<'a> {
    pub test: &'a dyn Test,
    pub built: Arc<dyn BuiltTest + 'a>,
    /// Its place in the order of starting.
    pub rank: usize,
    pub round: usize,
    pub rounds: usize,
}

#[derive(Default)]
pub struct Queue<'a> {
    state: Mutex<State<'a>>,
    changed: Condvar,
}

#[derive(Default)]
struct State<'a> {
    /// By round and rank.
    for_devices: BTreeMap<(usize, usize), Job<'a>>,
    for_processors: BTreeMap<(usize, usize), Job<'a>>,
    is_turn_taken: bool,
    is_closed: bool,
}

/// The right to wait for a device. Only one worker has it at a time, which leaves the others free
/// for tests that need none.
pub struct Turn<'q, 'a>(&'q Queue<'a>);

impl<'a> Queue<'a> {
    fn state(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, job: Job<'a>) {
        let wants_device = job.built.device_request().is_some();
        self.state().line(wants_device).insert((job.round, job.rank), job);
        self.changed.notify_all();
    }

    /// When the guard is dropped, also by a panic, the workers learn that nothing more will be added.
    pub fn close_on_drop(&self) -> CloseOnDrop<'_, 'a> {
        CloseOnDrop(self)
    }

    /// Waits for the first job that could start. Devices are the scarcer, so their jobs go first.
    pub fn take(&self) -> Option<(Job<'a>, Option<Turn<'_, 'a>>)> {
        let mut state = self.state();
        loop {
            let wants_device = !state.is_turn_taken && !state.for_devices.is_empty();
            if let Some((_, job)) = state.line(wants_device).pop_first() {
                if job.round + 1 < job.rounds {
                    let next = Job { round: job.round + 1, ..job.clone() };
                    state.line(wants_device).insert((next.round, next.rank), next);
                }
                state.is_turn_taken |= wants_device;
                return Some((job, wants_device.then(|| Turn(self))));
            }
            if state.is_closed && state.for_devices.is_empty() {
                return None;
            }
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

impl<'a> State<'a> {
    fn line(&mut self, wants_device: bool) -> &mut BTreeMap<(usize, usize), Job<'a>> {
        if wants_device { &mut self.for_devices } else { &mut self.for_processors }
    }
}

impl Drop for Turn<'_, '_> {
    fn drop(&mut self) {
        self.0.state().is_turn_taken = false;
        self.0.changed.notify_all();
    }
}

pub struct CloseOnDrop<'q, 'a>(&'q Queue<'a>);

impl Drop for CloseOnDrop<'_, '_> {
    fn drop(&mut self) {
        self.0.state().is_closed = true;
        self.0.changed.notify_all();
    }
}
