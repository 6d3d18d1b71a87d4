//! The time and the host, as results record them.

use std::time::{SystemTime, UNIX_EPOCH};

/// To the millisecond.
pub fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as f64 / 1000.0
}

/// Slurm's name for the machine, where there is one: several nodes may share a host name.
pub fn host_name() -> String {
    let own = || nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned();
    std::env::var("SLURMD_NODENAME").unwrap_or_else(|_| own())
}
