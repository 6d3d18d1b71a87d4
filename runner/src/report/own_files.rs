//! Telling wavetest's files in a results folder from anybody else's. Only its own are deleted or replaced.
//!
//! A file is known by how it begins, not by a marker beside it: CI servers drop hidden files from
//! artifacts, and a user may replace a file in a folder that wavetest made.

use crate::debugger::replay::Recording;
use crate::debugger::transcript;
use crate::files::{self, Cannot};
use crate::results::label;
use crate::results::layout::{LOGS, RUNTEST_LOG, SCRIPT_LOG, SUPPORT, earlier_folder, test_folder};
use anyhow::{Result, bail};
use regex::Regex;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// Each file's name, and a pattern for its first bytes.
const SIGNATURES: [(&str, &str); 10] = [
    ("results.json", r#""format_version":\s*\d+,\s*"(run|retired_devices)":"#),
    ("journal.jsonl", r#"\A\{"format_version":\d+\}\n\{"began""#),
    ("gdb.sum", r"\ATest Run By wavetest "),
    ("gdb.log", r"\ATest Run By wavetest "),
    ("junit.xml", r#"<testsuites name="wavetest"#),
    ("report.html", r"<title>[^<]*: wavetest"),
    ("history.html", r"<title>[^<]*: wavetest"),
    ("transcript.log", r"\Awavetest transcript "),
    ("runtest.log", r"\Awavetest ran "),
    ("build.log", r"\A\$ .*/(staging/[0-9a-f]{24}|builds/[0-9a-f]{24}-[0-9a-f]{16})/"),
];
const HEAD_BYTES: u64 = 1 << 16;

static ATTEMPT_FILE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\A(transcript\.log|build\.log|runtest\.log|repro\.sh|scratch|\d+-unit-\d+\.ii)\z")
        .expect("a valid regex")
});
static LATER_ATTEMPT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\A(attempt|round)-\d+\z").expect("a valid regex"));

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// Whether wavetest wrote this file. An empty one counts: a full disk leaves those.
fn is_own(path: &Path) -> bool {
    let name = name_of(path);
    let Some((_, signature)) = SIGNATURES.iter().find(|(known, _)| *known == name) else { return false };
    let mut head = Vec::new();
    if !path.is_file() || File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)).is_err() {
        return false;
    }
    head.is_empty() || Regex::new(signature).expect("a valid regex").is_match(&String::from_utf8_lossy(&head))
}

fn refuse(path: &Path) -> Result<()> {
    bail!("{} is a file that wavetest did not make; move it, or choose another --out", path.display())
}

/// Fails if something of that name is there and is not wavetest's.
pub fn check_replaceable(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_ok() && !is_own(path) {
        return refuse(path);
    }
    Ok(())
}

/// Removes what an attempt and its retries left in `folder`, and the folder if nothing else is in it.
fn remove_attempt(folder: &Path) -> Result<()> {
    // DejaGnu wrote this one, so only its neighbour can vouch for it.
    if is_own(&folder.join(RUNTEST_LOG)) {
        files::remove(&folder.join(SCRIPT_LOG))?;
    }
    let logs = ["transcript.log", "build.log", RUNTEST_LOG].map(|name| folder.join(name));
    if logs.iter().any(|log| is_own(log)) {
        // The logs go last, so that a removal that is cut short leaves the folder recognisable.
        let rest = entries(folder).into_iter().filter(|path| !logs.contains(path));
        for path in rest.chain(logs.clone()).filter(|path| ATTEMPT_FILE.is_match(&name_of(path))) {
            files::remove(&path)?;
        }
    }
    for path in entries(folder).iter().filter(|path| LATER_ATTEMPT.is_match(&name_of(path)) && !path.is_symlink()) {
        remove_attempt(path)?;
    }
    // This fails, as it should, when somebody else's files are left.
    let _ = fs::remove_dir(folder);
    Ok(())
}

/// Makes room for a test's logs in `folder`. Fails if they would replace somebody else's file.
pub fn make_room(folder: &Path) -> Result<()> {
    remove_attempt(folder)?;
    let is_needed = |name: &str| ATTEMPT_FILE.is_match(name) || LATER_ATTEMPT.is_match(name);
    match entries(folder).iter().find(|path| is_needed(&name_of(path))) {
        Some(path) => refuse(path),
        None => Ok(()),
    }
}

/// Whether the folder has the logs of a test that wavetest would keep under another name.
fn is_copy(folder: &Path) -> bool {
    let relative = format!("{LOGS}/{}", name_of(folder));
    let labels = labels_in(folder);
    !labels.is_empty() && labels.iter().all(|label| relative != test_folder(label) && relative != earlier_folder(label))
}

/// What the test whose logs are in the folder may be called.
fn labels_in(folder: &Path) -> Vec<String> {
    if let Ok(setting) = Recording::read_setting(&folder.join(transcript::FILE)) {
        return vec![label(&setting.test, Some(&setting.target.name)), setting.test];
    }
    let first_line = File::open(folder.join(RUNTEST_LOG)).ok().and_then(|log| BufReader::new(log).lines().next()?.ok());
    first_line.and_then(|line| Some(line.strip_prefix("wavetest ran ")?.to_string())).into_iter().collect()
}

/// Removes the logs of every test in the results folder `out`.
pub fn remove_logs(out: &Path) -> Result<()> {
    let logs = out.join(LOGS);
    if !logs.is_dir() {
        return Ok(());
    }
    crate::target::support::remove(&out.join(SUPPORT));
    for entry in fs::read_dir(&logs).cannot("list", &logs)? {
        let entry = entry.cannot("list", &logs)?;
        if entry.file_type().is_ok_and(|kind| kind.is_dir())
            && entry.path() != out.join(SUPPORT)
            && !is_copy(&entry.path())
        {
            remove_attempt(&entry.path())?;
        }
    }
    let _ = fs::remove_dir(&logs);
    Ok(())
}
