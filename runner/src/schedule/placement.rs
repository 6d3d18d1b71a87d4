//! Putting a test on devices that work, and finding out whether they are to blame for its failure.

use crate::devices::health::Health;
use crate::devices::kernel_log;
use crate::devices::lease::{DeviceRequest, Lease};
use crate::process::cancel;
use crate::results::{Attempt, Event, FailureKind, Retirement};
use crate::scenario::model::Gpu;
use crate::target::devices::Device;
use anyhow::{Result, bail};

/// One attempt's dealings with the pool.
pub struct Placement<'a> {
    pub request: DeviceRequest<'a>,
    pub emit: &'a dyn Fn(Event),
}

impl<'a> Placement<'a> {
    /// Waits for devices, whether or not they work. Gives nothing if told to `give_up` first.
    pub fn lease(&self, give_up: &dyn Fn() -> bool) -> Result<Option<Lease<'a>>> {
        let waiting = |what: &str| (self.emit)(Event::Notice(format!("{} is waiting for {what}", self.request.test)));
        self.request.pool.prepare_probe()?;
        self.request.pool.acquire(&self.request, give_up, &waiting)
    }

    /// Whether the test may start on these devices. Each is probed before its first test, and with
    /// `probe_again` whether or not it has passed before.
    pub fn accepts(&self, lease: &Lease, probe_again: bool) -> Result<bool> {
        let pool = self.request.pool;
        for device in &lease.devices {
            let health = if probe_again { pool.probe(device, lease)? } else { pool.probe_if_new(device, lease)? };
            self.retire_if_broken(device, health, "");
        }
        Ok(cancel::signal().is_none() && !lease.devices.iter().any(|device| pool.is_retired(device)))
    }

    /// Retires the devices that no longer work after `attempt`, and names one.
    pub fn broken_device(&self, attempt: &Attempt, lease: &Lease) -> Result<Option<String>> {
        let DeviceRequest { pool, test, gpu, .. } = self.request;
        let kinds: Vec<_> = attempt.steps.iter().filter_map(|step| Some(step.failure.as_ref()?.kind)).collect();
        // A dead device can show as any wrong reply, also as one that the test expects or skips on.
        let ends_in_a_skip = attempt.steps.last().is_some_and(|step| step.status.is_skip());
        if kinds.is_empty() && !attempt.failed() && !ends_in_a_skip {
            return Ok(None);
        }
        for device in lease.devices.iter().filter(|device| !pool.is_retired(device)) {
            let health = match kinds.contains(&FailureKind::Unkillable) {
                // The survivor keeps the lease, so the device would never come free.
                true => Health::Broken { cause: "a process on it survived SIGKILL".to_string() },
                false => pool.probe(device, lease)?,
            };
            self.retire_if_broken(device, health, test);
        }
        let broken = lease.devices.iter().find(|device| pool.is_retired(device));
        let is_short_of_devices = gpu == Gpu::All && lease.devices.len() < self.request.candidates().count();
        if broken.is_none() && attempt.failed() && is_short_of_devices {
            bail!("{test} asks for every device, and failed without some{}", self.request.retired_candidates());
        }
        Ok(broken.map(|device| device.id.clone()))
    }

    /// `after_test` is empty for a device that failed before a test.
    fn retire_if_broken(&self, device: &Device, health: Health, after_test: &str) {
        // A signal stops the probe too, which says nothing about the device.
        if let Health::Broken { cause } = health
            && cancel::signal().is_none()
            && self.request.pool.retire_because(&device.id, &cause)
        {
            (self.emit)(Event::Retired(Retirement::now(&device.id, after_test, cause, kernel_log::last_lines())));
        }
    }
}
