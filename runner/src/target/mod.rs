//! Toolchains, devices and features: data, probed once and cached.

mod architectures;
mod choice;
pub mod compilers;
pub mod config;
mod config_file;
pub mod devices;
pub mod facts;
pub mod identity;
mod listing;
pub mod overrides;
pub mod probe;
pub mod spec;
pub mod support;
pub mod tools;

use crate::process::Environment;
use crate::process::test_wrapper::TestWrapper;
use config::Definition;
use devices::Device;
use facts::Facts;
use indexmap::IndexSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A target as found on this machine.
pub struct Target {
    pub definition: Arc<Definition>,
    pub facts: Facts,
    /// Why this one was chosen.
    pub reason: String,
    /// What the user should know of this machine, such as a device that is left out.
    pub notes: Vec<String>,
    pub compiler: PathBuf,
    /// Whether the user named the compiler, on the command line or in wavetest.toml.
    pub compiler_was_named: bool,
    /// The C and C++ compilers, if the user named them.
    pub cc: Option<PathBuf>,
    pub cxx: Option<PathBuf>,
    /// The user's flags for every build.
    pub flags: Vec<String>,
    /// The command that the debugger is started through.
    pub wrapper: Vec<String>,
    /// The command that each whole attempt runs inside.
    pub test_wrapper: Vec<String>,
    /// Empty in a run that only builds.
    pub debugger: PathBuf,
    /// A program that the debugger starts, such as gdbserver.
    pub server: Option<PathBuf>,
    /// The `data-directory` beside a debugger that is not installed.
    pub data_directory: Option<PathBuf>,
    /// Those for the data directory, then the target's, then the user's.
    pub debugger_args: Vec<String>,
    pub tools: identity::ToolIdentity,
    pub env: Environment,
    /// Empty when there is nothing to share, as on `host`.
    pub devices: Vec<Device>,
    /// What `${...}` can use in the target's data.
    pub vars: crate::expr::Vars,
    /// Where the tools' answers are remembered.
    cache: PathBuf,
    versions: compilers::Versions,
}

impl Target {
    pub fn spec(&self) -> &spec::Spec {
        &self.definition.spec
    }

    /// Its test wrapper, ready to start, if it has one. `timeout_factor` is the run's.
    pub fn test_wrapper_in<'a>(&'a self, shared_folder: &'a Path, timeout_factor: f64) -> Option<TestWrapper<'a>> {
        let timeout_factor = self.spec().timeout_factor * timeout_factor;
        let wrapper = TestWrapper { command: &self.test_wrapper, timeout_factor, shared_folder };
        (!self.test_wrapper.is_empty()).then_some(wrapper)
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
