//! A device's lock and its waiting line, shared by every user of the machine.
//!
//! Both are kernel locks, so they end when their holder does. A waiter's place in line is a lock on
//! one byte, at the offset that is the time at which it came.

use crate::files::Cannot;
use anyhow::Result;
use nix::fcntl::{FcntlArg, fcntl};
use std::fs::{self, File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub struct DeviceLock {
    path: PathBuf,
    lock: File,
    line: File,
    ticket: i64,
}

impl DeviceLock {
    /// Joins the line; dropping it leaves the line.
    pub fn line_up(folder: &Path, name: &str, ticket: i64) -> Result<Self> {
        if !folder.is_dir() {
            fs::create_dir_all(folder).cannot("create", folder)?;
            // Fails only if another user has just made it.
            let _ = fs::set_permissions(folder, Permissions::from_mode(0o1777));
        }
        let path = folder.join(format!("{name}.lock"));
        let line_path = folder.join(format!("{name}.line"));
        let line = open_for_all(&line_path).cannot("open", &line_path)?;
        fcntl(&line, FcntlArg::F_OFD_SETLK(&bytes(libc::F_RDLCK, ticket, 1))).cannot("lock", &line_path)?;
        Ok(Self { lock: open_for_all(&path).cannot("open", &path)?, path, line, ticket })
    }

    /// Takes the device if it is free and nobody has waited longer for it.
    pub fn try_take(&self, shared: bool) -> Result<bool> {
        let mut ahead = bytes(libc::F_WRLCK, 0, self.ticket);
        fcntl(&self.line, FcntlArg::F_OFD_GETLK(&mut ahead)).cannot("lock", &self.path)?;
        if i32::from(ahead.l_type) != libc::F_UNLCK {
            return Ok(false);
        }
        match if shared { self.lock.try_lock_shared() } else { self.lock.try_lock() } {
            Err(TryLockError::WouldBlock) => Ok(false),
            taken => taken.map(|()| true).cannot("lock", &self.path),
        }
    }

    pub fn give_back(&self) -> Result<()> {
        self.lock.unlock().cannot("unlock", &self.path)
    }

    /// The device stays taken until every copy of this file is closed.
    pub fn into_file(self) -> File {
        self.lock
    }
}

fn bytes(kind: i32, start: i64, length: i64) -> libc::flock {
    libc::flock { l_type: kind as i16, l_whence: libc::SEEK_SET as i16, l_start: start, l_len: length, l_pid: 0 }
}

/// Locking needs only read access. Opening another user's file in a sticky folder with O_CREAT is
/// refused, so a new file is made apart, readable by all, and then linked into place.
fn open_for_all(path: &Path) -> io::Result<File> {
    if !path.exists() {
        let new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        new.as_file().set_permissions(Permissions::from_mode(0o666))?;
        let _ = new.persist_noclobber(path);
    }
    File::open(path)
}
