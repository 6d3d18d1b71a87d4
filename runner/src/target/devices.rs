//! Which devices a run may use, and which physical device each name stands for.

use super::listing::Listed;
use super::spec::DeviceSpec;
use anyhow::{Result, bail};

const WHOLE_MACHINE: &str = "-whole-machine";

#[derive(Debug, Clone, PartialEq)]
pub struct Device {
    /// Its name in the mask or in `--devices`, or else its number.
    pub id: String,
    /// What the target's variable is set to.
    pub selector: String,
    pub arch: Option<String>,
    /// A lease takes all of these. The first is its identity; by the others, runs that know less
    /// about the device still meet this one.
    pub locks: Vec<LockName>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct LockName {
    pub name: String,
    /// Such a lock is only ever taken shared, so that two different devices do not wait for each other.
    pub may_be_another_device: bool,
}

impl Device {
    /// The same in every process on the machine, whatever name or mask reaches the device.
    pub fn identity(&self) -> &str {
        self.locks.first().map_or(&self.id, |lock| &lock.name)
    }

    /// Makes a lease of this device keep out the leases of all others too.
    pub(super) fn lock_whole_machine(&mut self, spec: &DeviceSpec) {
        self.locks.push(LockName::exact(&format!("{}{WHOLE_MACHINE}", spec.variable.as_deref().unwrap_or("device"))));
    }

    /// The name of the line in which tests wait for it.
    pub fn line(&self) -> &str {
        let whole_machine = self.locks.iter().find(|lock| lock.name.ends_with(WHOLE_MACHINE));
        whole_machine.map_or(self.identity(), |lock| &lock.name)
    }
}

impl LockName {
    fn exact(name: &str) -> Self {
        Self { name: name.replace('/', "_"), may_be_another_device: false }
    }

    fn possible(name: &str) -> Self {
        Self { may_be_another_device: true, ..Self::exact(name) }
    }
}

/// The pool: the devices `listed`, inside any mask in the environment, or those `wanted`.
pub fn pool(
    spec: &DeviceSpec,
    listed: &[Listed],
    wanted: &[String],
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Vec<Device>> {
    let list = |name: Option<&str>| -> Option<Vec<String>> {
        let value = variable(name?)?;
        let ids = value.split(',').map(str::trim).filter(|id| !id.is_empty());
        Some(ids.take_while(|id| !id.starts_with('-') && *id != "NoDevFiles").map(str::to_string).collect())
    };
    let mask = list(spec.variable.as_deref());
    // Slurm gives each vendor's variable the same list, which does not count within itself.
    let is_slurms_copy = |inner: &Vec<String>| variable("SLURM_JOB_ID").is_some() && mask.as_ref() == Some(inner);
    let inner_mask = spec.inner_mask.iter().find_map(|name| list(Some(name)).filter(|inner| !is_slurms_copy(inner)));
    let granted = list(Some("SLURM_STEP_GPUS")).or(list(Some("SLURM_JOB_GPUS"))).unwrap_or_default();
    let names = Names { spec, listed, machine_numbers: renumbering(&granted, mask.as_deref(), listed) };

    let is_limited = mask.is_some() || inner_mask.is_some() || !listed.is_empty();
    let outer = mask.unwrap_or_else(|| (0..listed.len()).map(|index| index.to_string()).collect());
    // The runtimes stop reading a mask at the first entry that names no device.
    let mut visible: Vec<Device> = outer.iter().map_while(|id| names.device(id)).collect();
    if let Some(inner) = inner_mask {
        let find = |id: &String| match id.parse::<usize>() {
            Ok(index) => visible.get(index).cloned(),
            Err(_) => names.among(&visible, id),
        };
        visible = inner.iter().map_while(find).collect();
    }
    visible.retain(|device| !names.is_unreadable(&device.id));

    let mut chosen = Vec::new();
    for id in wanted {
        let found = if is_limited { names.among(&visible, id) } else { names.device(id) };
        let Some(device) = found else {
            let ids: Vec<_> = visible.iter().map(|device| device.id.as_str()).collect();
            bail!("device {id} is not among the visible devices ({})", ids.join(", "));
        };
        chosen.push(device);
    }
    let mut pool: Vec<Device> = Vec::new();
    for device in if wanted.is_empty() && (spec.list.is_empty() || !listed.is_empty()) { visible } else { chosen } {
        if !pool.iter().any(|other| other.identity() == device.identity()) {
            pool.push(device);
        }
    }
    Ok(pool)
}

/// Slurm may hide the devices of other jobs, so that each job's are numbered from 0. Then this
/// gives the machine's own number for each, and otherwise nothing.
fn renumbering(granted: &[String], mask: Option<&[String]>, listed: &[Listed]) -> Vec<usize> {
    let numbers = |ids: &[String]| ids.iter().filter_map(|id| id.parse().ok()).collect::<Vec<usize>>();
    let granted = numbers(granted);
    let sees_only_its_own = listed.len() == granted.len();
    let has_other_numbers = numbers(mask.unwrap_or_default()).iter().any(|index| !granted.contains(index));
    if sees_only_its_own || has_other_numbers { granted } else { Vec::new() }
}

/// Tells which device a name stands for: a number, a UUID, or the start of one.
struct Names<'a> {
    spec: &'a DeviceSpec,
    listed: &'a [Listed],
    machine_numbers: Vec<usize>,
}

impl Names<'_> {
    /// `None` if there is surely no such device.
    fn device(&self, id: &str) -> Option<Device> {
        let Some(index) = self.index(id) else { return self.unlisted_device(id) };
        let entry = self.entry(index);
        if entry.is_none() && !self.listed.is_empty() {
            return None;
        }
        let uuid = entry.and_then(|entry| entry.uuid.as_ref());
        // The runtime may or may not count a device that cannot be read, which makes numbers unsafe.
        let has_gap = self.listed.iter().any(|other| other.arch.is_none());
        Some(Device {
            id: id.to_string(),
            selector: uuid.filter(|_| has_gap).map_or(id, String::as_str).to_string(),
            arch: entry.and_then(|entry| entry.arch.clone()),
            locks: self.locks(index),
        })
    }

