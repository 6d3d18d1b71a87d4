//! One attempt at one test, and the folder that it leaves.

pub mod live;
mod recorded;
pub mod recordings;
pub mod repro;

use crate::build::request::Request;
use crate::build::{Builder, Built};
use crate::debugger::replay::Recording;
use crate::debugger::transcript::{self, Record, Transcript};
use crate::devices::lease::Lease;
use crate::execute::{self, Context, World, products};
use crate::files::{self, Cannot, text_of};
use crate::plan::suite::Suite;
use crate::plan::test::ScenarioTest;
use crate::results::layout::{BUILD_LOG, SUPPORT, test_folder};
use crate::results::{Attempt, Failure, FailureKind, Status, StepResult, Verdict, host_name, now};
use anyhow::Result;
use live::{Live, build_failure};
use recordings::Recordings;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

pub enum Backend {
    Live { builder: Builder, read_size: usize },
    BuildOnly(Builder),
    Replay(Arc<Recordings>),
}

/// What was built for a test before it started.
#[derive(Default)]
pub struct Builds {
    made: Vec<(Request, Built)>,
    /// Each product's result name and how it went.
    outcomes: Vec<(String, Result<(), Failure>)>,
}

impl Builds {
    /// Then the test ends before it starts a debugger.
    pub fn program_failed(&self) -> bool {
        let failed = |failure: &Failure| failure.kind == FailureKind::Build;
        self.outcomes.iter().any(|(name, outcome)| name == products::PROGRAM && outcome.as_ref().is_err_and(failed))
    }

    pub fn any_failed(&self) -> bool {
        self.made.iter().any(|(_, built)| built.failure.is_some())
    }
}

/// Where an attempt keeps its files.
pub struct Place {
    relative: String,
    path: PathBuf,
}

impl Place {
    /// The first attempt has the test's folder, and later ones have folders inside it.
    pub fn new(out: &Path, test: &str, round: usize, attempt: usize) -> Self {
        let mut relative = test_folder(test);
        for (kind, index) in [("round", round), ("attempt", attempt)] {
            if index > 0 {
                relative += &format!("/{kind}-{}", index + 1);
            }
        }
        Self { path: out.join(&relative), relative }
    }
}

impl Backend {
    pub fn builder(&self) -> Option<&Builder> {
        match self {
            Backend::Live { builder, .. } | Backend::BuildOnly(builder) => Some(builder),
            Backend::Replay(_) => None,
        }
    }

    pub fn build_ahead(&self, suite: &Suite, test: &ScenarioTest) -> Builds {
        let Some(builder) = self.builder().filter(|_| test.skip.is_none()) else { return Builds::default() };
        let mut made = Vec::new();
        let mut make = |request: &Request| {
            let built = builder.build(request);
            let outcome = build_failure(&built).map_or_else(|| Ok(text_of(&built.path)), Err);
            made.push((request.clone(), built));
            outcome
        };
        let target = builder.target.facts.vars(&builder.target.definition);
        let outcomes = products::build_ahead(suite, test, &target, &mut make);
        Builds { made, outcomes }
    }

