//! A folder of our own scripts, on top of GDB's real test library from Debian's gdb-source.

use crate::support::{SAMPLE_C, Suite, needed};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

const PARTS: [&str; 3] = ["lib", "config", "boards"];

/// Builds `sample.c`, stops in it and prints a value.
pub const SOUND: &str = r#"standard_testfile sample.c
if {[prepare_for_testing prepare $testfile $srcfile]} { return }
if {![runto_main]} { return }
gdb_test "print counter" " = 17"
"#;

/// Unpacked once, for all runs of the tests.
fn library() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("gdb-test-library");
    let lock = std::fs::File::create(folder.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    if !folder.exists() {
        let partial = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let mut tar = Command::new("tar");
        tar.args(["xf", "/usr/src/gdb.tar.xz", "--strip-components=2"]).current_dir(&partial);
        let status = tar.args(PARTS.map(|part| format!("gdb/gdb/testsuite/{part}"))).status().unwrap();
        assert!(status.success(), "this test needs Debian's package gdb-source");
        std::fs::rename(partial.path().join("testsuite"), &folder).unwrap();
    }
    folder
}

/// Writes the scripts into `testsuite/` in the suite.
pub fn add_scripts(suite: &Suite, scripts: &[(&str, &str)]) {
    needed("runtest", "dejagnu");
    for (name, text) in scripts {
        let (folder, _) = name.split_once('/').unwrap();
        suite.write(&format!("testsuite/{name}.exp"), text).write(&format!("testsuite/{folder}/sample.c"), SAMPLE_C);
    }
    for part in PARTS {
        symlink(library().join(part), suite.path("testsuite").join(part)).unwrap();
    }
}

/// A folder that is no suite, and has only `testsuite/`.
pub fn only_scripts(folder: &str, scripts: &[(&str, &str)]) -> Suite {
    let suite = Suite::named(folder);
    for part in ["scenarios", "programs"] {
        std::fs::remove_dir_all(suite.path(part)).unwrap();
    }
    add_scripts(&suite, scripts);
    suite
}
