//! `wavetest doctor`.

use crate::build::Builder;
use crate::build::cache::Cache;
use crate::devices::health::{Health, HealthCheck};
use crate::devices::lease::{LockFolders, Pool};
use crate::exit_code;
use crate::files::{Cannot, text_of};
use crate::plan::suite::Suite;
use crate::process::{Invocation, cancel, shell_words};
use crate::report::console::say;
use crate::run::options::{DEFAULT_LOCK_DIR, Places, for_each_target, target_names};
use crate::scenario::model::Gpu;
use crate::target::config::Definition;
use crate::target::probe::{Lack, Overrides, Prober};
use crate::target::{Target, tools};
use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const EXAMPLES: &str = "\
Examples:
  wavetest doctor
  wavetest doctor --target rocm --debugger build/gdb/gdb     Exits 2 unless that is usable";

/// Show what each target found, what it lacks, and how to get it
///
/// A GPU target is usable once a kernel has been built, run and stopped in on one of its devices.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    places: Places,
    #[command(flatten, next_help_heading = "Target")]
    overrides: Overrides,
    /// The devices' lock files, so that no running test is disturbed
    #[arg(long, value_name = "DIR", env = "WAVETEST_LOCK_DIR", default_value = DEFAULT_LOCK_DIR)]
    lock_dir: PathBuf,
    /// Also honour DejaGnu's gpu-parallel.lock in this folder, its GDB_LOCK_DIR
    #[arg(long, value_name = "DIR", env = "WAVETEST_DEJAGNU_LOCK_DIR")]
    dejagnu_lock_dir: Option<PathBuf>,
}

pub fn main(Arguments { places, overrides, lock_dir, dejagnu_lock_dir }: Arguments) -> Result<u8> {
    // It must work before there is a suite, and afresh, so it remembers nothing.
    let empty = tempfile::tempdir().cannot("create a folder in", Path::new("the temporary folder"))?;
    let suite = match places.suite.is_some() || Suite::root_above(Path::new("."))?.is_some() {
        true => places.open_suite()?,
        false => Suite::at(empty.path())?,
    };
    let prober = Prober { overrides: &overrides, suite: &suite.root, cache: empty.path(), build_only: false };
    let named =
        target_names(&overrides)?.into_iter().map(|name| suite.config.target(name)).collect::<Result<Vec<_>>>()?;
    let doctor = Doctor {
        prober,
        suite: &suite,
        run_cache: places.cache(&suite)?,
        locks: LockFolders { devices: lock_dir, dejagnu: dejagnu_lock_dir },
    };
    let mut usable = Vec::new();
    for definition in if named.is_empty() { suite.config.targets.values().collect() } else { named.clone() } {
        let parts = doctor.parts(definition).unwrap_or_else(|lack| vec![("settings", Err(lack))]);
        let is_usable = parts.iter().all(|(_, found)| found.is_ok());
        usable.extend(is_usable.then(|| definition.name()));
        show(definition, is_usable, parts);
    }
    for overrides in for_each_target(&overrides)? {
        let Target { facts, reason, .. } = Prober { overrides: &overrides, ..doctor.prober }.choose(&suite.config)?;
        if !usable.contains(&facts.name.as_str()) {
            bail!("`wavetest run` would use {}, which is not usable: its probe failed", facts.name);
        }
        say(format!("`wavetest run` would use {} ({reason})", facts.name));
    }
    Ok(exit_code::SUCCESS)
}

fn show(definition: &Definition, is_usable: bool, parts: Vec<Part>) {
    let (verdict, color) = match is_usable {
        true => ("usable", AnsiColor::Green.on_default()),
        false => ("not usable", AnsiColor::Red.on_default()),
    };
    let (bold, description) = (Style::new().bold(), &definition.spec.description);
    say(format!("{bold}{}{bold:#}: {color}{verdict}{color:#} ({description})", definition.name()));
    for (part, found) in parts {
        match found {
            Ok(text) => say(format!("  {part:9} {text}")),
            Err(Lack { problem, hint }) if hint.is_empty() => say(format!("  {part:9} {color}{problem}{color:#}")),
            Err(Lack { problem, hint }) => {
                say(format!("  {part:9} {color}{problem}{color:#}\n  {:9} help: {hint}", ""))
            }
        }
    }
    say("");
}

type Part = (&'static str, Result<String, Lack>);

struct Doctor<'a> {
    prober: Prober<'a>,
    suite: &'a Suite,
    /// The cache that a run would use.
    run_cache: PathBuf,
    locks: LockFolders,
}

