//! Whether an attempt ran out of disk space, so that its result says nothing about the debugger.

use super::disk;
use anyhow::{Result, bail};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use walkdir::WalkDir;

/// With less than this free, even a pass is checked.
const NEARLY_FULL_BYTES: u64 = 1 << 20;
/// A tool that runs out of room often deletes what it wrote, as `gcore` does. With less than this
/// free, its word is taken for it.
const LOW_BYTES: u64 = 1 << 30;

/// `folders` are those that the test writes in. `has_failure` includes the failures that are expected.
pub fn check(folders: &[&Path], transcript: &Path, has_failure: bool) -> Result<()> {
    for folder in folders {
        let has_less_than = |bytes| disk::free_bytes(folder).is_some_and(|free| free < bytes);
        if has_failure || has_less_than(NEARLY_FULL_BYTES) {
            disk::check_room(folder)?;
        }
        if has_failure && has_less_than(LOW_BYTES) && reports(transcript, &["No space left on device"]) {
            bail!("a test could not write in {}: No space left on device", folder.display());
        }
    }
    if !has_failure {
        return Ok(());
    }
    if reports(transcript, &["Disk quota exceeded"]) {
        bail!("a test could not write a file: Disk quota exceeded; see {}", transcript.display());
    }
    if let Some(limit) = disk::file_size_limit() {
        let mut files = folders.iter().flat_map(WalkDir::new).flatten().filter_map(|entry| entry.metadata().ok());
        let killed = format!(r#"{{"signal":{}}}"#, libc::SIGXFSZ);
        let messages = ["File too large", "File size limit exceeded", "SIGXFSZ", &killed];
        if files.any(|file| file.is_file() && file.len() == limit) || reports(transcript, &messages) {
            bail!("a test could not write a file: `ulimit -f` limits files to {limit} bytes");
        }
    }
    Ok(())
}

/// Whether a process printed one of the messages, and the scenario did not ask for that.
fn reports(transcript: &Path, messages: &[&str]) -> bool {
    let Ok(file) = File::open(transcript) else { return false };
    let mut is_reported = false;
    for line in BufReader::new(file).lines().map_while(Result::ok) {
        let has_message = messages.iter().any(|message| line.contains(message));
        let is_command = ["> ", "(shell)", "(spawn)"].iter().any(|start| line.starts_with(start));
        if is_command && (has_message || line.contains("/dev/full")) {
            return false;
        }
        is_reported |= has_message;
    }
    is_reported
}
