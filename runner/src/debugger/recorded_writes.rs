//! The files that a recorded test wrote. A replay must write the same ones between the same commands,
//! since the replies may have come from them.

use super::SessionError;
use super::transcript::Written;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

/// Cheap to clone; all clones follow one replay.
#[derive(Clone, Default)]
pub struct RecordedWrites(Rc<RefCell<State>>);

#[derive(Default)]
struct State {
    waiting: VecDeque<RecordedWrite>,
    commands_recorded: usize,
    commands_replayed: usize,
}

struct RecordedWrite {
    file: Written,
    /// How many commands, the host's too, came before it.
    after: usize,
}

impl RecordedWrites {
    pub fn record_command(&self) {
        self.0.borrow_mut().commands_recorded += 1;
    }

    pub fn record_write(&self, file: Written) {
        let mut state = self.0.borrow_mut();
        let after = state.commands_recorded;
        state.waiting.push_back(RecordedWrite { file, after });
    }

    pub fn replay_command(&self) -> Result<(), SessionError> {
        let mut state = self.0.borrow_mut();
        if let Some(missed) = state.waiting.front().filter(|write| write.after <= state.commands_replayed) {
            return Err(ends(format!("it writes `{}` first, and the scenario does not", missed.file.path)));
        }
        state.commands_replayed += 1;
        Ok(())
    }

    pub fn replay_write(&self, file: &Written) -> Result<(), SessionError> {
        let mut state = self.0.borrow_mut();
        match state.waiting.pop_front() {
            Some(write) if write.file == *file && write.after == state.commands_replayed => Ok(()),
            _ => Err(ends(format!("it does not write this text to `{}` here", file.path))),
        }
    }
}

fn ends(detail: String) -> SessionError {
    SessionError::RecordingEnds(format!("the recording ends before this step: {detail}"))
}
