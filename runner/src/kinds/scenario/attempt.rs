//! One attempt at a scenario's test, and the folder that it leaves.

use super::copies::{Copies, build_failure};
use super::inputs::Inputs;
use super::live::Live;
use super::probes::{AnswersByArch, Probes, answers_on};
use super::recordings::Recordings;
use super::{program_files, repro};
use crate::build::request::Request;
use crate::build::{Builder, Built};
use crate::debugger::replay::Recording;
use crate::debugger::transcript::{self, ProgramFiles, Record, Transcript};
use crate::devices::lease::{DeviceRequest, Lease, Pool};
use crate::execute::hand_over::HandOver;
use crate::execute::{self, Attendants, Context, World, products};
use crate::files::{self, Cannot, text_of};
use crate::fingerprint::{Fingerprint, Part};
use crate::kinds::scratch::Scratch;
use crate::machine::full_disk;
use crate::plan::test::ScenarioTest;
use crate::process::test_wrapper::WrapperError;
use crate::process::{cancel, time_bound};
use crate::results::layout::{AttemptFolder, BUILD_LOG, SUPPORT};
use crate::results::{Attempt, Failure, FailureKind, Status, StepResult, TestId, TestInfo, Verdict, host_name, now};
use crate::schedule::test::{BuiltTest, Test};
use crate::text::one_line;
use anyhow::{Result, bail};
use std::borrow::Cow;
use std::fs::{self, File};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The name of the result for a test wrapper that fails.
const WRAPPER: &str = "test wrapper";

/// Where a scenario's builds and replies come from.
pub enum Backend {
    Live { builder: Arc<Builder>, read_size: usize, max_test_time: Option<Duration> },
    BuildOnly(Arc<Builder>),
    Replay(Arc<Recordings>),
}

impl Backend {
    pub fn builder(&self) -> Option<&Builder> {
        match self {
            Backend::Live { builder, .. } | Backend::BuildOnly(builder) => Some(builder),
            Backend::Replay(_) => None,
        }
    }
}

/// What all scenarios on one target share.
pub struct Runner<'a> {
    pub context: Context<'a>,
    pub backend: &'a Backend,
    pub pool: &'a Pool,
    pub inputs: Inputs<'a>,
    pub probes: Probes<'a>,
    /// There under `-v`. It gets the test's label with each record.
    pub show_record: Option<fn(&str, &Record)>,
    /// There under `--debug`.
    pub hand_over: Option<HandOver>,
}

impl<'a> Runner<'a> {
    /// The test as the scheduler takes it.
    pub fn bind(&'a self, test: &'a ScenarioTest, on_target: &TestId) -> BoundScenario<'a> {
        BoundScenario { runner: self, test, info: test.info(on_target) }
    }
}

pub struct BoundScenario<'a> {
    runner: &'a Runner<'a>,
    test: &'a ScenarioTest,
    info: TestInfo,
}

struct BuiltScenario<'a> {
    runner: &'a Runner<'a>,
    /// Its probes may have found it unfit for more architectures than the plan did.
    test: Cow<'a, ScenarioTest>,
    label: String,
    probes: AnswersByArch,
    probe_files: ProgramFiles,
    /// Why its probes could not run. That is the machine's trouble.
    probe_error: Option<String>,
    /// What was built before the test started.
    made: Vec<(Request, Built)>,
    /// Each product's result name and how it went.
    outcomes: Vec<(String, Result<(), Failure>)>,
}

impl Test for BoundScenario<'_> {
    fn info(&self) -> &TestInfo {
        &self.info
    }

    fn build(&self) -> Box<dyn BuiltTest + '_> {
        let (runner, mut test) = (self.runner, Cow::Borrowed(self.test));
        let (mut probes, mut probe_files, mut probe_error) = (AnswersByArch::new(), ProgramFiles::new(), None);
        if let Backend::Live { builder, .. } = runner.backend
            && test.skip.is_none()
            && !test.reads.probes.is_empty()
        {
            match runner.probe_answers(builder, &test) {
                Ok(found) => (probes, probe_files) = found,
                Err(error) => probe_error = Some(error.to_string()),
            }
            runner.decide_skip_again(builder, test.to_mut(), &probes);
        }
        let (mut made, mut outcomes) = (Vec::new(), Vec::new());
        if let Some(builder) = runner.backend.builder().filter(|_| test.skip.is_none() && probe_error.is_none()) {
            let mut make = |request: &Request| {
                let built = builder.build(request);
                let outcome = build_failure(&built).map_or_else(|| Ok(text_of(&built.path)), Err);
                made.push((request.clone(), built));
                outcome
            };
            let facts = builder.target.facts_for(&[], &test.unfit);
            let mut target = facts.vars(&builder.target.definition);
            if !probes.is_empty() {
                execute::probes::add_to(&mut target, &answers_on(&probes, &facts.arch));
            }
            outcomes = products::build_ahead(runner.context.suite, &test, &target, &mut make);
        }
        Box::new(BuiltScenario {
            runner,
            test,
            label: self.info.id.label(),
            probes,
            probe_files,
            probe_error,
            made,
            outcomes,
        })
    }
}

