//! Where things are in a results folder.

use std::path::{Path, PathBuf};

pub const RESULTS: &str = "results.json";
/// The events of a run that is under way or was killed, one a line after the format version.
pub const JOURNAL: &str = "journal.jsonl";
/// Holds a folder for each test.
pub const LOGS: &str = "logs";
/// Holds the built-in targets' headers, for `repro.sh`.
pub const SUPPORT: &str = "logs/.support";
pub const BUILD_LOG: &str = "build.log";
pub const REPRO: &str = "repro.sh";
/// A script's own log, as DejaGnu wrote it.
pub const SCRIPT_LOG: &str = "gdb.log";
/// The command that ran a script, and what that printed.
pub const RUNTEST_LOG: &str = "runtest.log";

/// A name that needs no quoting in a shell, a debugger command or a CI artifact.
pub fn test_folder(test: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let plain: String = test.chars().take(100).map(|c| if is_plain(c) { c } else { '_' }).collect();
    match plain == test {
        true => format!("{LOGS}/{plain}"),
        false => format!("{LOGS}/{}-{}", plain.trim_end_matches('_'), &blake3::hash(test.as_bytes()).to_hex()[..10]),
    }
}

/// Where an attempt keeps its files.
pub struct AttemptFolder {
    /// Relative to the results folder.
    pub relative: String,
    pub path: PathBuf,
}

impl AttemptFolder {
    /// The first attempt has the test's folder, and later ones have folders inside it.
    pub fn new(out: &Path, test: &str, round: usize, attempt: usize) -> Self {
        let mut relative = test_folder(test);
        if round > 0 {
            relative += &format!("/round-{}", round + 1);
        }
        if attempt > 0 {
            relative += &format!("/attempt-{}", attempt + 1);
        }
        Self { path: out.join(&relative), relative }
    }
}

/// Where a test's logs wait while a rerun writes new ones. No test's own folder has a `~`.
pub fn earlier_folder(test: &str) -> String {
    format!("{}~earlier", test_folder(test))
}
