//! Which target a run uses.

use super::Target;
use super::config::{BUILT_IN, Config};
use super::probe::{Lack, Prober};
use anyhow::{Result, anyhow, bail};

impl Prober<'_> {
    pub fn choose(&self, config: &Config) -> Result<Target> {
        let named = [(&self.overrides.target, "as asked"), (&config.default_target, "the default in wavetest.toml")];
        let Some((name, reason)) = named.into_iter().find_map(|(name, reason)| Some((name.as_ref()?, reason))) else {
            return self.first_usable(config);
        };
        self.probe(config.target(name)?, reason.to_string()).map_err(|Lack { problem, hint }| {
            let help = if hint.is_empty() { hint } else { format!("\n  help: {hint}") };
            anyhow!("the target `{name}` is not usable: {problem}{help}")
        })
    }

    fn first_usable(&self, config: &Config) -> Result<Target> {
        let mut problems = Vec::new();
        let mut passed_over = Vec::new();
        for name in BUILT_IN {
            let definition = config.target(name)?;
            let reason = if problems.is_empty() { "it is usable".to_string() } else { problems.join("; ") };
            let target = match self.probe(definition, reason) {
                Ok(target) => target,
                Err(lack) => {
                    problems.push(format!("{name}: {}", lack.problem));
                    passed_over.push(definition);
                    continue;
                }
            };
            if target.facts.has("gpu") {
                return Ok(target);
            }
            // A night on which the GPU has gone must not pass on the CPU.
            let sign_of_tools = || passed_over.iter().find_map(|other| self.start(other).ok()?.sign_of_its_tools());
            let Some(sign) = self.gpu_option(&target).or_else(sign_of_tools) else { return Ok(target) };
            bail!(
                "no GPU target is usable ({}), and `{name}` is not taken in its place, because {sign}\n  \
                 help: run `wavetest doctor`; to test without a GPU, give `--target {name}`",
                target.reason
            );
        }
        bail!("no target is usable ({})\n  help: run `wavetest doctor`", problems.join("; "))
    }

    /// An option that makes no sense on `target`, which has no GPU.
    fn gpu_option(&self, target: &Target) -> Option<String> {
        let own = super::spec::fill(&target.spec().arch, &target.vars).unwrap_or_default();
        if let Some(arch) = self.overrides.arch.iter().find(|arch| !own.contains(arch)) {
            return Some(format!("--arch asks for {arch}"));
        }
        let has_own_devices = !target.spec().devices.list.is_empty() || target.spec().devices.variable.is_some();
        (!self.overrides.devices.is_empty() && !has_own_devices).then(|| "--devices asks for devices".to_string())
    }
}
