//! Does a device work?

use crate::build::Builder;
use crate::files::text_of;
use crate::process::{self, Invocation};
use crate::target::devices::Device;
use crate::target::probe::nextest_run;
use crate::target::spec::fill;
use crate::target::tools;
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

#[derive(Debug, PartialEq)]
pub enum Health {
    Working,
    Broken { cause: String },
}

impl HealthCheck {
    /// The probe's command, which this builds if need be. `None` if there is nothing to probe.
    pub(super) fn command(&self) -> Result<Option<Vec<String>>> {
        let target = &self.builder.target;
        if !target.spec().health_check.is_empty() {
            return fill(&target.spec().health_check, &target.vars).map(Some);
        }
        let has_gpu = target.facts.has("gpu");
        if !has_gpu && target.spec().devices.list.is_empty() && target.wrapper.is_empty() {
            // Its devices are only names, from --devices.
            return Ok(None);
        }
        let kernel = self.builder.health_probe();
        match kernel.failure {
            None => Ok(Some([&target.wrapper[..], &[text_of(&kernel.path)]].concat())),
            // Without a GPU, the compiler may well be one for C alone.
            Some(_) if !has_gpu => Ok(None),
            Some(cause) => bail!(
                "cannot build the kernel that probes the devices: {cause}\n{}\n  help: a target's `health-check` replaces it",
                kernel.log.trim_end()
            ),
        }
    }

    /// An error means that the probe itself could not run.
    pub(super) fn run(&self, command: &[String], device: &Device, locks: Vec<RawFd>) -> Result<Health> {
        let (target, programs) = (&self.builder.target, &self.builder.programs);
        let invocation = Invocation {
            argv: command.to_vec(),
            env: target.pinned_environment(std::slice::from_ref(device)),
            folder: programs.parent().unwrap_or(programs).to_path_buf(),
            locks,
        };
        let factor = (target.spec().timeout_factor * self.timeout_factor).clamp(1.0, 1e3);
        let limit = Duration::from_secs_f64(target.spec().timeout.min(MAX_SECONDS) * factor);
        let finished = process::run(&invocation, limit).map_err(|cause| {
            anyhow!("cannot probe device {}: cannot start {}: {cause}", device.id, invocation.shown())
        })?;
        let Some(failure) = finished.failure() else { return Ok(Health::Working) };
        let last_line = finished.output.trim().lines().last().map(|line| format!(": {line}")).unwrap_or_default();
        Ok(Health::Broken { cause: one_line(&format!("its health probe {failure}{last_line}")) })
    }

    /// `run`, unless another process of the same nextest run has seen the device work.
    pub(super) fn run_once_a_run(&self, command: &[String], device: &Device, locks: Vec<RawFd>) -> Result<Health> {
        let Some(run) = nextest_run() else { return self.run(command, device, locks) };
        let cache = &self.builder.cache.root;
        let key = format!("{command:?} passed on {} in {run}", device.identity());
        if tools::recall(cache, &key).is_some() {
            return Ok(Health::Working);
        }
        let health = self.run(command, device, locks)?;
        if health == Health::Working {
            tools::remember(cache, &key, "");
        }
        Ok(health)
    }
}
