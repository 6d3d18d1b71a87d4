//! Imports and runs scripts with the `wavetest` binary, as a user would.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::{Differences, Result, Setup, output};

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

/// The results of the imported scenarios.
pub fn run_scenarios(setup: &Setup, scripts: &[String]) -> Result<Value> {
    run(setup, scripts, "scenarios", &["--suite", "suite"])
}

/// The results of the scripts themselves, under `runtest`. Unless `afresh`, those that still hold are kept.
pub fn run_scripts(setup: &Setup, scripts: &[String], afresh: bool) -> Result<Value> {
    // With no scenario in it, none takes its script's place.
    fs::create_dir_all(setup.work.join("no-suite"))?;
    let testsuite = format!("--dejagnu={}", setup.testsuite.display());
    let mut options = vec!["--suite", "no-suite", &testsuite, "--max-test-time", "600"];
    options.extend((!afresh).then_some("--resume"));
    run(setup, scripts, "scripts", &options)
}

/// Between the latest runs of the scripts and of the scenarios.
pub fn differences(setup: &Setup) -> Result<Differences> {
    let mut command = Command::new(&setup.wavetest);
    command.args(["compare", "--strict", &out_folder(setup, "scripts"), &out_folder(setup, "scenarios")]);
    let (mut differences, mut script) = (Differences::new(), "");
    let console = output(command.current_dir(&setup.work), &[0, 1])?;
    for line in console.lines() {
        if let Some(name) = line.strip_prefix("differs ") {
            script = name;
        } else if let Some(difference) = line.strip_prefix("  ") {
            differences.entry(script.to_string()).or_default().push(difference.to_string());
        }
    }
    Ok(differences)
}

/// Those of one test in a `results.json`.
pub fn statuses(run: &Value, script: &str) -> Vec<String> {
    let tests = run["tests"].as_array().into_iter().flatten();
    let own = tests.filter(|test| test["scenario"] == script.trim_end_matches(".exp"));
    let steps = own.filter_map(|test| test["attempts"][0]["steps"].as_array()).flatten();
    steps.filter_map(|step| step["status"].as_str().map(String::from)).collect()
}

fn out_folder(setup: &Setup, name: &str) -> String {
    format!("{name}{}", if setup.wrong_radix { "-radix-16" } else { "" })
}

fn run(setup: &Setup, scripts: &[String], name: &str, options: &[&str]) -> Result<Value> {
    let out = out_folder(setup, name);
    let mut command = Command::new(&setup.wavetest);
    command.args(["run", "--target", "host", "--cache", "cache", "--out", &out]).args(options);
    command.args(["-j", &setup.jobs.to_string(), "--debugger"]).arg(&setup.gdb).arg("--exact").args(scripts);
    let console = output(command.current_dir(&setup.work), &[0, 1, 4])?;
    fs::write(setup.work.join(format!("{out}.txt")), console)?;
    Ok(serde_json::from_slice(&fs::read(setup.work.join(out).join("results.json"))?)?)
}
