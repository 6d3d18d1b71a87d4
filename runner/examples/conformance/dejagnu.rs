//! Runs one script under DejaGnu, or takes its result from an earlier run.

use std::fs;
use std::process::{Command, Stdio};

use super::{Result, Setup};

const LIMIT_SECONDS: &str = "600";

/// The script's `gdb.sum`.
pub fn summary(setup: &Setup, script: &str) -> Result<String> {
    let Setup { work, testsuite, gdb, triplet } = setup;
    let triplets = ["host_triplet", "build_triplet", "target_triplet", "target_alias"]
        .map(|name| format!("set {name} {triplet}\n"));
    let site = format!(
        "{}set tool gdb\nset enable_libctf yes\nset srcdir {{{}}}\nset GDB {{{}}}\n",
        triplets.concat(),
        testsuite.display(),
        gdb.display()
    );
    let mut inputs = blake3::Hasher::new();
    inputs.update(site.as_bytes()).update(&fs::read(gdb)?).update(&fs::read(testsuite.join(script))?);
    let folder = work.join("dejagnu").join(script).join(&inputs.finalize().to_hex()[..12]);
    let finished = folder.join("finished.sum");
    if !finished.exists() {
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("site.exp"), site)?;
        let mut runtest = Command::new("timeout");
        runtest.args(["--kill-after=5", LIMIT_SECONDS, "runtest", script]).current_dir(&folder);
        let status = runtest.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
        if !matches!(status.code(), Some(0..=2)) {
            return Err(format!("runtest {script} ended with {status}; see {}", folder.display()).into());
        }
        fs::copy(folder.join("gdb.sum"), &finished)?;
        // Programs and core files are large, and only some scripts make any.
        let _ = fs::remove_dir_all(folder.join("outputs"));
    }
    Ok(String::from_utf8_lossy(&fs::read(finished)?).into())
}
