//! Does a device work?

use crate::build::Builder;
use crate::files::{Cannot, text_of};
use crate::nextest;
use crate::process::cancel::{self, Stopped};
use crate::process::{Child, Finished, Invocation};
use crate::target::devices::Device;
use crate::target::spec::fill;
use crate::target::tools;
use crate::text::one_line;
use anyhow::{Result, anyhow, bail};
use std::os::fd::RawFd;
use std::sync::Arc;
use std::time::Duration;

/// The most that a command gets, and the least that the debugger gets, which reads the runtime's symbols.
const COMMAND_SECONDS: f64 = 30.0;
const DEBUGGER_SECONDS: f64 = 60.0;
/// How much of the debugger's output goes into a cause.
const LAST_LINES: usize = 5;

/// In `health.cpp`: the device function to stop in, and what the program prints at its end.
const FUNCTION: &str = "wavetest_on_device";
const SUCCESS: &str = "the kernel works";

/// Runs the target's `health-check`, or else a small kernel.
pub struct HealthCheck {
    pub builder: Arc<Builder>,
    /// The run's factor; the target has its own.
    pub timeout_factor: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Health {
    Working,
    Broken { cause: String },
}

#[derive(Debug)]
pub(super) enum Probe {
    /// It must exit with code 0.
    Command(Vec<String>),
    /// The debugger must stop in this program's kernel, and then run it to its end.
    DebuggedKernel(String),
}

impl HealthCheck {
    /// A GPU target may have no device to lease, because a wrapper brings one. The kernel shows whether it does.
    pub(super) fn needs_no_device(&self) -> bool {
        let target = &self.builder.target;
        target.facts.has("gpu") && target.spec().health_check.is_empty()
    }

    /// Builds the kernel if need be. `None` if there is nothing to probe.
    pub(super) fn probe(&self) -> Result<Option<Probe>> {
        let target = &self.builder.target;
        if !target.spec().health_check.is_empty() {
            return Ok(Some(Probe::Command(fill(&target.spec().health_check, &target.vars)?)));
        }
        let has_gpu = target.facts.has("gpu");
        let is_wrapped = !target.wrapper.is_empty() || !target.test_wrapper.is_empty();
        if !has_gpu && target.spec().devices.list.is_empty() && !is_wrapped {
            // Its devices are only names, from --devices.
            return Ok(None);
        }
        let kernel = self.builder.health_probe();
        match kernel.failure {
            None if has_gpu => Ok(Some(Probe::DebuggedKernel(text_of(&kernel.path)))),
            None => Ok(Some(Probe::Command(self.wrapped(vec![text_of(&kernel.path)])))),
            // Without a GPU, the compiler may well be one for C alone.
            Some(_) if !has_gpu => Ok(None),
            Some(cause) => bail!(
                "cannot build the kernel that probes the devices: {cause}\n{}\n  help: a target's `health-check` replaces it",
                kernel.log.trim_end()
            ),
        }
    }

    fn wrapped(&self, command: Vec<String>) -> Vec<String> {
        [self.builder.target.wrapper.clone(), command].concat()
    }

    /// An error means that the probe itself could not run.
    pub(super) fn run(&self, probe: &Probe, device: Option<&Device>, locks: Vec<RawFd>) -> Result<Health> {
        let (target, programs) = (&self.builder.target, &self.builder.programs);
        let invocation = Invocation {
            argv: Vec::new(),
            env: target.pinned_environment(device.map_or(&[], std::slice::from_ref)),
            folder: programs.parent().unwrap_or(programs).to_path_buf(),
            locks,
        };
        let cause = match probe {
            Probe::Command(command) => self.try_command(Invocation { argv: command.clone(), ..invocation }),
            Probe::DebuggedKernel(program) => self.try_debugging(program, invocation),
        };
        let name = device.map_or("the device".to_string(), |device| format!("device {}", device.id));
        match cause {
            Ok(None) => Ok(Health::Working),
            Ok(Some(cause)) => Ok(Health::Broken { cause: one_line(&cause) }),
            // The run is being stopped, and will blame nothing.
            Err(cause) if cancel::signal().is_some() => Ok(Health::Broken { cause: cause.to_string() }),
            Err(cause) => bail!("cannot probe {name}: {cause}"),
        }
    }

    /// Gives why it failed, if it did.
    fn try_command(&self, invocation: Invocation) -> Result<Option<String>> {
        let finished = self.finish(&invocation, self.builder.target.spec().timeout.min(COMMAND_SECONDS))?;
        let last_line = finished.output.trim().lines().last().map(|line| format!(": {line}")).unwrap_or_default();
        Ok(finished.failure().map(|failure| format!("its health probe {failure}{last_line}")))
    }