    pub fn attempt(
        &self,
        context: Context,
        test: &ScenarioTest,
        builds: &Builds,
        lease: &Lease,
        place: &Place,
    ) -> Result<Attempt> {
        let unstarted =
            |status, name, reason| Ok(Attempt::unstarted(own_result(test, name, Verdict::because(status, reason))));
        if let Some(reason) = &test.skip {
            return unstarted(Status::Unsupported, reason, reason);
        }
        let (started, clock) = (now(), Instant::now());
        let attempt = match self {
            Backend::Live { builder, read_size } => {
                let mut live = Live {
                    builder,
                    test: &test.name,
                    scratch: place.path.join("scratch"),
                    devices: &lease.devices,
                    locks: lease.locks(),
                    read_size: *read_size,
                    ready: &builds.made,
                    built: Vec::new(),
                    children: Vec::new(),
                };
                run_live(context, test, &mut live, place)?
            }
            Backend::BuildOnly(_) if builds.outcomes.is_empty() => {
                return unstarted(Status::Untested, products::PROGRAM, "it has nothing to build");
            }
            Backend::BuildOnly(builder) => report_builds(builder, test, builds, place)?,
            Backend::Replay(recordings) => match recordings.of(&test.name).map(Recording::read) {
                Some(Ok(mut recording)) => run_in(&mut recording, context, test, place)?.0,
                Some(Err(damage)) => {
                    let verdict = FailureKind::RecordingEnds.failure(damage.to_string()).into();
                    return Ok(Attempt::unstarted(own_result(test, "replay", verdict)));
                }
                None => return unstarted(Status::Untested, "replay", "there is no recording of it"),
            },
        };
        Ok(Attempt {
            folder: Some(place.relative.clone()),
            started,
            seconds: clock.elapsed().as_millis() as f64 / 1000.0,
            host: host_name(),
            devices: lease.devices.iter().map(|device| device.id.clone()).collect(),
            ..attempt
        })
    }
}

/// A result of the test as a whole.
fn own_result(test: &ScenarioTest, name: &str, verdict: Verdict) -> StepResult {
    let name = if test.label.is_empty() { name.to_string() } else { format!("{}: {name}", test.label) };
    StepResult::new(crate::text::one_line(&name), &test.scenario.span, verdict)
}

/// Also gives the transcript's outline.
fn run_in(
    world: &mut dyn World,
    context: Context,
    test: &ScenarioTest,
    place: &Place,
) -> Result<(Attempt, Vec<Record>)> {
    files::create_folder(&place.path)?;
    let path = place.path.join(transcript::FILE);
    let transcript = Transcript::new(File::create(&path).cannot("write", &path)?);
    let steps = execute::run(context, test, world, &transcript);
    let facts = world.setting().target;
    let attempt = Attempt { arch: facts.arch.join(","), debugger: facts.debugger, steps, ..Attempt::default() };
    Ok((attempt, transcript.finish().cannot("write", &path)?))
}

fn run_live(context: Context, test: &ScenarioTest, live: &mut Live, place: &Place) -> Result<Attempt> {
    files::create_folder(&live.scratch)?;
    let (attempt, outline) = run_in(live, context, test, place)?;
    let up = "../".repeat(place.relative.split('/').count());
    repro::write(&place.path, &format!("{up}{SUPPORT}"), live, &outline)?;
    // After a failure, what the test wrote may be the evidence.
    if !attempt.failed() {
        let _ = files::remove(&live.scratch);
    }
    Ok(Attempt { compiler: write_build_log(live.built.iter(), place)?, ..attempt })
}

/// Gives the compiler of the first build.
fn write_build_log<'b>(built: impl Iterator<Item = &'b Built> + Clone, place: &Place) -> Result<String> {
    let path = place.path.join(BUILD_LOG);
    fs::write(&path, built.clone().map(|built| built.log.as_str()).collect::<String>()).cannot("write", &path)?;
    Ok(built.map(|built| built.compiler.clone()).next().unwrap_or_default())
}

fn report_builds(builder: &Builder, test: &ScenarioTest, builds: &Builds, place: &Place) -> Result<Attempt> {
    let step = |(name, outcome): &(String, Result<(), Failure>)| {
        let verdict = match outcome {
            Ok(()) => Verdict::PASS,
            Err(failure) if failure.kind == FailureKind::Expression && name != products::PROGRAM => {
                Verdict::because(Status::Untested, "it depends on a value that the test captures")
            }
            Err(failure) => failure.clone().into(),
        };
        own_result(test, name, verdict)
    };
    files::create_folder(&place.path)?;
    Ok(Attempt {
        arch: builder.target.facts.arch.join(","),
        compiler: write_build_log(builds.made.iter().map(|(_, built)| built), place)?,
        steps: builds.outcomes.iter().map(step).collect(),
        ..Attempt::default()
    })
}