impl Doctor<'_> {
    /// Each part is looked for by itself first, so that all that is missing is shown at once.
    fn parts(&self, definition: &Arc<Definition>) -> Result<Vec<Part>, Lack> {
        let probe = self.prober.start(definition)?;
        let debugger =
            probe.debugger().and_then(|path| Ok(format!("{}: {}", path.display(), probe.debugger_version(&path)?.0)));
        let mut parts = vec![("compiler", probe.compiler().map(|path| text_of(&path))), ("debugger", debugger)];
        if let Some(server) = probe.debugger().ok().and_then(|debugger| probe.server(&debugger).transpose()) {
            parts.push(("server", server.map(|path| text_of(&path))));
        }
        for wrapper in [probe.test_wrapper(), probe.wrapper()] {
            if !wrapper.as_ref().is_ok_and(Vec::is_empty) {
                parts.push(("wrapper", wrapper.map(|words| shell_words(&words))));
            }
        }
        match probe.hardware() {
            Err(lack) => parts.push(("devices", Err(lack))),
            Ok(hardware) => {
                let ids: Vec<_> = hardware.devices.iter().map(|device| device.id.as_str()).collect();
                parts.push(("devices", Ok(if ids.is_empty() { "none needed".to_string() } else { ids.join(", ") })));
                parts.push(("arch", Ok(hardware.arch.join(", "))));
            }
        }
        if parts.iter().all(|(_, found)| found.is_ok()) {
            // A wrapper may not see the temporary folder, so then the probe is built where a run builds it.
            let is_wrapped = parts.iter().any(|(part, _)| *part == "wrapper");
            let cache = if is_wrapped { &self.run_cache } else { self.prober.cache };
            let target = Arc::new(Prober { cache, ..self.prober }.probe(definition, String::new())?);
            parts.push(("features", Ok(target.facts.features.join(", "))));
            parts.extend(target.notes.iter().map(|note| ("note", Ok(note.clone()))));
            let probed = self.probe_devices(&target, cache).and_then(|probed| match probed.is_empty() {
                true => try_wrappers(&target, cache),
                false => Ok(probed),
            });
            parts.extend(probed.unwrap_or_else(|error| vec![("probe", Err(error.into()))]));
        }
        Ok(parts)
    }

    /// Probes each device as a run does. One that works is enough, since a run leaves the others out.
    fn probe_devices(&self, target: &Arc<Target>, cache: &Path) -> Result<Vec<Part>> {
        let success = match (target.spec().health_check.is_empty(), target.facts.has("gpu")) {
            (false, _) => "the target's `health-check` passed",
            (true, true) => "built a kernel, ran it and stopped in it",
            (true, false) => return Ok(Vec::new()),
        };
        let builder = Builder::new(target.clone(), self.suite.programs(), Cache::open(cache)?);
        let has_devices = !target.devices.is_empty();
        let pool = Pool::new(HealthCheck { builder: Arc::new(builder), timeout_factor: 1.0 }, self.locks.clone());
        let Some(request) = pool.request("doctor", Gpu::All, &[]) else { return Ok(Vec::new()) };
        pool.prepare_probe()?;
        let waiting = |what: &str| say(format!("waiting for {what}"));
        let lease = pool.acquire(&request, &|| cancel::signal().is_some(), &waiting)?.context("interrupted")?;
        if !has_devices {
            // The pool has probed the target as a whole.
            return Ok(vec![("probe", Ok(success.to_string()))]);
        }
        let (mut lines, mut any_works) = (Vec::new(), false);
        for device in &lease.devices {
            let health = pool.probe(device, &lease)?;
            any_works |= health == Health::Working;
            lines.push(match health {
                Health::Working => format!("device {}: {success}", device.id),
                Health::Broken { cause } => format!("device {} is left out: {cause}", device.id),
            });
        }
        let part = |line| if any_works { Ok(line) } else { Err(Lack { problem: line, hint: String::new() }) };
        Ok(lines.into_iter().map(|line| ("probe", part(line))).collect())
    }
}

/// Where there is no probe, the debugger shows that the wrappers work.
fn try_wrappers(target: &Target, cache: &Path) -> Result<Vec<Part>> {
    if target.wrapper.is_empty() && target.test_wrapper.is_empty() {
        return Ok(Vec::new());
    }
    let argv = [&target.wrapper[..], &[text_of(&target.debugger), "--version".to_string()]].concat();
    let invocation = Invocation { argv, env: target.env.clone(), folder: Cache::open(cache)?.root, locks: Vec::new() };
    let (finished, kind) = match target.test_wrapper_in(cache, 1.0) {
        Some(wrapper) => (wrapper.run(&invocation, tools::TIME_LIMIT)?, "test wrapper"),
        None => (crate::process::run(&invocation, tools::TIME_LIMIT)?, "wrapper"),
    };
    if let Some(failure) = finished.failure() {
        bail!("inside the {kind}, the debugger {failure}\n{}", finished.output.trim_end());
    }
    Ok(vec![("probe", Ok(format!("the debugger works inside the {kind}")))])
}
