//! Probes: small scenarios that ask what a target can do. Each runs when a test first needs its answer,
//! once for each architecture.

use super::attempt::Runner;
use crate::build::Builder;
use crate::debugger::replay::Recording;
use crate::debugger::transcript::{self, ProbeAnswer, ProbeAnswers, ProgramFiles};
use crate::devices::lease::Lease;
use crate::execute::{probes, suite_forbid};
use crate::files::{self, Cannot};
use crate::nextest;
use crate::plan::test::{ScenarioTest, expand};
use crate::plan::walk::ProcScope;
use crate::process::cancel;
use crate::results::layout::AttemptFolder;
use crate::results::{Attempt, Event, FailureKind, Status, StepResult, TestId};
use crate::scenario::model::Scenario;
use crate::schedule::placement::Placement;
use crate::schedule::test::Test;
use crate::target::tools;
use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// The answers on each architecture. A target with only one has them under the empty name.
pub type AnswersByArch = BTreeMap<String, ProbeAnswers>;

#[derive(Clone, Serialize, Deserialize)]
struct Probed {
    answer: ProbeAnswer,
    /// The suite's files that the answer came from.
    files: ProgramFiles,
}

impl From<ProbeAnswer> for Probed {
    fn from(answer: ProbeAnswer) -> Self {
        Self { answer, files: ProgramFiles::new() }
    }
}

/// An error is the machine's trouble.
type Outcome = Result<Probed, String>;

/// One target's probes.
pub struct Probes<'a> {
    on_target: &'a TestId,
    out: &'a Path,
    /// Clears a folder of an earlier run's logs.
    make_room: fn(&Path) -> Result<()>,
    /// By the probe's name as a test.
    outcomes: Mutex<HashMap<String, Arc<OnceLock<Outcome>>>>,
    /// What happened to the devices meanwhile.
    events: Mutex<Vec<Event>>,
}

impl<'a> Probes<'a> {
    pub fn new(on_target: &'a TestId, out: &'a Path, make_room: fn(&Path) -> Result<()>) -> Self {
        Self { on_target, out, make_room, outcomes: Mutex::default(), events: Mutex::default() }
    }

