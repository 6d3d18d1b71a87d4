//! wavetest's exit codes. Scripts rely on them, so they never change.

pub const SUCCESS: u8 = 0;
/// A test failed, or a command that answers a question answered no.
pub const FAILURE: u8 = 1;
/// Bad usage, an invalid suite, or trouble with the machine. It says nothing about the debugger.
pub const ERROR: u8 = 2;
/// No test ran, or all were skipped.
pub const NOTHING_CHECKED: u8 = 4;
/// With `--bisect`: this debugger is neither good nor bad, so git is to skip its commit.
pub const CANNOT_JUDGE: u8 = 125;

/// The code of a run that `signal` stopped, as a shell gives it.
pub fn of_signal(signal: u8) -> u8 {
    signal.saturating_add(128)
}
