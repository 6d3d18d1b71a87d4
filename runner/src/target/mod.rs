//! Toolchains, devices and features: data, probed once and cached.

mod architectures;
mod choice;
pub mod config;
mod config_file;
pub mod devices;
pub mod facts;
pub mod identity;
mod listing;
pub mod probe;
pub mod spec;
pub mod support;
pub mod tools;

use crate::process::Environment;
use config::Definition;
use devices::Device;
use facts::Facts;
use indexmap::IndexSet;
use std::path::PathBuf;
use std::sync::Arc;

/// A target as found on this machine.
pub struct Target {
    pub definition: Arc<Definition>,
    pub facts: Facts,
    /// Why this one was chosen.
    pub reason: String,
    pub compiler: PathBuf,
    /// Whether the user named the compiler, on the command line or in wavetest.toml.
    pub compiler_was_named: bool,
    /// The wrapper, the debugger and the target's own arguments for it.
    pub wrapper: Vec<String>,
    pub debugger: PathBuf,
    pub debugger_args: Vec<String>,
    pub tools: identity::ToolIdentity,
    pub env: Environment,
    /// Empty when there is nothing to share, as on `host`.
    pub devices: Vec<Device>,
    /// What `${...}` can use in the target's data.
    pub vars: crate::expr::Vars,
}

impl Target {
    pub fn spec(&self) -> &spec::Spec {
        &self.definition.spec
    }

    /// The target's environment, pinned to `devices`. A test with none sees none.
    pub fn pinned_environment(&self, devices: &[Device]) -> Environment {
        let mut env = self.env.clone();
        let list = |name: fn(&Device) -> &str| devices.iter().map(name).collect::<Vec<_>>().join(",");
        if let Some(variable) = self.spec().devices.variable.as_ref().filter(|_| !self.devices.is_empty()) {
            env.insert(variable.clone(), list(|device| &device.selector));
        }
        if !devices.is_empty() {
            env.insert("WAVETEST_DEVICE".to_string(), list(|device| &device.id));
        }
        env
    }

    /// What a test on `devices` sees: in a mixed pool, the architectures and features of those.
    /// With no device, it sees those of all the architectures that are not `unfit` for it.
    pub fn facts_for(&self, devices: &[Device], unfit: &[String]) -> Facts {
        let own: Option<IndexSet<_>> = devices.iter().map(|device| device.arch.clone()).collect();
        let arch: Vec<_> = match own {
            Some(own) if !own.is_empty() => own.into_iter().collect(),
            _ => self.facts.arch.iter().filter(|arch| !unfit.contains(arch)).cloned().collect(),
        };
        if arch.is_empty() || arch == self.facts.arch {
            return self.facts.clone();
        }
        self.facts.on_all(&self.definition, arch)
    }
}
