//! From options to a run that has its targets and its tests, and has written nothing yet.

use super::backend::Chosen;
use super::given::{self, GivenOptions};
use super::options::Options;
use super::previous::Previous;
use super::{baseline, runtest_flags, shared_inputs};
use crate::execute::bless::Blessings;
use crate::execute::hand_over::HandOver;
use crate::fingerprint::{Fingerprint, Part};
use crate::plan::select::Selection;
use crate::plan::suite::Suite;
use crate::plan::{self, Plan, Plans, filters};
use crate::process::cancel;
use crate::report::store::Claim;
use crate::results::{self, Baseline, BaselineInfo, Labels, Mode, Run, TargetRun, TestKind, host_name, now};
use crate::schedule::KnownByTarget;
use crate::schedule::known::KnownFailures;
use anyhow::{Result, bail};
use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Even the shortest `--max-run-time` leaves this long to find the tools and the tests, which reports need.
const TIME_TO_PREPARE: Duration = Duration::from_secs(15);

/// How the run was started.
#[derive(Clone, PartialEq)]
pub enum Door {
    CommandLine,
    CargoTest,
    /// As one half of `verify`: the imported scenarios, or their scripts.
    Verify(TestKind),
    /// As one of nextest's processes, which together make one run.
    Nextest {
        run_id: String,
        is_retry: bool,
    },
}

pub struct Prepared {
    pub(super) given: GivenOptions,
    pub(super) door: Door,
    pub suite: Suite,
    pub out: PathBuf,
    /// Every test of the run, also those whose earlier results may be kept.
    pub plans: Plans,
    /// The targets, in the order of the plans. There is at least one.
    pub(super) chosen: Vec<Chosen>,
    pub known: KnownByTarget,
    pub(super) baseline: Option<Baseline>,
    pub(super) baseline_info: Option<BaselineInfo>,
    labels: Labels,
    /// What the user should know before the tests start.
    pub(super) notices: Vec<String>,
    /// `--max-run-time` counts from here.
    pub(super) began: Instant,
    pub(super) blessings: Blessings,
    /// For `--debug`. The door sets it, since only the command has a line editor.
    pub hand_over: Option<HandOver>,
    /// Held from when earlier results were read.
    pub(super) claim: Option<Claim>,
    pub(super) previous: Option<Previous>,
}

