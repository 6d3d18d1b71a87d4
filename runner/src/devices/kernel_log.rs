//! The kernel's log, where a GPU driver says why a device broke.

use crate::process::{self, Invocation};
use crate::text::shorten;
use std::time::Duration;

const LIMIT: Duration = Duration::from_secs(5);
const LAST_LINES: usize = 40;

/// The end of what `dmesg` prints, or why it cannot be read.
pub fn last_lines() -> String {
    let invocation = Invocation {
        argv: vec!["dmesg".to_string()],
        env: process::inherited(&["PATH".to_string()]),
        folder: "/".into(),
        locks: Vec::new(),
    };
    let finished = match process::run(&invocation, LIMIT) {
        Ok(finished) => finished,
        Err(cause) => return format!("(dmesg cannot be started: {cause})"),
    };
    let lines: Vec<String> = finished.output.lines().rev().take(LAST_LINES).map(shorten).collect();
    match finished.failure() {
        Some(failure) => format!("(dmesg {failure}: {})", lines.first().map_or("", String::as_str)),
        None => Vec::from_iter(lines.into_iter().rev()).join("\n"),
    }
}
