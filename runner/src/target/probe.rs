//! From a target's data to what this machine has.

use super::config::Definition;
use super::devices::Device;
use super::facts::{Facts, debugger_version};
use super::identity::{Memory, ToolIdentity};
use super::listing::{self, Listed};
use super::spec::{fill, fill_value};
use super::{Target, architectures, devices, support, tools};
use crate::expr::Vars;
use crate::files::text_of;
use crate::process::{self, Environment, Invocation};
use anyhow::{Result, anyhow};
use indexmap::IndexSet;
use minijinja::Value;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Overrides {
    /// The target [default: rocm if usable, else cuda; host only where no GPU debugger is installed]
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
        let Hardware { devices, arch, left_out } = probe.hardware()?;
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
            reason: [vec![reason], left_out].concat().join("; "),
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

/// A target's devices on this machine.
pub struct Hardware {
    pub devices: Vec<Device>,
    /// The architectures to build for.
    pub arch: Vec<String>,
    /// The visible devices that are not in the pool, each with the reason.
    pub left_out: Vec<String>,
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

    pub fn hardware(&self) -> Result<Hardware, Lack> {
        let (spec, overrides) = (&self.definition.spec, self.prober.overrides);
        let targets_own = fill(&spec.arch, &self.vars)?;
        let mut arch = if overrides.arch.is_empty() { targets_own.clone() } else { overrides.arch.clone() };
        if let Some(list) = spec.arch_variable.as_deref().and_then(variable).filter(|_| arch.is_empty()) {
            arch = list.split(',').map(|arch| arch.trim().to_string()).collect();
        }
        if self.prober.build_only && !arch.is_empty() {
            return Ok(Hardware { devices: Vec::new(), arch, left_out: Vec::new() });
        }
        // An emulator's wrapper brings its own device, and --devices vouches for some.
        let is_vouched_for = !spec.wrapper.is_empty() || !overrides.devices.is_empty();
        let can_do_without = is_vouched_for && !arch.is_empty();
        let lacks = lack(&spec.hints.devices);
        let listed = match self.list_devices() {
            Err(problem) if !can_do_without => return Err(lacks(problem)),
            listed => listed.unwrap_or_default(),
        };
        let visible = devices::pool(&spec.devices, &listed, &overrides.devices, |name| std::env::var(name).ok())?;
        if visible.is_empty() && !spec.devices.list.is_empty() && !can_do_without {
            return Err(lacks(anyhow!("no device is visible")));
        }
        if arch.is_empty() {
            arch = self.buildable(architectures_of(&visible, &listed));
        }
        if arch.is_empty() {
            return Err(lacks(anyhow!("its architecture is unknown; give it with --arch")));
        }

        let devices = architectures::serving(&spec.devices, &visible, &arch, &self.vars)?;
        let is_left_out = |device: &&Device| !devices.iter().any(|other| other.id == device.id);
        let reason = |device: &Device| {
            format!("device {} is left out: nothing is built for {}", device.id, device.arch.as_deref().unwrap_or("it"))
        };
        let left_out: Vec<_> = visible.iter().filter(is_left_out).map(reason).collect();
        if devices.is_empty() && !visible.is_empty() {
            // Then the code does not run on the listed devices themselves, but on an emulator or the CPU.
            if !spec.wrapper.is_empty() || arch == targets_own && !Facts::new(self.definition, arch.clone())?.has("gpu")
            {
                let devices = visible.into_iter().map(|device| Device { arch: None, ..device }).collect();
                return Ok(Hardware { devices, arch, left_out: Vec::new() });
            }
            let problem = format!("no device can run code for {} ({})", arch.join(" or "), left_out.join("; "));
            return Err(Lack { problem, hint: "build for a device's architecture, or use --build-only".to_string() });
        }
        // The first is `target.arch` for a test that has no device.
        arch.sort_by_key(|arch| !devices.iter().any(|device| device.arch.as_ref() == Some(arch)));
        Ok(Hardware { devices, arch, left_out })
    }

    /// Leaves out what the compiler refuses, so that an old display card does not fail every build.
    fn buildable(&self, arch: Vec<String>) -> Vec<String> {
        let query = &self.definition.spec.arch_query;
        if query.is_empty() || arch.len() < 2 {
            return arch;
        }
        let Ok(compiler) = self.compiler() else { return arch };
        let answer = self.ask([&[text_of(&compiler)], &query[..]].concat()).unwrap_or_default();
        let is_supported = |arch: &&String| answer.split_whitespace().any(|word| word == *arch);
        let supported: Vec<_> = arch.iter().filter(is_supported).cloned().collect();
        if supported.is_empty() { arch } else { supported }
    }

    fn list_devices(&self) -> Result<Vec<Listed>> {
        let spec = &self.definition.spec.devices;
        let Some(list) = self.command(&spec.list)? else { return Ok(Vec::new()) };
        let output = self.ask(list).map_err(|cause| anyhow!("no device found ({cause})"))?;
        let mut listed = listing::parse(spec, &output)?;
        // Without UUIDs, leases are only more cautious.
        if let Ok(Some(uuid_list)) = self.command(&spec.uuid_list)
            && let Ok(output) = self.ask(uuid_list)
        {
            listing::add_uuids(spec, &output, &mut listed)?;
        }
        Ok(listed)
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
        let invocation = self.invocation(argv);
        match nextest_run() {
            Some(run) => tools::ask_once(&invocation, self.prober.cache, Some(&run)),
            None => tools::ask(&invocation),
        }
    }
}

fn architectures_of(pool: &[Device], listed: &[Listed]) -> Vec<String> {
    let mut all = IndexSet::new();
    for device in pool {
        match &device.arch {
            Some(arch) => _ = all.insert(arch.clone()),
            // It could be on any of those listed.
            None => all.extend(listed.iter().filter_map(|entry| entry.arch.clone())),
        }
    }
    all.into_iter().collect()
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// nextest starts one process a test; this is the same in all of them.
pub fn nextest_run() -> Option<String> {
    variable("NEXTEST_RUN_ID")
}