impl Prepared {
    pub fn new(asked: &GivenOptions, door: Door) -> Result<Self> {
        let began = Instant::now();
        let asked = &runtest_flags::take_tools(asked)?;
        let out = asked.options.out()?;
        let Options { resume, rerun_failed, bless, .. } = asked.options;
        // With nothing to go on from, a resumed run starts afresh, and so does the rerun of a named test.
        let needs_results = rerun_failed && !asked.options.selection.exact;
        let goes_on = needs_results || (resume || rerun_failed) && results::file::exist_in(&out);
        let claim = goes_on.then(|| Claim::new(&out, None)).transpose()?;
        let earlier = goes_on.then(|| results::file::read_folder(&out)).transpose()?;
        let mut given = earlier.as_ref().map_or_else(|| Ok(asked.clone()), |it| asked.over(&it.run.options))?;

        if let Some(conflict) = given.options.conflict() {
            bail!("{conflict}");
        }
        if given.options.debug {
            if door != Door::CommandLine {
                bail!("WAVETEST_DEBUG does not work under a test harness; use `wavetest run --debug`");
            }
            // Nothing may end or repeat a test that a person is looking at.
            (given.options.max_test_time, given.options.max_run_time, given.options.retries) = (None, None, 0);
            // There is one terminal, so the rounds of `--repeat` take turns until one fails.
            (given.options.jobs, given.options.fail_fast) = (Some(1), true);
        }
        if let Some(seconds) = given.options.max_run_time {
            cancel::stop_at(began + Duration::from_secs_f64(seconds).max(TIME_TO_PREPARE))?;
        }
        let labels = given.options.labels()?;
        let mut suite = given.options.places.open_suite()?;
        if given.options.replay.is_some() {
            // Scripts have no transcripts.
            suite.testsuite = None;
        }
        if let (Door::Verify(kind), Some(testsuite)) = (&door, &mut suite.testsuite) {
            testsuite.imported_as = Some(*kind);
        }
        given::check_variables(&suite.config_text)?;
        given.options.runtest_flags.take_if(|flags| flags.is_empty());
        if given.options.runtest_flags.is_some() && suite.testsuite.is_none() {
            bail!("--runtest-flags is for .exp scripts, and this run has none; give --dejagnu");
        }
        let options = &given.options;
        let chosen = Chosen::all(options, &suite, &out)?;
        let plans = plan::make(&suite, &options.selection, &for_plan(&chosen), bless)?;
        let mut known = KnownByTarget::default();
        if let Some(path) = &options.known_failures {
            for Chosen { facts, .. } in &chosen {
                known.insert(&facts.name, KnownFailures::read(path, &suite.config, facts)?);
            }
        }
        if options.replay.is_none() {
            let names: Vec<&str> = chosen.iter().map(|target| target.facts.name.as_str()).collect();
            given.words.set("target", [names.join(",")]);
        }
        // A path among the filters would mean nothing to a run that goes on from another folder.
        for name in [results::FILTERS, "skip"] {
            for text in given.words.0.get_mut(name).into_iter().flatten() {
                *text = filters::without_path(text, &suite);
            }
        }
        let mut prepared = Self {
            given,
            door,
            suite,
            out,
            plans,
            chosen,
            known,
            baseline: None,
            baseline_info: None,
            labels,
            notices: Vec::new(),
            began,
            blessings: Blessings::default(),
            hand_over: None,
            claim,
            previous: None,
        };
        prepared.read_baseline(earlier.as_ref().map_or_else(now, |results| results.run.started))?;
        if let Some(results) = earlier {
            if !asked.words.has("label") {
                prepared.drop_labels_of_another_debugger(&results.run);
            }
            let previous = Previous { results, reruns_failures: rerun_failed, asked: None };
            prepared.go_on_from(previous, &asked.options.selection)?;
        }
        Ok(prepared)
    }

    /// After a rebuild, an earlier `commit=` label would name a debugger that no result comes from.
    fn drop_labels_of_another_debugger(&mut self, earlier: &Run) {
        if self.labels.is_empty() || earlier.fingerprint.differences(&self.fingerprint(), &[Part::Debugger]).is_empty()
        {
            return;
        }
        self.labels.clear();
        self.given.words = self.given.words.without(&["label"]);
        self.notices
            .push("warning: the debugger is not known to be the same, so the earlier labels are dropped".to_string());
    }

