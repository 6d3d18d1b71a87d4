//! A device's locks and its waiting line, shared by every user of the machine.
//!
//! All are kernel locks, so they end when their holder does. No file is trusted to stay, because
//! the folder is usually in /tmp, which gets cleaned.

use crate::files::Cannot;
use crate::target::devices::LockName;
use anyhow::{Result, anyhow};
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::sys::stat::futimens;
use nix::sys::time::TimeSpec;
use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// A file that everyone can lock and no cleaner deletes. Each lock file has a byte in it, which is
/// locked too. The lock files are still needed, since each container has a /dev of its own.
const PERMANENT_FILE: &str = "/dev/full";

/// The line file has a range of bytes for each second, and uses the ranges in rotation.
const RANGES: u64 = 1024;
const RANGE_BYTES: i64 = 1 << 52;
/// A place in line lapses when it has not been renewed for this long.
const LAPSE_SECONDS: u64 = 2;

/// When a waiter came, in microseconds since 1970. The lowest is served first.
#[derive(Clone, Copy)]
pub struct Ticket(i64);

impl Ticket {
    pub fn now() -> Self {
        Self((since_1970().as_micros() as i64).clamp(1, RANGE_BYTES - 1))
    }
}

/// A place in a device's line. Dropping it leaves the line.
///
/// The place is a lock on one byte of the line file: the byte at the ticket, in the current
/// second's range. Waiters look only at the last few ranges. So one that is suspended holds up
/// nobody, and has its old place again when it goes on.
pub struct PlaceInLine {
    path: PathBuf,
    ticket: Ticket,
    /// `None` before Linux 3.15, which lacks these locks. Waiters are then served in any order.
    file: Option<File>,
    renewed_at: u64,
}

impl PlaceInLine {
    pub fn join(folder: &Path, device: &str, ticket: Ticket) -> Result<Self> {
        Self::at(folder.join(format!("{device}.line")), ticket, since_1970().as_secs())
    }

    fn at(path: PathBuf, ticket: Ticket, second: u64) -> Result<Self> {
        let file = open_for_all(&path).map_err(unusable("open", &path))?;
        let place = bytes(libc::F_RDLCK, range_start(second) + ticket.0, 1);
        let file = match fcntl(&file, FcntlArg::F_OFD_SETLK(&place)) {
            Ok(_) => Some(file),
            Err(Errno::EINVAL) => None,
            Err(errno) => return Err(unusable("lock", &path)(errno.into())),
        };
        Ok(Self { path, ticket, file, renewed_at: second })
    }

    /// A waiter must call this at least once a second.
    pub fn renew(&mut self) -> Result<()> {
        let second = since_1970().as_secs();
        if second != self.renewed_at {
            *self = Self::at(self.path.clone(), self.ticket, second)?;
        }
        Ok(())
    }

    pub fn is_first(&self) -> Result<bool> {
        let Some(file) = &self.file else { return Ok(true) };
        // Another waiter may have renewed in the next second already.
        for second in self.renewed_at.saturating_sub(LAPSE_SECONDS)..=self.renewed_at + 1 {
            let mut ahead = bytes(libc::F_WRLCK, range_start(second), self.ticket.0);
            fcntl(file, FcntlArg::F_OFD_GETLK(&mut ahead)).cannot("lock", &self.path)?;
            if i32::from(ahead.l_type) != libc::F_UNLCK {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Takes all of a device's locks, or none. They are held until every copy of the files is closed.
pub fn try_lock(folder: &Path, names: &[LockName], shares_device: bool) -> Result<Option<Vec<File>>> {
    let mut held = Vec::new();
    for LockName { name, may_be_another_device } in names {
        let path = folder.join(format!("{name}.lock"));
        let is_shared = shares_device || *may_be_another_device;
        let Some(file) = try_lock_file(&path, is_shared)? else { return Ok(None) };
        held.push(file);
        // If the folder has just been deleted, the next try makes it again.
        let Ok(real_path) = path.canonicalize() else { return Ok(None) };
        match try_lock_permanent_byte(&real_path, is_shared) {
            Ok(Some(file)) => held.push(file),
            Ok(None) => return Ok(None),
            // Some sandboxes lack the file or its locks. There the lock file has to do.
            Err(_) => {}
        }
    }
    Ok(Some(held))
}

fn try_lock_file(path: &Path, is_shared: bool) -> Result<Option<File>> {
    let file = open_for_all(path).map_err(unusable("open", path))?;
    match if is_shared { file.try_lock_shared() } else { file.try_lock() } {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Ok(None),
        Err(TryLockError::Error(cause)) => return Err(unusable("lock", path)(cause)),
    }
    // So that a cleaner does not take it for old.
    let _ = futimens(&file, &TimeSpec::UTIME_NOW, &TimeSpec::UTIME_NOW);
    let locked = file.metadata().cannot("read", path)?;
    let is_still_there = fs::metadata(path).is_ok_and(|found| found.ino() == locked.ino());
    Ok(is_still_there.then_some(file))
}

fn try_lock_permanent_byte(lock_file: &Path, is_shared: bool) -> io::Result<Option<File>> {
    let hash = blake3::hash(lock_file.as_os_str().as_encoded_bytes());
    let offset = hash.as_bytes()[..7].iter().fold(0, |offset, &byte| offset << 8 | i64::from(byte));
    let file = File::options().read(true).write(true).open(PERMANENT_FILE)?;
    let kind = if is_shared { libc::F_RDLCK } else { libc::F_WRLCK };
    match fcntl(&file, FcntlArg::F_OFD_SETLK(&bytes(kind, offset, 1))) {
        Ok(_) => Ok(Some(file)),
        Err(Errno::EAGAIN) => Ok(None),
        Err(errno) => Err(errno.into()),
    }
}

fn since_1970() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

fn range_start(second: u64) -> i64 {
    (second % RANGES) as i64 * RANGE_BYTES
}

fn bytes(kind: i32, start: i64, length: i64) -> libc::flock {
    libc::flock { l_type: kind as i16, l_whence: libc::SEEK_SET as i16, l_start: start, l_len: length, l_pid: 0 }
}

fn unusable(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> anyhow::Error {
    move |cause| {
        let help = "--lock-dir must be a folder that all the devices' users can write to, on a file system with locks";
        anyhow!("cannot {verb} {}: {cause}\n  help: {help}", path.display())
    }
}

/// Opens the file, and makes it and its folder if they are missing.
fn open_for_all(path: &Path) -> io::Result<File> {
    // A cleaner can strike between any two of the steps.
    for _ in 0..10 {
        match open_existing(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            opened => return opened,
        }
        match create_for_all(path) {
            Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::AlreadyExists) => return Err(error),
            _ => {}
        }
    }
    open_existing(path)
}

/// NFS gives an exclusive lock only on a file that is open for writing. Elsewhere reading is enough.
fn open_existing(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    options.clone().write(true).open(path).or_else(|_| options.open(path))
}

/// Another user must never see the file with this one's umask. So it is made apart, opened up, and
/// then linked into place.
fn create_for_all(path: &Path) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    if !folder.is_dir() {
        fs::create_dir_all(folder)?;
        // Fails only if another user has just made it.
        let _ = fs::set_permissions(folder, Permissions::from_mode(0o1777));
    }
    let new = tempfile::NamedTempFile::new_in(folder)?;
    new.as_file().set_permissions(Permissions::from_mode(0o666))?;
    new.persist_noclobber(path)?;
    Ok(())
}
