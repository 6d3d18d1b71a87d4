//! Whether a disk has room. A failure on one that has none says nothing about the test.

use crate::files::Cannot;
use anyhow::Result;
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use nix::sys::statvfs::statvfs;
use std::io::Write;
use std::path::Path;

/// A write that fails for want of room may leave a few blocks free.
const PROBE_BYTES: usize = 64 << 10;

/// `None` if the file system does not tell.
pub fn free_bytes(folder: &Path) -> Option<u64> {
    let disk = statvfs(folder).ok().filter(|disk| disk.blocks() > 0)?;
    let has_no_inode = disk.files() > 0 && disk.files_available() == 0;
    Some(if has_no_inode { 0 } else { disk.blocks_available().saturating_mul(disk.fragment_size()) })
}

/// Fails if the disk is full, over its quota or broken. It writes a file, as only that shows a quota.
pub fn check_room(folder: &Path) -> Result<()> {
    let written = tempfile::tempfile_in(folder).and_then(|mut file| file.write_all(&[1; PROBE_BYTES]));
    match written.as_ref().map_err(std::io::Error::raw_os_error) {
        Err(Some(libc::ENOSPC | libc::EDQUOT | libc::EROFS | libc::EIO)) => written.cannot("write in", folder),
        _ => Ok(()),
    }
}

/// The limit that `ulimit -f` has set, in bytes.
pub fn file_size_limit() -> Option<u64> {
    let (soft, _) = getrlimit(Resource::RLIMIT_FSIZE).ok()?;
    (soft != RLIM_INFINITY).then_some(soft)
}
