//! A folder for one attempt, with a path that needs no quoting, which goes even if the run is killed.

use crate::files::{self, Cannot};
use anyhow::Result;
use nix::sys::statvfs::{FsFlags, statvfs};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

const PREFIX: &str = "wavetest-";
const RANDOM_LENGTH: usize = 6;
/// It waits for the end of its input, which comes when the runner and the test's processes are dead.
const CLEANER: &str = r#"trap '' INT TERM HUP; read -r _; chmod -R u+rwx "$1"; rm -rf "$1""#;

pub struct PrivateFolder {
    pub path: PathBuf,
    /// Absent on a machine with no shell.
    cleaner: Option<Child>,
}

/// Whether a debugger command or a shell takes the path as it is.
pub fn is_plain(path: &Path) -> bool {
    let bytes = path.as_os_str().as_encoded_bytes();
    bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(byte))
}

impl PrivateFolder {
    /// The cache comes first: it has room for programs, and a wrapped debugger can see it. It is also
    /// the last resort, if no folder gives a plain path of at most `max_length` bytes.
    pub fn create(cache: &Path, max_length: usize) -> Result<Self> {
        let candidates = [cache.into(), std::env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()];
        let suits = |parent: &PathBuf| {
            let can_execute = statvfs(parent).is_ok_and(|disk| !disk.flags().contains(FsFlags::ST_NOEXEC));
            let length = parent.as_os_str().len() + 1 + PREFIX.len() + RANDOM_LENGTH;
            can_execute && is_plain(parent) && length <= max_length
        };
        // The debugger shows paths with their links resolved.
        let mut parents = candidates.iter().filter_map(|parent| parent.canonicalize().ok()).filter(suits);
        parents.find_map(|parent| Self::inside(&parent).ok()).map_or_else(|| Self::inside(cache), Ok)
    }

    fn inside(parent: &Path) -> Result<Self> {
        let made = tempfile::Builder::new().prefix(PREFIX).rand_bytes(RANDOM_LENGTH).tempdir_in(parent);
        let path = made.cannot("create a folder in", parent)?.keep();
        let mut cleaner = Command::new("/bin/sh");
        cleaner.args(["-c", CLEANER, "cleaner"]).arg(&path).current_dir("/").process_group(0);
        cleaner.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { cleaner: cleaner.spawn().ok(), path })
    }

    /// For the keepers of the test's processes to hold, so that the folder outlasts those.
    pub fn hold(&self) -> Option<RawFd> {
        Some(self.cleaner.as_ref()?.stdin.as_ref()?.as_raw_fd())
    }
}

impl Drop for PrivateFolder {
    fn drop(&mut self) {
        let _ = files::remove(&self.path);
        if let Some(cleaner) = &mut self.cleaner {
            let _ = cleaner.kill();
            let _ = cleaner.wait();
        }
    }
}
