//! Which devices a run may use.

use super::spec::{DeviceSpec, fill};
use crate::matching::matcher::Matcher;
use anyhow::{Result, bail};

#[derive(Debug, Clone, PartialEq)]
pub struct Device {
    /// What the target's variable is set to.
    pub id: String,
    pub arch: Option<String>,
    /// The same in every process on the machine that uses this device.
    pub lock_name: String,
}

/// The architecture of each device in the output of the target's `list` command.
pub fn architectures(spec: &DeviceSpec, listing: &str) -> Result<Vec<String>> {
    let template = [spec.arch.clone().unwrap_or("${arch}".to_string())];
    let matcher = Matcher::new(spec.pattern.clone())?;
    let arch = |found: crate::matching::matcher::Found| {
        let groups = found.groups.into_iter().map(|(name, text)| (name, text.into()));
        Ok(fill(&template, &groups.collect())?.concat())
    };
    matcher.find_all(listing).map(arch).collect()
}

/// The pool: the devices `found`, inside any mask in the environment, or those `wanted`.
pub fn pool(
    spec: &DeviceSpec,
    found: &[String],
    wanted: &[String],
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Vec<Device>> {
    let list = |name: Option<&str>| -> Option<Vec<String>> {
        let value = variable(name?)?;
        let ids = value.split(',').map(str::trim).filter(|id| !id.is_empty());
        // The runtimes stop reading a mask at an invalid entry, as in "-1".
        Some(ids.take_while(|id| !id.starts_with('-') && *id != "NoDevFiles").map(str::to_string).collect())
    };
    let mask = list(spec.variable.as_deref());
    let inner_mask = list(spec.inner_mask.as_deref());
    let is_masked = mask.is_some() || inner_mask.is_some();
    let outer = mask.unwrap_or_else(|| (0..found.len()).map(|index| index.to_string()).collect());
    let mut ids = match &inner_mask {
        Some(inner) => inner.iter().filter_map(|index| outer.get(index.parse::<usize>().ok()?).cloned()).collect(),
        None => outer.clone(),
    };
    if wanted.is_empty() {
        let exists = |id: &String| id.parse().map_or(!found.is_empty(), |index: usize| index < found.len());
        ids.retain(|id| spec.list.is_empty() || exists(id));
    } else if let Some(id) = wanted.iter().find(|id| (is_masked || !found.is_empty()) && !ids.contains(id)) {
        bail!("device {id} is not among the visible devices ({})", ids.join(", "));
    } else {
        ids = wanted.to_vec();
    }

    // Slurm may renumber each job's devices from 0; it gives the machine's own numbers separately.
    let granted = list(Some("SLURM_STEP_GPUS")).or(list(Some("SLURM_JOB_GPUS")));
    let granted = granted.filter(|granted| is_masked && granted.len() == outer.len()).unwrap_or_default();
    let mut pool: Vec<Device> = Vec::new();
    for id in ids {
        let global = outer.iter().position(|other| *other == id).and_then(|at| granted.get(at));
        let family = spec.variable.as_deref().unwrap_or("device");
        let device = Device {
            arch: id.parse().ok().and_then(|index: usize| found.get(index).cloned()),
            lock_name: format!("{family}-{}", global.unwrap_or(&id)).replace('/', "_"),
            id,
        };
        if !pool.contains(&device) {
            pool.push(device);
        }
    }
    Ok(pool)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::config::Config;

    fn rocm_pool(env: &[(&str, &str)], wanted: &[&str]) -> Result<Vec<Device>> {
        let config = Config::load(None).unwrap();
        let spec = &config.targets["rocm"].spec.devices;
        let found = architectures(spec, "gfx000\ngfx90a\ngfx90a\ngfx942:sramecc+\ngfx1100\n").unwrap();
        let wanted: Vec<_> = wanted.iter().map(|id| id.to_string()).collect();
        pool(spec, &found, &wanted, |name| env.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string()))
    }

    fn ids(env: &[(&str, &str)], wanted: &[&str]) -> String {
        rocm_pool(env, wanted).unwrap().iter().map(|device| device.id.as_str()).collect()
    }

    #[test]
    fn stays_inside_masks() {
        let outer = ("ROCR_VISIBLE_DEVICES", "2,3");
        assert_eq!(ids(&[], &[]), "0123");
        assert_eq!(ids(&[outer], &[]), "23");
        assert_eq!(ids(&[outer, ("HIP_VISIBLE_DEVICES", "1")], &[]), "3");
        assert_eq!(ids(&[("ROCR_VISIBLE_DEVICES", "")], &[]), "");
        assert_eq!(ids(&[("ROCR_VISIBLE_DEVICES", "1,9")], &[]), "1");
        assert_eq!(ids(&[outer], &["3", "3"]), "3");
        assert!(rocm_pool(&[outer], &["0"]).unwrap_err().to_string().contains("device 0"));
        assert_eq!(rocm_pool(&[outer], &[]).unwrap()[0].arch.as_deref(), Some("gfx942"));
    }

    #[test]
    fn locks_use_slurms_machine_wide_numbers() {
        let pool = rocm_pool(&[("ROCR_VISIBLE_DEVICES", "0"), ("SLURM_JOB_GPUS", "5")], &[]).unwrap();
        assert_eq!((pool[0].id.as_str(), pool[0].lock_name.as_str()), ("0", "ROCR_VISIBLE_DEVICES-5"));
    }
}