    /// The device of this name, if it is one of those `visible`.
    fn among(&self, visible: &[Device], id: &str) -> Option<Device> {
        self.device(id).filter(|device| visible.iter().any(|other| other.identity() == device.identity()))
    }

    fn is_unreadable(&self, id: &str) -> bool {
        self.index(id).and_then(|index| self.entry(index)).is_some_and(|entry| entry.arch.is_none())
    }

    /// The number that the runtime has for it in this process.
    fn index(&self, id: &str) -> Option<usize> {
        if let Ok(index) = id.parse() {
            return Some(index);
        }
        let start = id.to_lowercase();
        let has_it =
            |index: &usize| self.listed[*index].uuid.iter().any(|uuid| uuid.to_lowercase().starts_with(&start));
        let matching: Vec<_> = (0..self.listed.len()).filter(has_it).collect();
        (matching.len() == 1).then(|| matching[0])
    }

    fn machine_number(&self, index: usize) -> usize {
        self.machine_numbers.get(index).copied().unwrap_or(index)
    }

    fn entry(&self, index: usize) -> Option<&Listed> {
        // A list with UUIDs comes from the runtime. Others may show the devices that Slurm hides.
        let shows_hidden =
            self.listed.len() > self.machine_numbers.len() && self.listed.iter().all(|entry| entry.uuid.is_none());
        let by_machine_number = self.listed.get(self.machine_number(index)).filter(|_| shows_hidden);
        by_machine_number.or(self.listed.get(index))
    }

    fn numbered(&self, name: impl std::fmt::Display) -> String {
        format!("{}-{name}", self.spec.variable.as_deref().unwrap_or("device"))
    }

    fn locks(&self, index: usize) -> Vec<LockName> {
        let number = self.machine_number(index);
        if let Some(uuid) = self.entry(index).and_then(|entry| entry.uuid.as_ref()) {
            // In another container, the same number may be another device.
            return vec![LockName::exact(uuid), LockName::possible(&self.numbered(number))];
        }
        let mut locks = vec![LockName::exact(&self.numbered(number))];
        if !self.spec.list.is_empty() {
            // Targets with the same `list` have the same devices, even if they pin them with different variables.
            let list = blake3::hash(format!("{:?}", self.spec.list).as_bytes()).to_hex();
            locks.push(LockName::exact(&format!("list-{}-{number}", &list[..12])));
        }
        locks
    }