    /// Gives why it failed, if it did. How the debugger exits is left for the tests to judge.
    fn try_debugging(&self, program: &str, mut invocation: Invocation) -> Result<Option<String>> {
        let target = &self.builder.target;
        // A wrapper sees the cache, but may have a temporary folder of its own.
        let cache = &self.builder.cache.root;
        let home = tempfile::tempdir_in(cache).cannot("create a folder in", cache)?;
        let home_path = text_of(home.path());
        for (name, value) in [("TERM", "dumb"), ("SHELL", "/bin/sh"), ("HOME", &home_path), ("TMPDIR", &home_path)] {
            invocation.env.entry(name.to_string()).or_insert(value.to_string());
        }
        invocation.folder = home.path().to_path_buf();
        let under_debugger = Invocation { argv: self.wrapped(self.debugger_command(program)), ..invocation.clone() };
        let finished = self.finish(&under_debugger, target.spec().timeout.max(DEBUGGER_SECONDS))?;

        let has_stopped = finished.output.lines().any(|line| line.starts_with("#0 ") && line.contains(FUNCTION));
        if has_stopped && finished.output.contains(SUCCESS) {
            return Ok(None);
        }
        let said = self.last_lines(&finished.output);
        if finished.exit == Err(Stopped::TimedOut) {
            return Ok(Some(format!("its health probe timed out under the debugger: {said}")));
        }
        // By itself, the program ends with HIP's own error.
        let alone = self.try_command(Invocation { argv: self.wrapped(vec![program.to_string()]), ..invocation })?;
        let problem = if has_stopped { "could not go on from a stop in one" } else { "did not stop in one" };
        Ok(alone.or_else(|| Some(format!("it runs kernels, but the debugger {problem}: {said}"))))
    }

    fn debugger_command(&self, program: &str) -> Vec<String> {
        let target = &self.builder.target;
        let mut argv = [&text_of(&target.debugger), "-nw", "-nx", "-q", "-batch"].map(String::from).to_vec();
        argv.extend(target.debugger_args.iter().cloned());
        let settings = ["set non-stop off", "set breakpoint pending on", "set print thread-events off"];
        for command in settings.into_iter().chain([&format!("break {FUNCTION}"), "run", "frame", "delete", "continue"])
        {
            argv.extend(["-ex", command].map(String::from));
        }
        argv.push(program.to_string());
        argv
    }

    fn last_lines(&self, output: &str) -> String {
        let wording = &self.builder.target.spec().wording;
        let lines: Vec<_> = output.lines().filter(|line| !line.trim().is_empty() && !wording.is_notice(line)).collect();
        let (earlier, last) = lines.split_at(lines.len().saturating_sub(LAST_LINES));
        // A driver that refuses debugging is only a warning, at the program's start.
        let warnings = earlier.iter().filter(|line| line.contains("warning: ")).take(LAST_LINES);
        let shown: Vec<&str> = warnings.chain(last).copied().collect();
        if shown.is_empty() { "it printed nothing".to_string() } else { shown.join(" | ") }
    }

    fn finish(&self, invocation: &Invocation, seconds: f64) -> Result<Finished> {
        let target = &self.builder.target;
        let factor = (target.spec().timeout_factor * self.timeout_factor).clamp(1.0, 1e3);
        let limit = Duration::from_secs_f64(seconds.min(1e6) * factor);
        if let Some(wrapper) = target.test_wrapper_in(&self.builder.cache.root, self.timeout_factor) {
            return wrapper.run(invocation, limit);
        }
        let mut child =
            Child::spawn(invocation).map_err(|cause| anyhow!("cannot start {}: {cause}", invocation.shown()))?;
        Ok(child.finish_gently(limit))
    }

    /// `run`, unless another process of the same nextest run has seen the device work.
    pub(super) fn run_once_a_run(&self, probe: &Probe, device: Option<&Device>, locks: Vec<RawFd>) -> Result<Health> {
        let Some(run) = nextest::run_id() else { return self.run(probe, device, locks) };
        let (cache, target) = (&self.builder.cache.root, &self.builder.target.facts.name);
        let key = format!("{probe:?} passed on {target} {:?} in {run}", device.map(Device::identity));
        if tools::recall(cache, &key).is_some() {
            return Ok(Health::Working);
        }
        let health = self.run(probe, device, locks)?;
        if health == Health::Working {
            tools::remember(cache, &key, "");
        }
        Ok(health)
    }
}