    pub fn take_events(&self) -> Vec<Event> {
        std::mem::take(&mut self.events.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// What a test sees on these architectures: a probe holds if it does on all of them.
pub fn answers_on(all: &AnswersByArch, archs: &[String]) -> ProbeAnswers {
    let mut combined = ProbeAnswers::new();
    for (name, answer) in all.iter().filter(|(arch, _)| arch.is_empty() || archs.contains(arch)).flat_map(|(_, it)| it)
    {
        let so_far = combined.entry(name.clone()).or_insert(ProbeAnswer::Yes);
        if *so_far == ProbeAnswer::Yes || matches!(answer, ProbeAnswer::Error(_)) {
            *so_far = answer.clone();
        }
    }
    combined
}

impl Runner<'_> {
    /// The answers of the probes that `test` asks about, on each architecture that it may run on,
    /// and the files that they came from. A probe that only other targets have is left out.
    pub(super) fn probe_answers(
        &self,
        builder: &Builder,
        test: &ScenarioTest,
    ) -> Result<(AnswersByArch, ProgramFiles)> {
        let views = builder.target.facts.views(self.context.target);
        let (mut all, mut files) = (AnswersByArch::new(), ProgramFiles::new());
        for (arch, _) in views.iter().filter(|(arch, _)| !test.unfit.contains(arch)) {
            let answers = all.entry(arch.clone()).or_default();
            for name in &test.reads.probes {
                let Some(probe) = self.context.target.probes.get(name) else { continue };
                let probed = self.probe(builder, name, &probe.scenario, arch)?;
                answers.insert(name.clone(), probed.answer);
                files.extend(probed.files);
            }
        }
        Ok((all, files))
    }

    /// A hash of the probes that `test` asks about, with the steps of their procs. A replay does not
    /// run them, so their recorded answers hold only while this is the same.
    pub(super) fn probes_version(&self, test: &ScenarioTest) -> String {
        let mut text = String::new();
        for probe in test.reads.probes.iter().filter_map(|name| self.context.target.probes.get(name)) {
            text += &probe.text;
            let procs = ProcScope::new(&probe.scenario, &self.context.suite.config.procs);
            procs.for_each(&probe.scenario.steps, |_| true, |step| text += step.span.lines().0);
        }
        if text.is_empty() { text } else { blake3::hash(text.as_bytes()).to_hex()[..24].to_string() }
    }

    /// Evaluates the test's `requires` with the answers. An error there is left for its attempt to report.
    pub(super) fn decide_skip_again(&self, builder: &Builder, test: &mut ScenarioTest, all: &AnswersByArch) {
        let mut views = builder.target.facts.views(self.context.target);
        for (arch, vars) in &mut views {
            probes::add_to(vars, all.get(arch).unwrap_or(&ProbeAnswers::new()));
        }
        let mut decided = test.clone();
        if decided.decide_skip(self.context.suite, &views).is_ok() {
            *test = decided;
        }
    }

    fn probe(&self, builder: &Builder, name: &str, scenario: &Arc<Scenario>, arch: &str) -> Result<Probed> {
        let target = self.context.target;
        let id = if arch.is_empty() { format!("probes.{name}") } else { format!("probes.{name}.{arch}") };
        let run = || {
            let suite = self.context.suite;
            let tests =
                expand(suite, &target.extensions, &id, scenario, &[]).map_err(|error| anyhow!(error.message))?;
            let mut test = tests.into_iter().next().context("a probe is one test")?;
            let mut views = builder.target.facts.views(target);
            views.retain(|(own, _)| own == arch);
            if let Err(error) = test.decide_skip(suite, &views) {
                return Ok(ProbeAnswer::Error(error.message).into());
            }
            test.unfit
                .extend(builder.target.facts.arch.iter().filter(|other| !arch.is_empty() && *other != arch).cloned());
            self.run_probe(&test)
        };
        let cell =
            self.probes.outcomes.lock().unwrap_or_else(PoisonError::into_inner).entry(id.clone()).or_default().clone();
        let key = format!("{} {id}", target.name());
        let outcome =
            cell.get_or_init(|| once_a_run(&builder.cache.root, &key, run).map_err(|error| error.to_string()));
        outcome.clone().map_err(anyhow::Error::msg)
    }

    fn run_probe(&self, test: &ScenarioTest) -> Result<Probed> {
        let Probes { on_target, out, make_room, events, .. } = &self.probes;
        let bound = self.bind(test, on_target);
        let built = bound.build();
        let folder = AttemptFolder::new(out, &bound.info().id.label(), 0, 0);
        let Some(request) = built.device_request() else {
            make_room(&folder.path)?;
            return Ok(probed(&built.attempt(&Lease::none(), &folder)?, &folder));
        };
        if request.fits_no_device() {
            return Ok(ProbeAnswer::No.into());
        }
        let emit = |event| events.lock().unwrap_or_else(PoisonError::into_inner).push(event);
        let placement = Placement { request, emit: &emit };
        let mut has_moved = false;
        loop {
            let lease = placement.lease(&|| cancel::signal().is_some())?.context("a probe was interrupted")?;
            if !placement.accepts(&lease, has_moved)? {
                continue;
            }
            make_room(&folder.path)?;
            let attempt = built.attempt(&lease, &folder)?;
            // A dead device must not turn into "no", and so into skipped tests.
            match placement.broken_device(&attempt, &lease)? {
                None => return Ok(probed(&attempt, &folder)),
                Some(device) if has_moved => return Ok(ProbeAnswer::Error(format!("it broke device {device}")).into()),
                Some(_) => has_moved = true,
            }
        }
    }
}

fn probed(attempt: &Attempt, folder: &AttemptFolder) -> Probed {
    // A probe that was skipped has no transcript.
    let files = Recording::read_files(&folder.path.join(transcript::FILE)).unwrap_or_default();
    Probed { answer: answer_of(attempt, folder), files }
}

/// A timeout is no answer either: on a slow machine it would turn tests into skips. Nor is forbidden output.
fn answer_of(attempt: &Attempt, folder: &AttemptFolder) -> ProbeAnswer {
    let is_no_answer = |step: &&StepResult| {
        let timed_out = step.failure.as_ref().is_some_and(|failure| failure.kind == FailureKind::Timeout);
        step.status == Status::Unresolved || step.is_todo || timed_out || step.name.starts_with(suite_forbid::NAME)
    };
    match attempt.steps.iter().find(is_no_answer) {
        Some(step) => {
            let cause = step.failure.as_ref().map_or("it is a `todo`", |failure| &failure.message);
            ProbeAnswer::Error(format!("{}: {cause} (see {})", step.name, folder.relative))
        }
        None if attempt.steps.iter().all(|step| step.status == Status::Pass) => ProbeAnswer::Yes,
        None => ProbeAnswer::No,
    }
}

/// Under nextest each test is a process. The first runs the probe, and the others wait for its answer.
fn once_a_run(cache: &Path, key: &str, run: impl FnOnce() -> Result<Probed>) -> Result<Probed> {
    let Some(run_id) = nextest::run_id() else { return run() };
    let folder = cache.join("probes");
    files::create_folder(&folder)?;
    let path = folder.join(format!("{}.lock", &blake3::hash(key.as_bytes()).to_hex()[..32]));
    let lock = files::open_lock(&path)?;
    lock.lock().cannot("lock", &path)?;
    let answer = tools::remembered(cache, &format!("{run_id} {key}"), || Ok(serde_json::to_string(&run()?)?))?;
    Ok(serde_json::from_str(&answer)?)
}
