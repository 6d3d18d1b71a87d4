//! From a target's data to what this machine has.

mod debugger;
mod hardware;

use super::config::Definition;
use super::facts::Facts;
use super::identity::ToolIdentity;
use super::overrides::CommandLine;
use super::spec::{fill, fill_value};
use super::{Target, support, tools};
use crate::expr::Vars;
use crate::files::text_of;
use crate::process::{self, Environment, Invocation};
use crate::scenario::model::Language;
use anyhow::{Result, anyhow};
use debugger::data_directory_of;
use hardware::Hardware;
use minijinja::Value;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use super::overrides::Overrides;
pub(super) use debugger::data_directory_arguments;

/// Something a target needs and does not have.
#[derive(Debug)]
pub struct Lack {
    pub problem: String,
    pub hint: String,
}

impl From<anyhow::Error> for Lack {
    fn from(problem: anyhow::Error) -> Self {
        Self { problem: problem.to_string(), hint: String::new() }
    }
}

fn lack(hint: &str) -> impl Fn(anyhow::Error) -> Lack {
    move |problem| Lack { problem: problem.to_string(), hint: hint.to_string() }
}

pub struct Prober<'a> {
    pub overrides: &'a Overrides,
    pub suite: &'a Path,
    pub cache: &'a Path,
    /// Then neither a debugger nor a device is needed.
    pub build_only: bool,
}

impl Prober<'_> {
    pub fn probe(&self, definition: &Arc<Definition>, reason: String) -> Result<Target, Lack> {
        let mut probe = self.start(definition)?;
        let spec = &definition.spec;
        let debugger = match self.build_only {
            true => PathBuf::new(),
            false => probe.debugger()?,
        };
        let compiler = probe.compiler()?;
        let server = if self.build_only { None } else { probe.server(&debugger)? };
        probe.vars.insert("server".to_string(), server.as_deref().map(text_of).unwrap_or_default().into());
        let (banner, version) = match self.build_only {
            true => Default::default(),
            false => probe.debugger_version(&debugger)?,
        };
        let Hardware { devices, arch, mut withheld, mut notes } = probe.hardware()?;
        if !self.build_only {
            for missing in probe.missing_commands(&debugger) {
                notes.push(missing.describe());
                withheld.push(missing.feature);
            }
            notes.extend(probe.mixed_installations(&debugger, &compiler));
        }
        let facts = Facts {
            devices: devices.len().max(1),
            debugger: banner,
            debugger_version: version,
            debugger_path: text_of(&debugger),
            ..Facts::new(definition, arch)?.without(withheld)
        };
        let (wrapper, test_wrapper) = match self.build_only {
            true => Default::default(),
            false => (probe.wrapper()?, probe.test_wrapper()?),
        };
        let data_directory = data_directory_of(&debugger);
        // A later `-data-directory` wins, so the user's arguments come last.
        let debugger_args = [
            data_directory_arguments(data_directory.as_deref()),
            fill(&spec.debugger_args, &probe.vars)?,
            self.overrides.debugger_args(),
        ];
        let mut target = Target {
            tools: ToolIdentity::default(),
            definition: definition.clone(),
            facts,
            reason,
            notes,
            compiler,
            compiler_was_named: self.overrides.compiler.is_some() || definition.names_compiler,
            cc: probe.host_compiler("--cc", self.overrides.cc.as_ref())?,
            cxx: probe.host_compiler("--cxx", self.overrides.cxx.as_ref())?,
            flags: self.overrides.flags(),
            wrapper,
            test_wrapper,
            debugger,
            server,
            data_directory,
            debugger_args: debugger_args.concat(),
            devices,
            env: probe.env,
            vars: probe.vars,
            cache: self.cache.to_path_buf(),
            versions: Default::default(),
        };
        target.describe_compilers();
        target.tools = ToolIdentity::of(&target);
        Ok(target)
    }

    pub fn start<'p>(&'p self, definition: &'p Definition) -> Result<Probe<'p>, Lack> {
        let spec = &definition.spec;
        let vars = Vars::from([
            ("env".to_string(), Value::from_pairs(process::inherited(&["*".to_string()]))),
            ("machine".to_string(), std::env::consts::ARCH.into()),
            ("suite".to_string(), text_of(self.suite).into()),
            ("support".to_string(), text_of(&support::folder(self.cache)).into()),
        ]);
        let mut env = process::inherited(&spec.pass_env);
        env.insert("LC_ALL".to_string(), "C".to_string());
        for (name, value) in &spec.env {
            match value {
                toml::Value::Boolean(false) => env.remove(name),
                _ => env.insert(name.clone(), fill_value(value, &vars)?),
            };
        }
        // A report that goes to a file would fail no test. Of two settings, the later wins.
        for (_, options) in
            env.iter_mut().filter(|(name, value)| name.ends_with("SAN_OPTIONS") && value.contains("log_path"))
        {
            options.push_str(":log_path=stderr");
        }
        Ok(Probe { prober: self, definition, folders: fill(&spec.search, &vars)?, vars, env })
    }
}

/// One target's parts, each of which can be looked for by itself.
pub struct Probe<'a> {
    prober: &'a Prober<'a>,
    definition: &'a Definition,
    folders: Vec<String>,
    vars: Vars,
    env: Environment,
}

