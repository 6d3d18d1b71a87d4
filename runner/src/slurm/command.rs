//! Running one of Slurm's commands, which may hang when its controller does.

use crate::process::cancel;
use anyhow::{Result, anyhow, bail};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

/// sbatch itself tries again for two minutes when the queue is full.
const LIMIT: Duration = Duration::from_secs(5 * 60);
/// For a command that is under way when `submit` is told to stop. sbatch may be about to name its job.
const LIMIT_AT_SIGNAL: Duration = Duration::from_secs(2);
/// For the commands that clean up after a signal. It is Slurm's default `MessageTimeout`.
const LIMIT_AFTER_SIGNAL: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// A user's own filters would hide a living job, and a waiting sbatch would hold back its id.
const REMOVED_VARIABLES: [&str; 3] = ["SQUEUE_", "SCANCEL_", "SBATCH_WAIT"];

/// Gives the standard output of a command that succeeded.
pub fn call(program: &str, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
    let no_file = |cause| anyhow!("cannot keep the output of {program} in a temporary file: {cause}");
    // Not pipes, which whatever a site's wrapper leaves running would hold open.
    let (stdout, stderr) = (tempfile::tempfile().map_err(no_file)?, tempfile::tempfile().map_err(no_file)?);
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null());
    command.stdout(stdout.try_clone().map_err(no_file)?).stderr(stderr.try_clone().map_err(no_file)?);
    // Its own process group, or Ctrl-C could kill sbatch between submitting a job and naming it.
    command.process_group(0);
    for (name, _) in std::env::vars_os() {
        if REMOVED_VARIABLES.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes())) {
            command.env_remove(name);
        }
    }
    let help = "help: `submit` needs Slurm's commands on PATH; elsewhere, use `run --shard` and `merge`";
    let child = command.spawn().map_err(|cause| anyhow!("cannot start {program}: {cause}\n  {help}"))?;
    match wait_or_kill(child).map_err(|cause| anyhow!("cannot wait for {program}: {cause}"))? {
        Some(status) if status.success() => read(stdout).map_err(no_file),
        Some(_) => bail!("{program} failed: {}", read(stderr).map_err(no_file)?.trim()),
        None => bail!("{program} did not answer, and was killed"),
    }
}

/// `None` if it had to be killed.
fn wait_or_kill(mut child: Child) -> io::Result<Option<ExitStatus>> {
    let limit_with_signal = if cancel::signal().is_some() { LIMIT_AFTER_SIGNAL } else { LIMIT_AT_SIGNAL };
    let mut deadline = Instant::now() + LIMIT;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        if cancel::signal().is_some() {
            deadline = deadline.min(Instant::now() + limit_with_signal);
        }
        if Instant::now() > deadline {
            // It is not waited for: one that is stuck on a dead file server does not die.
            let _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
            return Ok(None);
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}

fn read(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
