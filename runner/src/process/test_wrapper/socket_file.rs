//! The socket at which the runner waits for the server.

use std::fs::{File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

const NAME: &str = "socket";

/// Dropping it removes the file. A connection that has been accepted stays open.
pub struct SocketFile {
    pub listener: UnixListener,
    /// Only its owner can enter it, so no other user can pose as the server.
    folder: TempDir,
}

impl SocketFile {
    /// Not every file system can hold a socket. Then it goes into the temporary folder.
    pub fn listen_in(parent: &Path) -> io::Result<Self> {
        Self::create(parent).or_else(|cause| Self::create(&std::env::temp_dir()).map_err(|_| cause))
    }

    fn create(parent: &Path) -> io::Result<Self> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix(".wavetest-").permissions(private).tempdir_in(parent)?;
        let listener = by_short_path(folder.path(), UnixListener::bind)?;
        Ok(Self { listener, folder })
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join(NAME)
    }
}

pub fn connect(path: &Path) -> io::Result<UnixStream> {
    by_short_path(path.parent().unwrap_or(path), UnixStream::connect)
}

/// A socket's path has at most 107 bytes, so its folder is named by a descriptor.
fn by_short_path<T>(folder: &Path, open: impl FnOnce(String) -> io::Result<T>) -> io::Result<T> {
    let folder = File::open(folder)?;
    open(format!("/proc/self/fd/{}/{NAME}", folder.as_raw_fd()))
}
