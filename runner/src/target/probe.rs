//! From a target's data to what this machine has, and choosing a target.

use super::config::{BUILT_IN, Config, Definition};
use super::facts::{Facts, debugger_version};
use super::identity::{Memory, ToolIdentity};
use super::spec::{fill, fill_value};
use super::{Target, devices, support, tools};
use crate::expr::Vars;
use crate::files::text_of;
use crate::process::{self, Environment, Invocation};
use anyhow::{Result, anyhow, bail};
use minijinja::Value;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Overrides {
    /// The target [default: rocm if usable, else cuda, else host]
    #[arg(long, value_name = "NAME", env = "WAVETEST_TARGET")]
    pub target: Option<String>,
    /// Use this debugger
    #[arg(long, value_name = "PATH", env = "WAVETEST_DEBUGGER")]
    pub debugger: Option<String>,
    /// Use this compiler
    #[arg(long, value_name = "PATH", env = "WAVETEST_COMPILER")]
    pub compiler: Option<String>,
    /// Build for these architectures, as in gfx90a,gfx942
    #[arg(long, value_name = "LIST", value_delimiter = ',', env = "WAVETEST_ARCH")]
    pub arch: Vec<String>,
    /// The device pool, as in 0,1 [default: every visible device]
    #[arg(long, value_name = "LIST", value_delimiter = ',', env = "WAVETEST_DEVICES", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub devices: Vec<String>,
}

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
    pub fn choose(&self, config: &Config) -> Result<Target> {
        let named = [(&self.overrides.target, "as asked"), (&config.default_target, "the default in wavetest.toml")];
        if let Some((name, reason)) = named.into_iter().find_map(|(name, reason)| Some((name.as_ref()?, reason))) {
            return self.probe(config.target(name)?, reason.to_string()).map_err(|Lack { problem, hint }| {
                let help = if hint.is_empty() { hint } else { format!("\n  help: {hint}") };
                anyhow!("the target `{name}` is not usable: {problem}{help}")
            });
        }
        let mut passed_over = Vec::new();
        for name in BUILT_IN {
            let reason = match passed_over.is_empty() {
                true => "it is usable".to_string(),
                false => passed_over.join("; "),
            };
            match self.probe(config.target(name)?, reason) {
                Ok(target) => return Ok(target),
                Err(lack) => passed_over.push(format!("{name}: {}", lack.problem)),
            }
        }
        bail!("no target is usable ({})\n  help: run `wavetest doctor`", passed_over.join("; "))
    }

    pub fn probe(&self, definition: &Arc<Definition>, reason: String) -> Result<Target, Lack> {
        let probe = self.start(definition)?;
        let spec = &definition.spec;
        let debugger = match self.build_only {
            true => PathBuf::new(),
            false => probe.debugger()?,
        };
        let compiler = probe.compiler()?;
        let (banner, version) = match self.build_only {
            true => Default::default(),
            false => probe.debugger_version(&debugger)?,
        };
        let (devices, arch) = probe.devices()?;
        let facts = Facts {
            devices: devices.len().max(1),
            debugger: banner,
            debugger_version: version,
            ..Facts::new(definition, arch)?
        };
        let wrapper = if self.build_only { Vec::new() } else { probe.wrapper()? };
        let debugger_args = fill(&spec.debugger_args, &probe.vars)?;
        let run = nextest_run();
        let memory = Memory { cache: self.cache, scope: run.as_deref() };
        let mut tools = ToolIdentity::default();
        tools.add_compiler(&compiler, &memory);
        if !self.build_only {
            let words = [&wrapper[..], &debugger_args].concat();
            tools.add_debugger(probe.invocation(vec![text_of(&debugger)]), &facts.debugger, &words, &memory);
        }
        Ok(Target {
            tools,
            definition: definition.clone(),
            facts,
            reason,
            compiler,
            compiler_was_named: self.overrides.compiler.is_some() || definition.names_compiler,
            wrapper,
            debugger,
            debugger_args,
            devices,
            env: probe.env,
            vars: probe.vars,
        })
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
        let named = self.prober.overrides.compiler.as_ref().or(from_variable.as_ref());
        self.find(named, &spec.compiler).map_err(lack(&spec.hints.compiler))
    }

    pub fn debugger(&self) -> Result<PathBuf, Lack> {
        let spec = &self.definition.spec;
        self.find(self.prober.overrides.debugger.as_ref(), &spec.debugger).map_err(lack(&spec.hints.debugger))
    }

    pub fn debugger_version(&self, debugger: &Path) -> Result<(String, Vec<u64>), Lack> {
        let spec = &self.definition.spec;
        let ask = |option: &str| {
            let invocation = self.invocation(vec![text_of(debugger), option.to_string()]);
            tools::ask_once(&invocation, self.prober.cache, nextest_run().as_deref())
                .map_err(lack(&spec.hints.debugger))
        };
        if let Some(needed) = spec.debugger_configuration.as_ref().filter(|text| !text.is_empty())
            && !ask("--configuration")?.contains(needed)
        {
            return Err(lack(&spec.hints.debugger)(anyhow!("{} was not configured {needed}", debugger.display())));
        }
        Ok(debugger_version(&ask("--version")?))
    }

    pub fn wrapper(&self) -> Result<Vec<String>, Lack> {
        let wrapper = &self.definition.spec.wrapper;
        let mut words = fill(wrapper, &self.vars)?;
        if let Some(program) = words.first_mut() {
            *program = text_of(&self.find(None, &wrapper[..1]).map_err(|cause| anyhow!("the wrapper {cause}"))?);
        }
        Ok(words)
    }

    /// The device pool, and the architectures to build for.
    pub fn devices(&self) -> Result<(Vec<devices::Device>, Vec<String>), Lack> {
        let (spec, overrides) = (&self.definition.spec, self.prober.overrides);
        let mut arch = overrides.arch.clone();
        if arch.is_empty() {
            arch = fill(&spec.arch, &self.vars)?;
        }
        if let Some(list) = spec.arch_variable.as_deref().and_then(variable).filter(|_| arch.is_empty()) {
            arch = list.split(',').map(|arch| arch.trim().to_string()).collect();
        }
        if self.prober.build_only && !arch.is_empty() {
            return Ok((Vec::new(), arch));
        }
        // An emulator's wrapper brings its own device, and --devices vouches for some.
        let is_vouched_for = !spec.wrapper.is_empty() || !overrides.devices.is_empty();
        let can_do_without = is_vouched_for && !arch.is_empty();
        let lacks = lack(&spec.hints.devices);
        let found = match self.list_devices() {
            Err(problem) if !can_do_without => return Err(lacks(problem)),
            found => found.unwrap_or_default(),
        };
        let pool = devices::pool(&spec.devices, &found, &overrides.devices, |name| std::env::var(name).ok())?;
        if pool.is_empty() && !spec.devices.list.is_empty() && !can_do_without {
            return Err(lacks(anyhow!("no device is visible")));
        }
        if arch.is_empty() {
            // A device named by UUID could be any of those found.
            let possible = pool.iter().flat_map(|device| device.arch.as_ref().map_or(&found[..], std::slice::from_ref));
            arch = possible.cloned().collect::<indexmap::IndexSet<_>>().into_iter().collect();
        }
        if arch.is_empty() {
            return Err(lacks(anyhow!("its architecture is unknown; give it with --arch")));
        }
        Ok((pool, arch))
    }

    fn list_devices(&self) -> Result<Vec<String>> {
        let spec = &self.definition.spec.devices;
        let mut argv = fill(&spec.list, &self.vars)?;
        let Some(program) = argv.first_mut() else { return Ok(Vec::new()) };
        *program = text_of(&self.find(None, &spec.list[..1])?);
        let invocation = self.invocation(argv);
        let listing = match nextest_run() {
            Some(run) => tools::ask_once(&invocation, self.prober.cache, Some(&run)),
            None => tools::ask(&invocation),
        };
        devices::architectures(spec, &listing.map_err(|cause| anyhow!("no device found ({cause})"))?)
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// nextest starts one process a test; this is the same in all of them.
pub fn nextest_run() -> Option<String> {
    variable("NEXTEST_RUN_ID")
}
