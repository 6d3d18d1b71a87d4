//! Toolchains, devices and features: data, probed once and cached.

pub mod config;
mod config_file;
pub mod devices;
pub mod facts;
pub mod identity;
pub mod probe;
pub mod spec;
pub mod support;
pub mod tools;

use crate::process::Environment;
use config::Definition;
use devices::Device;
use facts::Facts;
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
        let ids = devices.iter().map(|device| device.id.as_str()).collect::<Vec<_>>().join(",");
        if !self.devices.is_empty() {
            env.extend(self.spec().devices.variable.iter().map(|name| (name.clone(), ids.clone())));
        }
        if !devices.is_empty() {
            env.insert("WAVETEST_DEVICE".to_string(), ids);
        }
        env
    }
}
