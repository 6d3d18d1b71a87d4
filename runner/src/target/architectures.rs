//! Pairs each device with the architecture that is built for it.

use super::devices::Device;
use super::spec::DeviceSpec;
use crate::expr::{Expr, Vars};
use anyhow::Result;

/// Without its settings: `gfx90a` for `gfx90a:xnack+`.
pub fn base(arch: &str) -> &str {
    arch.split(':').next().unwrap_or_default()
}

/// The devices that can run code for one of `built`, each with that as its architecture.
pub fn serving(spec: &DeviceSpec, pool: &[Device], built: &[String], vars: &Vars) -> Result<Vec<Device>> {
    let mut serving = Vec::new();
    for device in pool {
        let arch = match &device.arch {
            None => None,
            Some(own) => match built_for(spec, own, built, vars)? {
                None => continue,
                found => found.cloned(),
            },
        };
        serving.push(Device { arch, ..device.clone() });
    }
    Ok(serving)
}

fn built_for<'b>(spec: &DeviceSpec, own: &str, built: &'b [String], vars: &Vars) -> Result<Option<&'b String>> {
    let same = built.iter().find(|arch| *arch == own).or(built.iter().find(|arch| base(arch) == base(own)));
    let (None, Some(also_runs)) = (same, &spec.also_runs) else { return Ok(same) };
    let (also_runs, mut vars) = (Expr::parse(also_runs)?, vars.clone());
    vars.insert("arch".to_string(), base(own).into());
    for arch in built {
        vars.insert("built".to_string(), base(arch).into());
        if also_runs.eval(&vars)?.is_true() {
            return Ok(Some(arch));
        }
    }
    Ok(None)
}