    /// The parts that all tests share.
    fn fingerprint(&self) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        for chosen in &self.chosen {
            fingerprint.include(&shared_inputs::fingerprint(self.options(), &self.suite, chosen.target()));
        }
        fingerprint
    }

    /// The run's tests are those that the earlier options choose today, those that failed, and
    /// those that are `asked` for now. A shard has only what it is dealt.
    fn go_on_from(&mut self, mut previous: Previous, asked: &Selection) -> Result<()> {
        let selection = self.options().selection.clone();
        let mut further = Vec::new();
        let failed = previous.failed_names();
        if !failed.is_empty() {
            further.push(self.plan_for(&selection.only(failed))?);
        }
        self.plans.unmatched = Default::default();
        if !asked.is_everything() {
            let asked_now = Selection { define: selection.define.clone(), shard: None, ..asked.clone() };
            let mut plans = self.plan_for(&asked_now)?;
            previous.asked = Some(plans.labels().collect());
            self.plans.unmatched = std::mem::take(&mut plans.unmatched);
            // A filter narrows the run. Only one that means none of its tests adds to them.
            let new_filters = self.plans.filters_that_miss(asked, &self.suite);
            if !new_filters.is_empty() {
                further.push(self.plan_for(&Selection { filters: new_filters, ..asked_now })?);
            }
        }
        if selection.shard.is_none() {
            further.into_iter().for_each(|plans| self.plans.include(plans));
        }
        if let Some(asked) =
            previous.asked.as_ref().filter(|_| selection.shard.is_none() && self.plans.unmatched_name().is_none())
            && !self.plans.labels().any(|label| asked.contains(&label))
        {
            bail!(
                "the filters leave none of the earlier run's tests; start afresh, without --resume or --rerun-failed"
            );
        }
        previous.check(&self.describe(), &self.plans)?;
        self.previous = Some(previous);
        Ok(())
    }

    pub(super) fn plan_for(&self, selection: &Selection) -> Result<Plans> {
        plan::make(&self.suite, selection, &for_plan(&self.chosen), self.options().bless)
    }

    pub fn options(&self) -> &Options {
        &self.given.options
    }

    pub(super) fn mode(&self) -> Mode {
        self.chosen[0].mode()
    }

    /// Whether the filters take this test of the plan. A run that goes on from earlier results plans others too.
    pub fn is_asked_for(&self, label: &str) -> bool {
        self.previous.as_ref().and_then(|previous| previous.asked.as_ref()).is_none_or(|asked| asked.contains(label))
    }

    /// Lets only these tests run. A run that goes on from earlier results still has the others.
    pub fn restrict_to(&mut self, names: HashSet<String>) {
        match &mut self.previous {
            Some(previous) => match &mut previous.asked {
                Some(asked) => asked.retain(|name| names.contains(name)),
                None if self.plans.labels().all(|label| names.contains(&label)) => {}
                None => previous.asked = Some(names),
            },
            None => self.plans.retain(|label| names.contains(label)),
        }
    }

    pub fn describe(&self) -> Run {
        let options = self.options();
        let target_run = |(chosen, plan): (&Chosen, &Plan)| TargetRun {
            facts: chosen.facts.clone(),
            reason: chosen.reason.clone(),
            devices: chosen.devices().iter().map(|device| device.id.clone()).collect(),
            planned: plan.entries().map(|(name, id)| (name.to_string(), id.to_string())).collect(),
        };
        let digests: Option<Vec<&str>> = self.plans.each.iter().map(|plan| plan.digest.as_deref()).collect();
        Run {
            wavetest: env!("CARGO_PKG_VERSION").to_string(),
            shared_id: match &self.door {
                Door::Nextest { run_id, .. } => Some(run_id.clone()),
                Door::CommandLine | Door::CargoTest | Door::Verify(_) => None,
            },
            started: self.previous.as_ref().map_or_else(now, |previous| previous.results.run.started),
            host: host_name(),
            mode: self.mode(),
            defines: options.selection.defines().map(|define| (define.name.clone(), define.text.clone())).collect(),
            shard: options.selection.shard,
            suite_digest: digests.map(|digests| digests.join(",")),
            fingerprint: self.fingerprint(),
            labels: self.labels.clone(),
            baseline: self.baseline_info.clone(),
            options: self.options_to_keep(),
            rerun: self.rerun_words(),
            targets: self.chosen.iter().zip(&self.plans.each).map(target_run).collect(),
        }
    }

    fn options_to_keep(&self) -> results::OptionWords {
        match self.door {
            // Each process is told of one test, which is not the choice of the whole run.
            Door::Nextest { .. } => self.given.to_keep().without(&[results::FILTERS, "exact"]),
            Door::CommandLine | Door::CargoTest | Door::Verify(_) => self.given.to_keep(),
        }
    }

    /// The command that reruns a test, up to the test's name.
    fn rerun_words(&self) -> Vec<String> {
        let mut options = self.given.for_rerun();
        if self.options().baseline.as_ref().is_some_and(|given| baseline::is_among_nights(given, &self.out)) {
            // A night's results are a record, which the morning's reruns must not change.
            options = options.without(&["out", "baseline", "rerun-failed"]);
        }
        let words = |words: &[&str]| words.iter().map(|word| word.to_string()).collect::<Vec<_>>();
        match self.door {
            Door::CommandLine => [words(&["wavetest", "run"]), options.arguments(), words(&["--exact"])].concat(),
            Door::Verify(_) => {
                let options = options.without(&["out", "rerun-failed"]);
                [words(&["wavetest", "verify"]), options.arguments(), words(&["--exact"])].concat()
            }
            _ => [words(&["env"]), options.variables(), words(&["cargo", "test", "--", "--exact"])].concat(),
        }
    }
}

fn for_plan(chosen: &[Chosen]) -> Vec<plan::On<'_>> {
    chosen.iter().map(Chosen::for_plan).collect()
}
