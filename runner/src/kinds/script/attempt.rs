//! One attempt at a script, and the folder that it leaves.

use super::probe_cache::ProbeCache;
use super::runtest::{Ran, Runtest};
use super::site;
use super::steps::Script;
use crate::devices::lease::{DeviceRequest, Lease, Pool};
use crate::diagnostics::source::Source;
use crate::files::{self, Cannot, text_of};
use crate::fingerprint::{Fingerprint, Part};
use crate::kinds::scratch::Scratch;
use crate::machine::{self, full_disk};
use crate::plan::testsuite::{ScriptTest, Testsuite};
use crate::process::cancel::Stopped;
use crate::process::{Exit, Finished, Invocation, shell_words};
use crate::results::layout::{AttemptFolder, RUNTEST_LOG, SCRIPT_LOG};
use crate::results::sum::Sum;
use crate::results::{
    Attempt, Failure, FailureKind, Status, StepResult, TestId, TestInfo, TestKind, Verdict, host_name, now,
};
use crate::scenario::model::Gpu;
use crate::schedule::test::{BuiltTest, Test};
use crate::text::excerpt;
use anyhow::{Result, bail};
use std::fs::{self, File};
use std::io::BufReader;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// What all scripts on one target share.
pub struct Runner<'a> {
    testsuite: &'a Testsuite,
    /// Absent in a run that only builds.
    runtest: Option<&'a Runtest>,
    pool: &'a Pool,
    /// The parts that all tests of the run share.
    shared: Fingerprint,
    probes: ProbeCache,
    /// On a target with no devices to lease, GPU scripts take turns, as they do under DejaGnu's lock.
    unleased_gpu: Mutex<()>,
}

impl<'a> Runner<'a> {
    pub fn new(testsuite: &'a Testsuite, runtest: Option<&'a Runtest>, pool: &'a Pool, shared: Fingerprint) -> Self {
        Self { testsuite, runtest, pool, shared, probes: ProbeCache::default(), unleased_gpu: Mutex::default() }
    }

    /// The test as the scheduler takes it.
    pub fn bind(&'a self, script: &ScriptTest, on_target: &TestId) -> BoundScript<'a> {
        let info = TestInfo {
            id: TestId { name: script.name.clone(), kind: TestKind::Script, ..on_target.clone() },
            scenario: script.name.clone(),
            description: String::new(),
            tags: script.tags.clone(),
            file: text_of(&files::shown_path(&self.testsuite.path_of(&script.name))),
            why_not_scenario: script.why_not_scenario.clone(),
        };
        BoundScript { runner: self, info }
    }
}

pub struct BoundScript<'a> {
    runner: &'a Runner<'a>,
    info: TestInfo,
}

/// A script builds its programs as it runs, so this is only the script as it was read.
struct ReadScript<'a> {
    runner: &'a Runner<'a>,
    info: &'a TestInfo,
    text: String,
    gpu: Gpu,
    fingerprint: Fingerprint,
}

impl Test for BoundScript<'_> {
    fn info(&self) -> &TestInfo {
        &self.info
    }

    fn build(&self) -> Box<dyn BuiltTest + '_> {
        let (Runner { testsuite, runtest, shared, .. }, name) = (self.runner, &self.info.id.name);
        let text = testsuite.text_of(name);
        let is_device_code = runtest.is_some_and(Runtest::builds_all_for_device);
        let gpu = if is_device_code || testsuite.needs_device(name) { Gpu::Exclusive } else { Gpu::None };
        let mut fingerprint = shared.clone();
        fingerprint.add(Part::Scenario, &text);
        fingerprint.add(Part::Scenario, &testsuite.hash_of_sourced_scripts(&text));
        fingerprint.add(Part::Program, &testsuite.support_hash());
        if let Some(runtest) = runtest {
            fingerprint.include(runtest.fingerprint());
        }
        Box::new(ReadScript { runner: self.runner, info: &self.info, text, gpu, fingerprint })
    }
}

impl BuiltTest for ReadScript<'_> {
    fn device_request(&self) -> Option<DeviceRequest<'_>> {
        self.runner.pool.request(&self.info.id.name, self.gpu, &[])
    }

    fn fingerprint(&self) -> Fingerprint {
        self.fingerprint.clone()
    }

    fn is_skipped(&self) -> bool {
        self.runner.runtest.is_none()
    }

    fn has_failed_build(&self) -> bool {
        false
    }

    fn attempt(&self, lease: &Lease, folder: &AttemptFolder) -> Result<Attempt> {
        let Some(runtest) = self.runner.runtest else {
            let reason = "a script builds its programs only as it runs";
            let span = Source::new(&self.info.file, "").span(0..0);
            let step = StepResult::new(reason.to_string(), &span, Verdict::because(Status::Untested, reason));
            return Ok(Attempt::unstarted(step));
        };
        let target = runtest.target();
        let shares_gpu = self.gpu != Gpu::None && lease.devices.is_empty() && target.test_wrapper.is_empty();
        let _turn = shares_gpu.then(|| self.runner.unleased_gpu.lock().unwrap_or_else(PoisonError::into_inner));

        let (started, clock) = (now(), Instant::now());
        let devices: Vec<String> = lease.devices.iter().map(|device| device.id.clone()).collect();
        files::create_folder(&folder.path)?;
        // This comes first: it is what marks the folder as wavetest's if the run is killed.
        self.write_runtest_log(folder, "")?;
        let scratch = Scratch::create(&folder.path, &runtest.srcdir, &runtest.builder.cache.root)?;
        self.runner.probes.copy_into(&scratch.path, &devices)?;
        let steps = self.run(runtest, lease, &scratch, folder);
        let has_passed = steps.as_ref().is_ok_and(|steps| !steps.iter().any(|step| step.status.fails_test()));
        if has_passed {
            self.runner.probes.learn_from(&scratch.path, &devices);
        }
        // After a failure, the script's programs may be the evidence.
        if has_passed || steps.is_err() {
            scratch.discard();
        } else {
            scratch.keep()?;
        }

        let facts = target.facts_for(&lease.devices, &[]);
        let compiler = facts.compilers.get(if self.gpu == Gpu::None { "c" } else { "hip" });
        let attempt = Attempt {
            folder: Some(folder.relative.clone()),
            started,
            seconds: clock.elapsed().as_millis() as f64 / 1000.0,
            host: host_name(),
            devices,
            arch: facts.arch.join(","),
            compiler: compiler.map(|compiler| compiler.version.clone()).unwrap_or_default(),
            debugger: facts.debugger,
            steps: steps?,
            ..Attempt::default()
        };
        target.tools.check_unchanged()?;
        machine::check(target, &attempt, &folder.path)?;
        Ok(attempt)
    }
}

