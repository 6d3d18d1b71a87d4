//! Imports and runs scripts with the `wavetest` binary, as a user would.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::{Result, Setup, output};

fn remove(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    Ok(())
}

/// Imports the scripts into `suite/`, and returns those that are whole.
pub fn import(setup: &Setup, scripts: &[String]) -> Result<Vec<String>> {
    let suite = setup.work.join("suite");
    remove(&suite.join("scenarios"))?;
    let mut command = Command::new(&setup.wavetest);
    command.args(["import", "--force", "--triplet", &setup.triplet, "--compiler-id", &setup.compiler]);
    command.arg("--suite").arg(suite).args(scripts).current_dir(&setup.testsuite);
    let summary = output(&mut command, &[0, 1])?;
    fs::write(setup.work.join("import.txt"), format!("{summary}\n"))?;
    let whole: Vec<String> =
        summary.lines().filter_map(|line| Some(line.strip_prefix("whole ")?.trim().into())).collect();
    if whole.is_empty() {
        return Err("no file imports whole; import.txt in the work folder says why".into());
    }
    Ok(whole)
}

pub fn clear_cache(setup: &Setup) -> Result<()> {
    remove(&setup.work.join("cache"))
}

/// The `gdb.sum` of a run of the imported scripts.
pub fn run(setup: &Setup, scripts: &[String]) -> Result<String> {
    let out = if setup.wrong_radix { "wavetest-radix-16" } else { "wavetest" };
    let mut command = Command::new(&setup.wavetest);
    command.args(["run", "--target", "host", "--suite", "suite", "--cache", "cache", "--out", out]);
    command.args(["-j", &rayon::current_num_threads().to_string(), "--debugger"]).arg(&setup.gdb);
    command.arg("--exact").args(scripts.iter().map(|script| script.trim_end_matches(".exp")));
    let console = output(command.current_dir(&setup.work), &[0, 1, 4])?;
    fs::write(setup.work.join(format!("{out}.txt")), console)?;
    Ok(String::from_utf8_lossy(&fs::read(setup.work.join(out).join("gdb.sum"))?).into())
}