impl BuiltTest for BuiltScenario<'_> {
    fn device_request(&self) -> Option<DeviceRequest<'_>> {
        if self.is_skipped() || self.program_failed() || self.probe_error.is_some() {
            return None;
        }
        self.runner.pool.request(&self.test.name, self.test.gpu(), &self.test.unfit)
    }

    fn fingerprint(&self) -> Fingerprint {
        let mut fingerprint = self.runner.inputs.of(&self.test);
        if !self.test.reads.probes.is_empty() {
            fingerprint.add(Part::Machine, &self.probes);
        }
        self.made.iter().for_each(|(_, built)| fingerprint.include(&built.fingerprint));
        if let Backend::Replay(recordings) = self.runner.backend
            && let Some(Ok(files)) = recordings.of(&self.test.name).map(Recording::read_files)
        {
            fingerprint.add(Part::Program, &program_files::changed(&files, &self.runner.context.suite.root));
        }
        // What a build reads is not known before it is made, and some wait for a capture.
        if self.outcomes.iter().any(|(_, outcome)| outcome.is_err()) {
            fingerprint.add_unknown(Part::Program);
        }
        fingerprint
    }

    fn is_skipped(&self) -> bool {
        self.test.skip.is_some()
    }

    fn has_failed_build(&self) -> bool {
        self.made.iter().any(|(_, built)| built.failure.is_some())
    }

    fn attempt(&self, lease: &Lease, folder: &AttemptFolder) -> Result<Attempt> {
        if let Some(cause) = &self.probe_error {
            bail!("{cause}");
        }
        let unstarted = |name, verdict| Ok(Attempt::unstarted(self.own_result(name, verdict)));
        if let Some(reason) = &self.test.skip {
            return unstarted(reason, Verdict::because(Status::Unsupported, reason));
        }
        let (started, clock) = (now(), Instant::now());
        let attempt = match self.runner.backend {
            Backend::Live { builder, read_size, max_test_time } => {
                let _bound = time_bound::set(*max_test_time);
                self.run_live(builder, *read_size, lease, folder)?
            }
            Backend::BuildOnly(_) if self.outcomes.is_empty() => {
                return unstarted(products::PROGRAM, Verdict::because(Status::Untested, "it has nothing to build"));
            }
            Backend::BuildOnly(builder) => self.report_builds(builder, folder)?,
            Backend::Replay(recordings) => match recordings.of(&self.test.name).map(Recording::read) {
                Some(Ok(recording)) => self.replay(recording, folder)?,
                Some(Err(damage)) => {
                    return unstarted("replay", FailureKind::RecordingEnds.failure(damage.to_string()).into());
                }
                None => return unstarted("replay", Verdict::because(Status::Untested, "there is no recording of it")),
            },
        };
        if let Some(builder) = self.runner.backend.builder() {
            crate::machine::check(&builder.target, &attempt, &folder.path)?;
        }
        Ok(Attempt {
            folder: Some(folder.relative.clone()),
            started,
            seconds: clock.elapsed().as_millis() as f64 / 1000.0,
            host: host_name(),
            devices: lease.devices.iter().map(|device| device.id.clone()).collect(),
            ..attempt
        })
    }
}

struct Ran {
    attempt: Attempt,
    /// The transcript without its output.
    outline: Vec<Record>,
    transcript: Transcript,
}

impl Ran {
    /// Ends the transcript with the files that its replies came from.
    fn record_files(&self, files: ProgramFiles, folder: &AttemptFolder) -> Result<()> {
        if !files.is_empty() {
            self.transcript.record(Record::Files(files));
        }
        self.transcript.finish().map(drop).cannot("write", &folder.path.join(transcript::FILE))
    }
}