    /// A name that the list does not explain, such as a MIG instance's. It could be on any of the devices.
    fn unlisted_device(&self, id: &str) -> Option<Device> {
        let kind = |name: &str| name.split('-').next().unwrap_or_default().to_lowercase();
        let has_such_a_name = |entry: &Listed| entry.uuid.as_ref().is_some_and(|uuid| kind(uuid) == kind(id));
        if !self.listed.is_empty() && self.listed.iter().all(has_such_a_name) {
            return None;
        }
        let others = (0..self.listed.len()).map(|index| LockName::possible(&self.locks(index)[0].name));
        let locks = [LockName::exact(&self.numbered(id))].into_iter().chain(others).collect();
        Some(Device { id: id.to_string(), selector: id.to_string(), arch: None, locks })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::config::Config;
    use crate::target::listing;

    const AMD: &str = "gfx000\ngfx90a\ngfx90a\ngfx942:sramecc+\ngfx1100\n";
    const NVIDIA: &str = "0, 9.0, GPU-aa11\n1, 8.6, GPU-aa22\n";

    fn pool_of(target: &str, output: &str, env: &[(&str, &str)], wanted: &[&str]) -> Result<Vec<Device>> {
        let config = Config::load(None).unwrap();
        let spec = &config.targets[target].spec.devices;
        let wanted: Vec<_> = wanted.iter().map(|id| id.to_string()).collect();
        let variable = |name: &str| env.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
        pool(spec, &listing::parse(spec, output).unwrap(), &wanted, variable)
    }

    fn ids(env: &[(&str, &str)], wanted: &[&str]) -> String {
        pool_of("rocm", AMD, env, wanted).unwrap().iter().map(|device| device.id.as_str()).collect()
    }

    fn identities(pool: Result<Vec<Device>>) -> String {
        pool.unwrap().iter().map(Device::identity).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn stays_inside_masks() {
        let outer = ("ROCR_VISIBLE_DEVICES", "2,3");
        assert_eq!(ids(&[], &[]), "0123");
        assert_eq!(ids(&[outer], &[]), "23");
        assert_eq!(ids(&[outer, ("HIP_VISIBLE_DEVICES", "1")], &[]), "3");
        assert_eq!(ids(&[("ROCR_VISIBLE_DEVICES", "")], &[]), "");
        assert_eq!(ids(&[("ROCR_VISIBLE_DEVICES", "1,9,2")], &[]), "1");
        assert_eq!(ids(&[outer], &["3", "03"]), "3");
        assert!(pool_of("rocm", AMD, &[outer], &["0"]).unwrap_err().to_string().contains("device 0"));
        assert_eq!(pool_of("rocm", AMD, &[outer], &[]).unwrap()[0].arch.as_deref(), Some("gfx942"));
    }

    #[test]
    fn hip_also_obeys_cudas_mask_but_not_slurms_copy() {
        let (outer, slurm) = (("ROCR_VISIBLE_DEVICES", "1,2"), ("SLURM_JOB_ID", "7"));
        assert_eq!(ids(&[("CUDA_VISIBLE_DEVICES", "2")], &[]), "2");
        assert_eq!(ids(&[outer, ("CUDA_VISIBLE_DEVICES", "1,2")], &[]), "2");
        assert_eq!(ids(&[outer, ("CUDA_VISIBLE_DEVICES", "1"), ("HIP_VISIBLE_DEVICES", "0")], &[]), "1");
        assert_eq!(ids(&[outer, slurm, ("CUDA_VISIBLE_DEVICES", "1,2")], &[]), "12");
        assert_eq!(ids(&[outer, slurm, ("CUDA_VISIBLE_DEVICES", "1")], &[]), "2");
    }

    #[test]
    fn every_name_of_a_device_gives_one_identity() {
        let masked = |mask, wanted| pool_of("cuda", NVIDIA, &[("CUDA_VISIBLE_DEVICES", mask)], wanted);
        for mask in ["1", "01", "GPU-aa22", "GPU-aa2", "gpu-AA2", "1,GPU-aa22", "1,GPU-ff,0"] {
            assert_eq!(identities(masked(mask, &[])), "GPU-aa22", "{mask}");
            assert_eq!(masked(mask, &[]).unwrap()[0].arch.as_deref(), Some("sm_86"));
        }
        assert_eq!(identities(masked("0,1", &["GPU-aa2"])), "GPU-aa22");
        assert_eq!(identities(masked("GPU-aa", &[])), "", "an ambiguous start names no device");
        let instance = masked("MIG-77", &[]).unwrap().remove(0);
        assert_eq!(instance.locks[1..], ["GPU-aa11", "GPU-aa22"].map(LockName::possible));
    }

    #[test]
    fn locks_and_architectures_follow_slurms_machine_wide_numbers() {
        let in_job = |output, mask, granted| {
            pool_of("rocm", output, &[("ROCR_VISIBLE_DEVICES", mask), ("SLURM_JOB_GPUS", granted)], &[])
        };
        assert_eq!(identities(in_job("gfx90a", "0", "5")), "ROCR_VISIBLE_DEVICES-5");
        assert_eq!(identities(in_job("gfx90a\ngfx90a", "1", "1,5")), "ROCR_VISIBLE_DEVICES-5");
        assert_eq!(identities(in_job(AMD, "1,0", "2,3")), "ROCR_VISIBLE_DEVICES-3 ROCR_VISIBLE_DEVICES-2");
        assert_eq!(identities(in_job(AMD, "3", "2,3")), "ROCR_VISIBLE_DEVICES-3");
        assert_eq!(in_job(AMD, "0", "3").unwrap()[0].arch.as_deref(), Some("gfx1100"));
    }

    #[test]
    fn a_device_that_cannot_be_read_keeps_its_number() {
        for first in ["0, [N/A], GPU-aa11", "0, [Unknown Error], [Unknown Error]", "Unable to determine the handle"] {
            let pool = pool_of("cuda", &format!("{first}\n1, 9.0, GPU-aa22\n"), &[], &[]).unwrap();
            let found: Vec<_> = pool.iter().map(|device| [&device.id, &device.selector]).collect();
            assert_eq!(found, [["1", "GPU-aa22"]], "{first}");
        }
    }
}
