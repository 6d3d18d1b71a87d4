//! Inside the wrapper: the server, which starts a keeper for each socket that the runner sends.

use super::socket_file;
use crate::process::keeper::{self, protocol};
use anyhow::{Context, Result, ensure};
use nix::errno::Errno;
use nix::sys::wait::waitpid;
use nix::unistd::{self, ForkResult};
use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

/// With this argument and a socket's path, the executable acts as the server. A variable would not
/// do: the wrapper may clear the environment.
pub const ARGUMENT: &str = "--wavetest-serve-test-wrapper";

/// Takes over before `main`, for the same reason as the keeper.
#[used]
#[unsafe(link_section = ".init_array.00102")]
static BEFORE_MAIN: extern "C" fn() = become_server_if_asked;

extern "C" fn become_server_if_asked() {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_none_or(|first| first != ARGUMENT) {
        return;
    }
    if let Err(cause) = serve(Path::new(&arguments.next().unwrap_or_default())) {
        let _ = writeln!(io::stderr(), "wavetest, inside the test wrapper: {cause:#}");
        keeper::exit(1);
    }
    keeper::exit(0)
}

/// Returns when the runner has hung up and every keeper has ended.
fn serve(socket: &Path) -> Result<()> {
    // Keepers and debuggers look processes up there.
    let own_entry = std::fs::read_link("/proc/self").unwrap_or_default();
    ensure!(
        own_entry == Path::new(&std::process::id().to_string()),
        "/proc does not show the processes here; the wrapper must mount it, as `unshare --mount-proc` does"
    );
    let runner = socket_file::connect(socket).with_context(|| format!("cannot connect to {}", socket.display()))?;
    protocol::send(&runner, &std::env::vars_os().collect::<Vec<_>>())?;
    // So that keepers leave no zombies. Each keeper resets it.
    // SAFETY: ignoring a signal runs no code in this process.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };

    let mut keepers = Vec::new();
    loop {
        let socket = match protocol::receive_descriptor(&runner) {
            Ok(socket) => UnixStream::from(socket),
            Err(error) if matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset) => {
                break;
            }
            Err(error) => return Err(error).context("cannot take a command from the runner"),
        };
        // SAFETY: this process has started no thread.
        match unsafe { unistd::fork() }.context("cannot start a keeper")? {
            ForkResult::Child => keeper::take_over(&socket),
            ForkResult::Parent { child } => keepers.push(child),
        }
    }
    // The wrapper must not clean up under processes that are still dying. It may have left children of
    // its own to this process, so only the keepers are waited for.
    for keeper in keepers {
        while waitpid(keeper, None) == Err(Errno::EINTR) {}
    }
    Ok(())
}
