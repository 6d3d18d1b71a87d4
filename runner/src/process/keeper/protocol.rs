//! What the runner and a keeper exchange over their socket, in order:
//!
//! | From | Message |
//! |---|---|
//! | Runner | A [`Request`], then the output descriptor, then each lock's descriptor |
//! | Keeper | A [`StartReport`] |
//! | Runner | Any number of bytes, each a signal for the command's process group, or [`KILL_INNERMOST`] |
//! | Keeper | The command's [`Exit`](crate::process::Exit) |
//! | Runner | End of file, to have everything killed |
//! | Keeper | End of file, once everything is dead |

use crate::process::Environment;
use nix::errno::Errno;
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

/// In place of a signal: kill those of the command's process group that have no child in it.
pub const KILL_INNERMOST: u8 = 0;

/// What a command's standard streams are connected to.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub enum Streams {
    /// Both outputs go to one pipe, and the input is `/dev/null`.
    Pipe,
    /// All three are a new pty. A canonical terminal hands input over a line at a time.
    Terminal { is_canonical: bool },
}

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub program: String,
    pub args: Vec<String>,
    pub env: Environment,
    pub folder: OsString,
    /// For a pipe, the output descriptor is its writing end. For a terminal, it is a socket over
    /// which the keeper sends the pty's master back.
    pub streams: Streams,
    pub lock_count: usize,
    /// How long the command gets to exit by itself once the runner has hung up.
    pub grace: Option<Duration>,
}

#[derive(Serialize, Deserialize)]
pub enum StartReport {
    Started { pid: i32 },
    Failed { cause: String },
}

/// Sends JSON with its length before it, so that the reader takes nothing of what follows.
pub fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let json = serde_json::to_vec(message)?;
    let mut bytes = json.len().to_ne_bytes().to_vec();
    bytes.extend(json);
    socket.write_all(&bytes)
}

pub fn receive<T: DeserializeOwned>(mut source: impl Read) -> io::Result<T> {
    let mut length = [0; size_of::<usize>()];
    source.read_exact(&mut length)?;
    let mut json = vec![0; usize::from_ne_bytes(length)];
    source.read_exact(&mut json)?;
    Ok(serde_json::from_slice(&json)?)
}

pub fn send_descriptor(socket: &UnixStream, descriptor: RawFd) -> io::Result<()> {
    // A descriptor can only travel with data.
    let data = [IoSlice::new(&[0])];
    let rights = [ControlMessage::ScmRights(&[descriptor])];
    loop {
        match sendmsg::<()>(socket.as_raw_fd(), &data, &rights, MsgFlags::empty(), None) {
            Ok(_) => return Ok(()),
            Err(Errno::EINTR) => {}
            Err(errno) => return Err(errno.into()),
        }
    }
}

/// The descriptor arrives with close-on-exec set.
pub fn receive_descriptor(socket: &UnixStream) -> io::Result<OwnedFd> {
    let mut byte = [0];
    let mut space = nix::cmsg_space!(RawFd);
    loop {
        let mut data = [IoSliceMut::new(&mut byte)];
        let message = match recvmsg::<()>(socket.as_raw_fd(), &mut data, Some(&mut space), MsgFlags::MSG_CMSG_CLOEXEC) {
            Ok(message) => message,
            Err(Errno::EINTR) => continue,
            Err(errno) => return Err(errno.into()),
        };
        // The kernel drops a descriptor that the receiver has no room for.
        let mut parts = message.cmsgs().map_err(|_| Errno::EMFILE)?;
        let Some(ControlMessageOwned::ScmRights(descriptors)) = parts.next() else {
            return Err(io::ErrorKind::UnexpectedEof.into());
        };
        // SAFETY: the kernel has just made this descriptor, and nothing else owns it.
        return Ok(unsafe { OwnedFd::from_raw_fd(descriptors[0]) });
    }
}
