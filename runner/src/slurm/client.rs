//! Slurm's commands: `sbatch`, `squeue` and `scancel`.

use anyhow::{Result, anyhow, bail};
use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

/// The states from which a job does not come back. A job that Slurm requeues is PENDING again.
const FINAL_STATES: [&str; 9] =
    ["BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"];

/// A job array.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Array {
    pub id: u64,
    /// Where the site's options chose one.
    cluster: Option<String>,
}

/// One element of an array, as the queue shows it.
#[derive(Debug, Clone, PartialEq)]
pub struct Task {
    pub state: String,
    /// Its node, or in brackets why it waits.
    pub place: String,
}

impl Task {
    pub fn has_ended(&self) -> bool {
        FINAL_STATES.contains(&self.state.as_str())
    }
}

impl Array {
    pub fn submit(arguments: &[OsString]) -> Result<Self> {
        let output = call("sbatch", &[&["--parsable".into()], arguments].concat())?;
        // A site's wrapper may print more than the id.
        let parse = |line: &str| {
            let mut fields = line.trim().split(';');
            Some(Self { id: fields.next()?.parse().ok()?, cluster: fields.next().map(str::to_string) })
        };
        output.lines().rev().find_map(parse).ok_or_else(|| anyhow!("sbatch gave no job id: {}", output.trim()))
    }

    /// By their indices. Slurm forgets a task some minutes after its end.
    pub fn tasks(&self) -> Result<HashMap<usize, Task>> {
        // Not `--jobs`, with which a forgotten job is an error like any other.
        let listing =
            self.call("squeue", &["--me", "--all", "--array", "--states=all", "--noheader", "--format=%F %K %T %R"])?;
        let parse = |line: &str| {
            let mut fields = line.trim().splitn(4, ' ');
            fields.next().filter(|id| id.parse() == Ok(self.id))?;
            let (index, state) = (fields.next()?.parse().ok()?, fields.next()?.to_string());
            Some((index, Task { state, place: fields.next().unwrap_or_default().to_string() }))
        };
        Ok(listing.lines().filter_map(parse).collect())
    }

    pub fn cancel(&self) -> Result<()> {
        self.call("scancel", &["--quiet", &self.id.to_string()]).map(drop)
    }

    fn call(&self, program: &str, arguments: &[&str]) -> Result<String> {
        let cluster = self.cluster.iter().map(|name| format!("--clusters={name}").into());
        call(program, &cluster.chain(arguments.iter().map(OsString::from)).collect::<Vec<_>>())
    }
}

fn call(program: &str, arguments: &[OsString]) -> Result<String> {
    let mut command = Command::new(program);
    // Its own process group, or Ctrl-C could kill sbatch between submitting a job and naming it.
    command.args(arguments).stdin(Stdio::null()).process_group(0);
    // A user's own filters would hide a living job, and a waiting sbatch would hold back its id.
    for (name, _) in std::env::vars_os() {
        let starts = ["SQUEUE_", "SCANCEL_", "SBATCH_WAIT"];
        if starts.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes())) {
            command.env_remove(name);
        }
    }
    let help = "help: `submit` needs Slurm's commands on PATH; elsewhere, use `run --shard` and `merge`";
    let output = command.output().map_err(|cause| anyhow!("cannot start {program}: {cause}\n  {help}"))?;
    if !output.status.success() {
        bail!("{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
