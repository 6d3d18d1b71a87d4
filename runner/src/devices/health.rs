//! Does a device still work?

use crate::build::Builder;
use crate::files::text_of;
use crate::kinds::scenario::live::pinned_environment;
use crate::process::{self, Invocation};
use crate::target::devices::Device;
use crate::target::spec::fill;
use anyhow::{Result, anyhow, bail};
use std::os::fd::RawFd;
use std::time::Duration;

const MAX_SECONDS: f64 = 30.0;

/// Gives what is wrong with the device. An error means that the probe itself could not run.
pub fn probe(builder: &Builder, device: &Device, locks: Vec<RawFd>, factor: f64) -> Result<Option<String>> {
    let (target, spec) = (&builder.target, builder.target.spec());
    let mut argv = fill(&spec.health_check, &target.vars)?;
    if argv.is_empty() {
        let kernel = builder.health_probe();
        if let Some(cause) = kernel.failure {
            bail!(cause);
        }
        argv = [&target.wrapper[..], &[text_of(&kernel.path)]].concat();
    }
    let env = pinned_environment(target, std::slice::from_ref(device));
    let folder = builder.programs.parent().unwrap_or(&builder.programs).to_path_buf();
    let invocation = Invocation { argv, env, folder, locks };
    let seconds = spec.timeout.min(MAX_SECONDS) * (spec.timeout_factor * factor).clamp(1.0, 1e3);
    let finished = process::run(&invocation, Duration::from_secs_f64(seconds))
        .map_err(|cause| anyhow!("cannot start {}: {cause}", invocation.shown()))?;
    let last_words = finished.output.trim().lines().last().map(|line| format!(": {line}")).unwrap_or_default();
    Ok(finished.failure().map(|trouble| crate::text::one_line(&format!("its health probe {trouble}{last_words}"))))
}
