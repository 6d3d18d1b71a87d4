//! What a debugger is: its version, its own files, its commands, and the installation that it is from.

use super::{Lack, Probe, lack};
use crate::files::text_of;
use crate::nextest;
use crate::target::facts::debugger_version;
use crate::target::spec::fill;
use crate::target::tools;
use anyhow::{Result, anyhow};
use minijinja::Value;
use std::path::{Path, PathBuf};

/// A feature that the debugger has no command for.
pub struct MissingCommand {
    pub feature: String,
    pub command: String,
}

impl MissingCommand {
    pub fn describe(&self) -> String {
        format!("no `{}`, since the debugger lacks `{}`", self.feature, self.command)
    }
}

impl Probe<'_> {
    fn ask_debugger(&self, debugger: &Path, arguments: &[&str]) -> Result<String> {
        let mut invocation = self.invocation(vec![text_of(debugger)]);
        invocation.argv.extend(arguments.iter().map(|word| word.to_string()));
        invocation.argv.extend(data_directory_arguments(data_directory_of(debugger).as_deref()));
        tools::ask_once(&invocation, self.prober.cache, nextest::run_id().as_deref())
    }

    pub fn debugger_version(&self, debugger: &Path) -> Result<(String, Vec<u64>), Lack> {
        let spec = &self.definition.spec;
        let ask = |option| self.ask_debugger(debugger, &[option]).map_err(lack(&spec.hints.debugger));
        if let Some(needed) = spec.debugger_configuration.as_ref().filter(|text| !text.is_empty())
            && !ask("--configuration")?.contains(needed)
        {
            return Err(lack(&spec.hints.debugger)(anyhow!("{} was not configured {needed}", debugger.display())));
        }
        Ok(debugger_version(&ask("--version")?))
    }

    /// Only the debugger's own word takes a feature away. One that gives no answer keeps them all,
    /// so that its tests fail and are not skipped.
    pub fn missing_commands(&self, debugger: &Path) -> Vec<MissingCommand> {
        let spec = &self.definition.spec;
        let mut missing = Vec::new();
        for (feature, command) in &spec.feature_commands {
            // The exit code is that of the last command.
            let answer =
                self.ask_debugger(debugger, &["-nx", "-batch", "-ex", &format!("help {command}"), "-ex", "echo"]);
            if answer.is_ok_and(|answer| !spec.wording.unknown_commands_in(&answer).is_empty()) {
                missing.push(MissingCommand { feature: feature.clone(), command: command.clone() });
            }
        }
        missing
    }

    /// A note for the user, if the debugger is in an installation that has a compiler, and another
    /// compiler was found.
    pub fn mixed_installations(&self, debugger: &Path, compiler: &Path) -> Option<String> {
        let spec = &self.definition.spec;
        let variable = spec.root_variable.as_ref().filter(|_| self.prober.overrides.compiler.is_none())?;
        let debugger = debugger.canonicalize().ok()?;
        let root = debugger.parent()?.parent()?;
        if compiler.canonicalize().ok()?.starts_with(root) {
            return None;
        }
        let mut vars = self.vars.clone();
        vars.insert("env".to_string(), Value::from_pairs([(variable.clone(), text_of(root))]));
        let (folders, names) = (fill(&spec.search, &vars).ok()?, fill(&spec.compiler, &self.vars).ok()?);
        let mut candidates =
            folders.iter().flat_map(|folder| names.iter().map(move |name| Path::new(folder).join(name)));
        let own = candidates.find(|path| path.starts_with(root) && path.is_file())?;
        Some(format!(
            "the compiler {} is not from the debugger's installation, which has {}: \
             name that with --compiler, or set {variable}={}",
            compiler.display(),
            own.display(),
            root.display()
        ))
    }
}

/// A GDB in its build folder has its Python files there, and does not find them by itself.
pub(super) fn data_directory_of(debugger: &Path) -> Option<PathBuf> {
    let real = debugger.canonicalize().ok()?;
    [&real, debugger].into_iter().map(|path| path.with_file_name("data-directory")).find(|folder| folder.is_dir())
}

pub fn data_directory_arguments(folder: Option<&Path>) -> Vec<String> {
    folder.map(|folder| vec!["-data-directory".to_string(), text_of(folder)]).unwrap_or_default()
}
