//! The keeper: a small process between the runner and each command that it starts.
//!
//! It is a subreaper, so whatever the command starts stays its descendant, however that detaches.
//! When its socket to the runner closes, for any reason including SIGKILL, it kills them all. It
//! holds the test's device locks until they are dead.
//!
//! It is the runner's own executable, started again under the name `keeper`. `handle` is the
//! runner's side, `launch` and `supervise` are the keeper's, and `protocol` is what they exchange.

mod handle;
mod launch;
pub(super) mod protocol;
mod supervise;
#[cfg(test)]
mod tests;

pub use handle::Keeper;
pub(super) use launch::{exit, take_over};
pub use protocol::Streams;
pub(super) use supervise::numbered_entries;

use std::ffi::CStr;
use std::time::Duration;

/// The time between SIGTERM and SIGKILL for a command that has used up its grace.
const TERMINATE_LIMIT: Duration = Duration::from_secs(5);

/// Its process name and its whole command line. It shares no word with the runner or the command,
/// so that `pkill wavetest` or `pkill -f gdb` leaves the keeper to clean up.
pub(super) const NAME: &CStr = c"keeper";

/// The variable that makes the executable act as a keeper. The command does not inherit it.
const MARKER: &str = "_WAVETEST_KEEPER";

/// The executable may be a user's test, whose `main` does other things before it calls `harness()`.
/// So the keeper takes over before `main`, as a constructor. Priority 101 is the first that is not
/// reserved, which puts it before the executable's ordinary constructors too.
#[used]
#[unsafe(link_section = ".init_array.00101")]
static BEFORE_MAIN: extern "C" fn() = become_keeper_if_asked;

extern "C" fn become_keeper_if_asked() {
    if std::env::var_os(MARKER).is_some() {
        launch::main();
    }
}