impl BuiltScenario<'_> {
    /// Then the test ends before it starts a debugger.
    fn program_failed(&self) -> bool {
        let failed = |failure: &Failure| failure.kind == FailureKind::Build;
        self.outcomes.iter().any(|(name, outcome)| name == products::PROGRAM && outcome.as_ref().is_err_and(failed))
    }

    /// A result of the test as a whole.
    fn own_result(&self, name: &str, verdict: Verdict) -> StepResult {
        let label = &self.test.label;
        let name = if label.is_empty() { name.to_string() } else { format!("{label}: {name}") };
        StepResult::new(one_line(&name), &self.test.scenario.span, verdict)
    }

    /// Adds a failure that no reply shows. It is recorded, so that a replay fails too.
    fn add_failure(&self, ran: &mut Ran, name: &str, failure: Failure) {
        let line = ran.transcript.next_line();
        ran.transcript.record(Record::Failed(failure.clone()));
        let result = StepResult { log_lines: (line, line + 1), ..self.own_result(name, failure.into()) };
        ran.transcript.record(Record::Note(result.summary_line(&self.test.id)));
        ran.attempt.steps.push(result);
    }

    fn run_in(&self, world: &mut dyn World, folder: &AttemptFolder) -> Result<Ran> {
        files::create_folder(&folder.path)?;
        let path = folder.path.join(transcript::FILE);
        let transcript = Transcript::new(File::create(&path).cannot("write", &path)?);
        if let Some(show) = self.runner.show_record {
            let label = self.label.clone();
            transcript.listen(move |record| show(&label, record));
        }
        let attendants = Attendants { observer: None, hand_over: self.runner.hand_over };
        let steps = execute::run_with(self.runner.context, &self.test, world, &transcript, attendants);
        let facts = world.setting().target;
        let attempt = Attempt { arch: facts.arch.join(","), debugger: facts.debugger, steps, ..Attempt::default() };
        Ok(Ran { attempt, outline: transcript.finish().cannot("write", &path)?, transcript })
    }

    fn replay(&self, mut recording: Recording, folder: &AttemptFolder) -> Result<Attempt> {
        let changed = program_files::changed(&recording.files, &self.runner.context.suite.root);
        if !changed.is_empty() {
            let message = format!("{} is of another program: {} changed since", recording.file, changed.join(", "));
            return Ok(Attempt::unstarted(
                self.own_result("replay", FailureKind::RecordingEnds.failure(message).into()),
            ));
        }
        if recording.setting.probes_version != self.runner.probes_version(&self.test) {
            let message = format!("{} has the answers of other probes than the test asks about now", recording.file);
            return Ok(Attempt::unstarted(
                self.own_result("replay", FailureKind::RecordingEnds.failure(message).into()),
            ));
        }
        let mut ran = self.run_in(&mut recording, folder)?;
        for failure in recording.failures {
            let name = if failure.kind == FailureKind::OutOfTime { "out of time" } else { WRAPPER };
            self.add_failure(&mut ran, name, failure);
        }
        ran.record_files(recording.files, folder)?;
        Ok(ran.attempt)
    }

    fn run_live(&self, builder: &Builder, read_size: usize, lease: &Lease, folder: &AttemptFolder) -> Result<Attempt> {
        // The build log comes first: it is what marks the folder as wavetest's if the run is killed.
        files::create_folder(&folder.path)?;
        write_build_log([].iter(), folder)?;
        let scratch = Scratch::create(&folder.path, &builder.programs, &builder.cache.root)?;
        let mut live = Live {
            builder,
            forbids_output: self.test.scenario.libraries().any(|library| !library.forbid.is_empty()),
            test: &self.test.name,
            scratch: scratch.path.clone(),
            devices: &lease.devices,
            unfit: &self.test.unfit,
            probes: answers_on(&self.probes, &builder.target.facts_for(&lease.devices, &self.test.unfit).arch),
            probes_version: self.runner.probes_version(&self.test),
            locks: lease.locks().into_iter().chain(scratch.hold()).collect(),
            read_size,
            copies: Copies::new(builder, &self.made),
            programs_link: scratch.programs_link.clone(),
            children: Vec::new(),
            wrapper: None,
        };
        let outcome = self.run_and_describe(&mut live, folder);
        // After an error the wrapper is still there, and it may need the scratch folder to clean up.
        drop(live.wrapper.take());
        // After a failure, what the test wrote may be the evidence.
        if outcome.as_ref().is_ok_and(Attempt::failed) {
            scratch.keep()?;
        } else {
            scratch.discard();
        }
        outcome
    }

    /// Runs the test, and writes its logs and `repro.sh`.
    fn run_and_describe(&self, live: &mut Live, folder: &AttemptFolder) -> Result<Attempt> {
        let ran = match self.start_wrapper(live) {
            Ok(()) => self.run_in_wrapper(live, folder)?,
            Err(error) if cancel::signal().is_some() => {
                let failure = FailureKind::Interrupted.failure(error.message());
                return Ok(Attempt::unstarted(self.own_result(WRAPPER, failure.into())));
            }
            Err(error) => bail!("cannot run {}: {error}", self.test.name),
        };
        let built = &live.copies.built;
        let compiler = write_build_log(built.iter(), folder)?;
        if let Some(cause) = &live.copies.machine_fault {
            bail!("{cause}");
        }
        live.builder.target.tools.check_unchanged()?;
        let written: Vec<_> = [live.scratch.as_path()].into_iter().chain(live.copies.parent()).collect();
        let has_failure = ran.attempt.steps.iter().any(|step| step.failure.is_some());
        full_disk::check(&written, &folder.path.join(transcript::FILE), has_failure)?;

        let mut files = program_files::of(built, &ran.outline, &live.builder.programs, &written);
        files.extend(self.probe_files.clone());
        ran.record_files(files, folder)?;
        let up = "../".repeat(folder.relative.split('/').count());
        repro::write(&folder.path, &format!("{up}{SUPPORT}"), live, &ran.outline)?;
        Ok(Attempt { compiler, ..ran.attempt })
    }

    fn start_wrapper(&self, live: &mut Live) -> Result<(), WrapperError> {
        // Such a test starts no process, and has no device for a wrapper to use.
        if self.program_failed() { Ok(()) } else { live.start_wrapper(self.runner.context.timeout_factor) }
    }

    /// Runs the test's steps, and then ends its wrapper if it has one.
    fn run_in_wrapper(&self, live: &mut Live, folder: &AttemptFolder) -> Result<Ran> {
        let mut ran = self.run_in(live, folder)?;
        let failures = ran.attempt.steps.iter().flat_map(|step| &step.failure);
        // A replay takes no time, so it has to be told.
        for failure in failures.filter(|failure| failure.kind == FailureKind::OutOfTime) {
            ran.transcript.record(Record::Failed(failure.kind.failure(&failure.message)));
        }
        if let Err(error) = live.end_wrapper() {
            let kind = if error.has_survivor { FailureKind::Unkillable } else { FailureKind::Environment };
            self.add_failure(&mut ran, WRAPPER, kind.failure(error.message()).actual(&error.output));
        }
        Ok(ran)
    }

    fn report_builds(&self, builder: &Builder, folder: &AttemptFolder) -> Result<Attempt> {
        if let Some(cause) = self.made.iter().find_map(|(_, built)| built.machine_fault()) {
            bail!(cause);
        }
        let step = |(name, outcome): &(String, Result<(), Failure>)| {
            let verdict = match outcome {
                Ok(()) => Verdict::PASS,
                Err(failure) if failure.kind == FailureKind::Expression && name != products::PROGRAM => {
                    Verdict::because(Status::Untested, "it depends on a value that the test captures")
                }
                Err(failure) => failure.clone().into(),
            };
            self.own_result(name, verdict)
        };
        files::create_folder(&folder.path)?;
        Ok(Attempt {
            arch: builder.target.facts.arch.join(","),
            compiler: write_build_log(self.made.iter().map(|(_, built)| built), folder)?,
            steps: self.outcomes.iter().map(step).collect(),
            ..Attempt::default()
        })
    }
}

/// Gives the compiler of the first build.
fn write_build_log<'b>(built: impl Iterator<Item = &'b Built> + Clone, folder: &AttemptFolder) -> Result<String> {
    let path = folder.path.join(BUILD_LOG);
    fs::write(&path, built.clone().map(|built| built.log.as_str()).collect::<String>()).cannot("write", &path)?;
    Ok(built.map(|built| built.compiler.clone()).next().unwrap_or_default())
}