impl Probe<'_> {
    /// What the user `named` is relative to the working folder, and nothing else will do.
    fn find(&self, named: Option<&String>, candidates: &[String]) -> Result<PathBuf> {
        let (candidates, folders, base) = match named {
            Some(name) => (vec![name.clone()], &[][..], std::env::current_dir().unwrap_or_default()),
            None => (fill(candidates, &self.vars)?, &self.folders[..], self.prober.suite.to_path_buf()),
        };
        tools::find(&candidates, folders, &base).ok_or_else(|| anyhow!("{} not found", candidates.join(" or ")))
    }

    fn invocation(&self, argv: Vec<String>) -> Invocation {
        Invocation { argv, env: self.env.clone(), folder: "/".into(), locks: Vec::new() }
    }

    pub fn compiler(&self) -> Result<PathBuf, Lack> {
        let spec = &self.definition.spec;
        let from_variable = spec.compiler_variables.iter().find_map(|name| variable(name));
        let from_variable = from_variable.filter(|_| !self.definition.names_compiler);
        let overrides = self.prober.overrides;
        let is_the_cxx_compiler = spec.languages.get(&Language::Cxx).is_some_and(|cxx| cxx.shares_toolchain);
        let cxx = overrides.cxx.as_ref().filter(|_| is_the_cxx_compiler);
        let named = overrides.compiler.as_ref().or(cxx).or(from_variable.as_ref());
        self.find(named, &spec.compiler).map_err(lack(&spec.hints.compiler))
    }

    fn host_compiler(&self, option: &str, named: Option<&String>) -> Result<Option<PathBuf>> {
        named.map(|name| self.find(Some(name), &[]).map_err(|cause| anyhow!("{option}: {cause}"))).transpose()
    }

    pub fn debugger(&self) -> Result<PathBuf, Lack> {
        let spec = &self.definition.spec;
        self.find(self.prober.overrides.debugger.as_ref(), &spec.debugger).map_err(lack(&spec.hints.debugger))
    }

    /// `None` for a target that has none.
    pub fn server(&self, debugger: &Path) -> Result<Option<PathBuf>, Lack> {
        let spec = &self.definition.spec;
        if spec.server.is_empty() {
            return Ok(None);
        }
        let mut vars = self.vars.clone();
        vars.insert("debugger_folder".to_string(), text_of(debugger.parent().unwrap_or(debugger)).into());
        let candidates = fill(&spec.server, &vars)?;
        let found = tools::find(&candidates, &self.folders, self.prober.suite);
        found
            .map(Some)
            .ok_or_else(|| anyhow!("{} not found", candidates.join(" or ")))
            .map_err(lack(&spec.hints.server))
    }

    pub fn wrapper(&self) -> Result<Vec<String>, Lack> {
        let found = self.named_command(self.prober.overrides.wrapper.as_ref(), &self.definition.spec.wrapper);
        Ok(found.map_err(|cause| anyhow!("the wrapper {cause}"))?)
    }

    pub fn test_wrapper(&self) -> Result<Vec<String>, Lack> {
        let found = self.named_command(self.prober.overrides.test_wrapper.as_ref(), &self.definition.spec.test_wrapper);
        Ok(found.map_err(|cause| anyhow!("the test wrapper {cause}"))?)
    }

    /// The command that the user `named`, or else the target's `own`, with its program found.
    fn named_command(&self, named: Option<&CommandLine>, own: &[String]) -> Result<Vec<String>> {
        let Some(CommandLine(words)) = named else { return Ok(self.command(own)?.unwrap_or_default()) };
        let mut words = words.clone();
        if let Some(program) = words.first_mut() {
            *program = text_of(&self.find(Some(program), &[])?);
        }
        Ok(words)
    }

    /// A wrapper that is missing counts, so that this is what gets reported.
    fn is_wrapped(&self) -> bool {
        [self.wrapper(), self.test_wrapper()].iter().any(|words| !words.as_ref().is_ok_and(Vec::is_empty))
    }

    /// Shows that the user means this target: its debugger is installed, or an option names one of its tools.
    pub fn sign_of_its_tools(&self) -> Option<String> {
        let (spec, overrides) = (&self.definition.spec, self.prober.overrides);
        if let Ok(debugger) = self.find(None, &spec.debugger) {
            return Some(format!("{} is installed", debugger.display()));
        }
        let has_name = |path: &String, names: &[String]| names.iter().any(|name| Path::new(path).ends_with(name));
        let is_its_debugger = |path: &&String| {
            let has_configuration = spec.debugger_configuration.as_ref().is_some_and(|text| !text.is_empty());
            let is_by_its_word =
                |banner: String| has_configuration || spec.debugger.iter().any(|name| banner.contains(name));
            let version = || self.debugger().and_then(|path| self.debugger_version(&path));
            has_name(path, &spec.debugger) || version().is_ok_and(|(banner, _)| is_by_its_word(banner))
        };
        let compiler = overrides.compiler.as_ref().filter(|path| has_name(path, &spec.compiler));
        let tool = overrides.debugger.as_ref().filter(is_its_debugger).or(compiler)?;
        Some(format!("{tool} is a tool of `{}`", self.definition.name()))
    }

    /// A command of the target's, with its holes filled and its program found.
    fn command(&self, words: &[String]) -> Result<Option<Vec<String>>> {
        let mut argv = fill(words, &self.vars)?;
        let Some(program) = argv.first_mut() else { return Ok(None) };
        *program = text_of(&self.find(None, &words[..1])?);
        Ok(Some(argv))
    }

    /// Asks once a run.
    fn ask(&self, argv: Vec<String>) -> Result<String> {
        tools::ask_once_a_run(&self.invocation(argv), self.prober.cache)
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
