//! One attempt at a scenario's test, and the folder that it leaves.

use super::copies::{Copies, build_failure};
use super::inputs::Inputs;
use super::live::Live;
use super::recordings::Recordings;
use super::scratch::Scratch;
use super::{program_files, repro};
use crate::build::request::Request;
use crate::build::{Builder, Built};
use crate::debugger::replay::Recording;
use crate::debugger::transcript::{self, ProgramFiles, Record, Transcript};
use crate::devices::lease::{DeviceRequest, Lease, Pool};
use crate::execute::{self, Context, World, products};
use crate::files::{self, Cannot, text_of};
use crate::fingerprint::{Fingerprint, Part};
use crate::machine::full_disk;
use crate::plan::test::ScenarioTest;
use crate::results::layout::{AttemptFolder, BUILD_LOG, SUPPORT};
use crate::results::{Attempt, Failure, FailureKind, Status, StepResult, TestInfo, Verdict, host_name, now};
use crate::schedule::test::{BuiltTest, Test};
use crate::text::one_line;
use anyhow::{Result, bail};
use std::fs::{self, File};
use std::sync::Arc;
use std::time::Instant;

/// Where a scenario's builds and replies come from.
pub enum Backend {
    Live { builder: Arc<Builder>, read_size: usize },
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
}

impl<'a> Runner<'a> {
    /// The test as the scheduler takes it.
    pub fn bind(&'a self, test: &'a ScenarioTest) -> BoundScenario<'a> {
        BoundScenario { runner: self, test, info: test.info(self.context.target.name()) }
    }
}

pub struct BoundScenario<'a> {
    runner: &'a Runner<'a>,
    test: &'a ScenarioTest,
    info: TestInfo,
}

struct BuiltScenario<'a> {
    runner: &'a Runner<'a>,
    test: &'a ScenarioTest,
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
        let Self { runner, test, .. } = *self;
        let (mut made, mut outcomes) = (Vec::new(), Vec::new());
        if let Some(builder) = runner.backend.builder().filter(|_| test.skip.is_none()) {
            let mut make = |request: &Request| {
                let built = builder.build(request);
                let outcome = build_failure(&built).map_or_else(|| Ok(text_of(&built.path)), Err);
                made.push((request.clone(), built));
                outcome
            };
            let target = builder.target.facts_for(&[], &test.unfit).vars(&builder.target.definition);
            outcomes = products::build_ahead(runner.context.suite, test, &target, &mut make);
        }
        Box::new(BuiltScenario { runner, test, made, outcomes })
    }
}

impl BuiltTest for BuiltScenario<'_> {
    fn device_request(&self) -> Option<DeviceRequest<'_>> {
        if self.is_skipped() || self.program_failed() {
            return None;
        }
        self.runner.pool.request(&self.test.name, self.test.scenario.gpu, &self.test.unfit)
    }

    fn fingerprint(&self) -> Fingerprint {
        let mut fingerprint = self.runner.inputs.of(self.test);
        self.made.iter().for_each(|(_, built)| fingerprint.include(&built.fingerprint));
        if let Backend::Replay(recordings) = self.runner.backend
            && let Some(Ok(recording)) = recordings.of(&self.test.name).map(Recording::read)
        {
            fingerprint.add(Part::Program, &program_files::changed(&recording.files, &self.runner.context.suite.root));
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
        let unstarted = |name, verdict| Ok(Attempt::unstarted(self.own_result(name, verdict)));
        if let Some(reason) = &self.test.skip {
            return unstarted(reason, Verdict::because(Status::Unsupported, reason));
        }
        let (started, clock) = (now(), Instant::now());
        let attempt = match self.runner.backend {
            Backend::Live { builder, read_size } => self.run_live(builder, *read_size, lease, folder)?,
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

    fn run_in(&self, world: &mut dyn World, folder: &AttemptFolder) -> Result<Ran> {
        files::create_folder(&folder.path)?;
        let path = folder.path.join(transcript::FILE);
        let transcript = Transcript::new(File::create(&path).cannot("write", &path)?);
        let steps = execute::run(self.runner.context, self.test, world, &transcript);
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
        let ran = self.run_in(&mut recording, folder)?;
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
            test: &self.test.name,
            scratch: scratch.path.clone(),
            devices: &lease.devices,
            unfit: &self.test.unfit,
            locks: lease.locks().into_iter().chain(scratch.hold()).collect(),
            read_size,
            copies: Copies::new(builder, &self.made),
            programs_link: scratch.programs_link.clone(),
            children: Vec::new(),
        };
        let outcome = self.run_and_describe(&mut live, folder);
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
        let ran = self.run_in(live, folder)?;
        let built = &live.copies.built;
        let compiler = write_build_log(built.iter(), folder)?;
        if let Some(cause) = &live.copies.machine_fault {
            bail!("{cause}");
        }
        live.builder.target.tools.check_unchanged()?;
        let written: Vec<_> = [live.scratch.as_path()].into_iter().chain(live.copies.parent()).collect();
        let has_failure = ran.attempt.steps.iter().any(|step| step.failure.is_some());
        full_disk::check(&written, &folder.path.join(transcript::FILE), has_failure)?;

        ran.record_files(program_files::of(built, &ran.outline, &live.builder.programs, &written), folder)?;
        let up = "../".repeat(folder.relative.split('/').count());
        repro::write(&folder.path, &format!("{up}{SUPPORT}"), live, &ran.outline)?;
        Ok(Attempt { compiler, ..ran.attempt })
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