impl ReadScript<'_> {
    fn write_runtest_log(&self, folder: &AttemptFolder, text: &str) -> Result<()> {
        let path = folder.path.join(RUNTEST_LOG);
        fs::write(&path, format!("wavetest ran {}\n{text}", self.info.id.label())).cannot("write", &path)
    }

    fn run(
        &self,
        runtest: &Runtest,
        lease: &Lease,
        scratch: &Scratch,
        folder: &AttemptFolder,
    ) -> Result<Vec<StepResult>> {
        let script = Script { name: &self.info.id.name, file: &self.info.file, text: &self.text };
        let command = runtest.prepare(script.name, &scratch.path, &lease.devices)?;
        let locks = lease.locks().into_iter().chain(scratch.hold()).collect();
        let Ran { finished, failures, hangs } = runtest.run(Invocation { locks, ..command.clone() })?;
        self.write_runtest_log(folder, &format!("$ {}\n{}", shell_words(&command.argv), finished.output))?;

        let log = folder.path.join(SCRIPT_LOG);
        move_file(&scratch.path.join(SCRIPT_LOG), &log)?;
        let sum_file = scratch.path.join("gdb.sum");
        // A result's name may hold a path, as that of a Tcl error does. These two are new in each run.
        let sum = String::from_utf8_lossy(&fs::read(&sum_file).unwrap_or_default())
            .replace(&text_of(&scratch.path), "/scratch")
            .replace(&text_of(&runtest.srcdir), &text_of(&self.runner.testsuite.root));
        let sum = Sum::parse(&sum);
        // Only the results folder's own may be found by a search for that name.
        files::remove(&sum_file)?;
        // It may hold the value of a variable.
        files::remove(&scratch.path.join(site::OVERRIDES))?;
        let mut steps = script.steps(&sum);
        if let Ok(file) = File::open(&log) {
            script.add_log(&mut steps, BufReader::new(file)).cannot("judge", &log)?;
        }
        let has_failed = steps.iter().any(|step| step.status.fails_test());
        let bad_ending = bad_ending(&finished, &sum, has_failed, runtest.limit);
        let is_suspect =
            bad_ending.is_some() || steps.iter().any(|step| step.failure.is_some() || step.status.is_skip());
        full_disk::check(&[&scratch.path], &log, is_suspect)?;
        if !sum.has_script && finished.exit.is_ok() {
            bail!("runtest ended before it began {}.exp:\n{}", script.name, excerpt(finished.output.trim()));
        }
        steps.extend(bad_ending.into_iter().chain(failures).map(|failure| script.own_step("runtest", failure)));
        hangs.add_to(&mut steps);
        Ok(steps)
    }
}

/// What is wrong with how runtest ended, that no result of the script's accounts for.
fn bad_ending(finished: &Finished, sum: &Sum, has_failed: bool, limit: Duration) -> Option<Failure> {
    let failure = match (&finished.exit, &sum.incomplete) {
        (Err(Stopped::TimedOut), _) => {
            FailureKind::OutOfTime.failure(format!("it ran for more than {} s (--max-test-time)", limit.as_secs_f64()))
        }
        (Err(Stopped::Cancelled), _) => FailureKind::Interrupted.failure("the run was interrupted"),
        (Err(Stopped::TooMuchOutput), _) => FailureKind::Limit.failure(format!("runtest {}", finished.failure()?)),
        (Ok(exit), Some(why)) => {
            FailureKind::Script.failure(format!("runtest {exit}, and its gdb.sum is not whole: {why}"))
        }
        (Ok(Exit::Code(0)), None) => return None,
        // These are its codes for a failed check and for a Tcl error.
        (Ok(Exit::Code(1 | 2)), None) if has_failed => return None,
        (Ok(exit), None) => FailureKind::Script.failure(format!("runtest {exit}")),
    };
    Some(failure.actual(&finished.output))
}

/// Also to another file system. `from` need not exist.
fn move_file(from: &Path, to: &Path) -> Result<()> {
    if from.exists() && fs::rename(from, to).is_err() {
        fs::copy(from, to).cannot("write", to)?;
        files::remove(from)?;
    }
    Ok(())
}
