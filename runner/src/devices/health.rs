//! Does a device still work?

use crate::build::Builder;
use crate::files::text_of;
use crate::process::{self, Invocation};
use crate::target::devices::Device;
use crate::target::spec::fill;
use crate::text::one_line;
use anyhow::{Result, anyhow, bail};
use std::os::fd::RawFd;
use std::sync::Arc;
use std::time::Duration;

const MAX_SECONDS: f64 = 30.0;

/// Runs the target's `health-check`, or else a small kernel.
pub struct HealthCheck {
    pub builder: Arc<Builder>,
    /// The run's factor; the target has its own.
    pub timeout_factor: f64,
}

impl HealthCheck {
    /// Gives what is wrong with the device. An error means that the check itself could not run.
    pub fn run(&self, device: &Device, locks: Vec<RawFd>) -> Result<Option<String>> {
        let (target, programs) = (&self.builder.target, &self.builder.programs);
        let invocation = Invocation {
            argv: self.command()?,
            env: target.pinned_environment(std::slice::from_ref(device)),
            folder: programs.parent().unwrap_or(programs).to_path_buf(),
            locks,
        };
        let factor = (target.spec().timeout_factor * self.timeout_factor).clamp(1.0, 1e3);
        let limit = Duration::from_secs_f64(target.spec().timeout.min(MAX_SECONDS) * factor);
        let finished = process::run(&invocation, limit)
            .map_err(|cause| anyhow!("cannot start {}: {cause}", invocation.shown()))?;
        let last_line = finished.output.trim().lines().last().map(|line| format!(": {line}")).unwrap_or_default();
        Ok(finished.failure().map(|trouble| one_line(&format!("its health probe {trouble}{last_line}"))))
    }

    fn command(&self) -> Result<Vec<String>> {
        let target = &self.builder.target;
        if !target.spec().health_check.is_empty() {
            return fill(&target.spec().health_check, &target.vars);
        }
        let kernel = self.builder.health_probe();
        if let Some(cause) = kernel.failure {
            bail!(cause);
        }
        Ok([&target.wrapper[..], &[text_of(&kernel.path)]].concat())
    }
}
