//! The devices that a target has on this machine, and the architectures to build for.

use super::{Lack, Probe, lack, variable};
use crate::files::text_of;
use crate::target::architectures;
use crate::target::devices::{self, Device};
use crate::target::facts::{self, Facts};
use crate::target::listing::{self, Listed};
use crate::target::spec::fill;
use anyhow::{Result, anyhow};
use indexmap::IndexSet;

/// A target's devices on this machine.
#[derive(Default)]
pub struct Hardware {
    pub devices: Vec<Device>,
    /// The architectures to build for.
    pub arch: Vec<String>,
    /// Features of those architectures that another device in the machine takes away.
    pub withheld: Vec<String>,
    /// For the user: which visible devices are not in the pool and why, and whether tests must take turns.
    pub notes: Vec<String>,
}

impl Probe<'_> {
    pub fn hardware(&self) -> Result<Hardware, Lack> {
        let (spec, overrides) = (&self.definition.spec, self.prober.overrides);
        let targets_own = fill(&spec.arch, &self.vars)?;
        let mut arch = if overrides.arch.is_empty() { targets_own.clone() } else { overrides.arch.clone() };
        if let Some(list) = spec.arch_variable.as_deref().and_then(variable).filter(|_| arch.is_empty()) {
            arch = list.split(',').map(|arch| arch.trim().to_string()).collect();
        }
        if self.prober.build_only && !arch.is_empty() {
            return Ok(Hardware { arch, ..Hardware::default() });
        }
        // An emulator's wrapper brings its own device, and --devices vouches for some.
        let is_vouched_for = self.is_wrapped() || !overrides.devices.is_empty();
        let can_do_without = is_vouched_for && !arch.is_empty();
        let lacks = lack(&spec.hints.devices);
        let listed = match self.list_devices() {
            Err(problem) if !can_do_without => return Err(lacks(problem)),
            listed => listed.unwrap_or_default(),
        };
        let visible = devices::pool(&spec.devices, &listed, &overrides.devices, |name| std::env::var(name).ok())?;
        if visible.is_empty() && !spec.devices.list.is_empty() && !can_do_without {
            return Err(lacks(self.none_is_visible(&listed)));
        }
        if arch.is_empty() {
            arch = self.buildable(architectures_of(&visible, &listed));
        }
        if arch.is_empty() {
            return Err(lacks(anyhow!("its architecture is unknown; give it with --arch")));
        }

        let devices = architectures::serving(&spec.devices, &visible, &arch, &self.vars)?;
        let is_left_out = |device: &&Device| !devices.iter().any(|other| other.id == device.id);
        let reason = |device: &Device| {
            format!("device {} is left out: nothing is built for {}", device.id, device.arch.as_deref().unwrap_or("it"))
        };
        let left_out: Vec<_> = visible.iter().filter(is_left_out).map(reason).collect();
        if devices.is_empty() && !visible.is_empty() {
            // Then the code does not run on the listed devices themselves, but on an emulator or the CPU.
            if self.is_wrapped() || arch == targets_own && !Facts::new(self.definition, arch.clone())?.has("gpu") {
                let devices = visible.into_iter().map(|device| Device { arch: None, ..device }).collect();
                return Ok(Hardware { devices, arch, ..Hardware::default() });
            }
            let problem = format!("no device can run code for {} ({})", arch.join(" or "), left_out.join("; "));
            return Err(Lack { problem, hint: "build for a device's architecture, or use --build-only".to_string() });
        }
        // The first is `target.arch` for a test that has no device.
        arch.sort_by_key(|arch| !devices.iter().any(|device| device.arch.as_ref() == Some(arch)));
        let mut hardware = Hardware { devices, arch, withheld: Vec::new(), notes: left_out };
        self.take_turns_if_needed(&mut hardware, &listed)?;
        Ok(hardware)
    }

    /// Leaves out what the compiler refuses, so that an old display card does not fail every build.
    fn buildable(&self, arch: Vec<String>) -> Vec<String> {
        let query = &self.definition.spec.arch_query;
        if query.is_empty() || arch.len() < 2 {
            return arch;
        }
        let Ok(compiler) = self.compiler() else { return arch };
        let answer = self.ask([&[text_of(&compiler)], &query[..]].concat()).unwrap_or_default();
        let is_supported = |arch: &&String| answer.split_whitespace().any(|word| word == *arch);
        let supported: Vec<_> = arch.iter().filter(is_supported).cloned().collect();
        if supported.is_empty() { arch } else { supported }
    }

    fn list_devices(&self) -> Result<Vec<Listed>> {
        let spec = &self.definition.spec.devices;
        let Some((programs, arguments)) = spec.list.split_first() else { return Ok(Vec::new()) };
        let mut list = vec![text_of(&self.find(None, programs)?)];
        list.extend(fill(&arguments.iter().flat_map(|words| words.to_vec()).collect::<Vec<_>>(), &self.vars)?);
        let output = self.ask(list.clone()).map_err(|cause| anyhow!("no device found ({cause})"))?;
        let mut listed = listing::parse(spec, &output)?;
        // Without UUIDs, leases are only more cautious.
        if let Ok(Some(uuid_list)) = self.command(&spec.uuid_list)
            && let Ok(output) = if uuid_list == list { Ok(output) } else { self.ask(uuid_list) }
        {
            listing::add_uuids(spec, &output, &mut listed)?;
        }
        Ok(listed)
    }

    /// Names the masks, which may have been set for another vendor's GPUs.
    fn none_is_visible(&self, listed: &[Listed]) -> anyhow::Error {
        let spec = &self.definition.spec.devices;
        let masks = spec.variable.iter().chain(spec.inner_mask.iter()).filter(|name| std::env::var_os(name).is_some());
        let masks: Vec<&str> = masks.map(String::as_str).collect();
        match listed.is_empty() || masks.is_empty() {
            true => anyhow!("no device is visible"),
            false => anyhow!("no device is visible through {}", masks.join(" and ")),
        }
    }

    /// A driver may set up debugging on every GPU that a process can open, whatever the mask. Then one
    /// GPU that allows a single debugger allows a single one on the whole machine.
    fn take_turns_if_needed(&self, hardware: &mut Hardware, listed: &[Listed]) -> Result<()> {
        let spec = &self.definition.spec;
        let is_overridden = self.prober.overrides.independent_devices;
        let Some(feature) = spec.devices.machine_wide_feature.as_ref().filter(|_| !is_overridden) else {
            return Ok(());
        };
        for arch in listed.iter().filter_map(|device| device.arch.as_ref()) {
            if facts::architecture_allows(spec, arch, feature)? {
                continue;
            }
            hardware.devices.iter_mut().for_each(|device| device.lock_whole_machine(&spec.devices));
            hardware.withheld.push(feature.clone());
            if listed.len() > 1 {
                hardware.notes.push(format!(
                    "one GPU test at a time, since this machine's {arch} lacks `{feature}`: \
                     --independent-devices overrides that"
                ));
            }
            break;
        }
        Ok(())
    }
}

fn architectures_of(pool: &[Device], listed: &[Listed]) -> Vec<String> {
    let mut all = IndexSet::new();
    for device in pool {
        match &device.arch {
            Some(arch) => _ = all.insert(arch.clone()),
            // It could be on any of those listed.
            None => all.extend(listed.iter().filter_map(|entry| entry.arch.clone())),
        }
    }
    all.into_iter().collect()
}
