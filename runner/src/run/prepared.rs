//! From options to a run that has its target and its tests, and has written nothing yet.

use super::backend::Chosen;
use super::given::{self, GivenOptions};
use super::options::Options;
use super::previous::Previous;
use super::shared_inputs;
use crate::execute::bless::Blessings;
use crate::plan::select::Selection;
use crate::plan::suite::Suite;
use crate::plan::{self, Plan};
use crate::report::store::Claim;
use crate::results::{self, Run, TargetRun, host_name, now};
use crate::schedule::known::KnownFailures;
use anyhow::{Result, bail};
use std::collections::HashSet;
use std::path::PathBuf;

/// How the run was started.
#[derive(Clone, PartialEq)]
pub enum Door {
    CommandLine,
    CargoTest,
    /// As one of nextest's processes, which together make one run.
    Nextest {
        run_id: String,
        is_retry: bool,
    },
}

pub struct Prepared {
    given: GivenOptions,
    pub(super) door: Door,
    pub suite: Suite,
    pub out: PathBuf,
    /// Every test of the run, also those whose earlier results may be kept.
    pub plan: Plan,
    pub(super) chosen: Chosen,
    pub known: KnownFailures,
    pub(super) blessings: Blessings,
    /// Held from when earlier results were read.
    pub(super) claim: Option<Claim>,
    pub(super) previous: Option<Previous>,
}

impl Prepared {
    pub fn new(asked: &GivenOptions, door: Door) -> Result<Self> {
        let out = asked.options.out()?;
        let Options { resume, rerun_failed, bless, .. } = asked.options;
        // With nothing to go on from, a resumed run starts afresh, and so does the rerun of a named test.
        let needs_results = rerun_failed && !asked.options.selection.exact;
        let goes_on = needs_results || (resume || rerun_failed) && results::file::exist_in(&out);
        let claim = goes_on.then(|| Claim::new(&out, None)).transpose()?;
        let earlier = goes_on.then(|| results::file::read_folder(&out)).transpose()?;
        let mut given = earlier.as_ref().map_or_else(|| Ok(asked.clone()), |it| asked.over(&it.run.options))?;

        let options = &given.options;
        if let Some(conflict) = options.conflict() {
            bail!("{conflict}");
        }
        let suite = options.places.open_suite()?;
        given::check_variables(&suite.config_text)?;
        let chosen = Chosen::new(options, &suite, &out)?;
        let plan = plan::make(&suite, &options.selection, &chosen.for_plan(), bless)?;
        let read_known = |path: &PathBuf| KnownFailures::read(path, &suite.config, &chosen.facts);
        let known = options.known_failures.as_ref().map(read_known).transpose()?.unwrap_or_default();
        if options.replay.is_none() {
            given.words.set("target", [chosen.facts.name.clone()]);
        }
        let mut prepared = Self {
            given,
            door,
            suite,
            out,
            plan,
            chosen,
            known,
            blessings: Blessings::default(),
            claim,
            previous: None,
        };
        if let Some(results) = earlier {
            let previous = Previous { results, reruns_failures: rerun_failed, asked: None };
            prepared.go_on_from(previous, &asked.options.selection)?;
        }
        Ok(prepared)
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
        (self.plan.unmatched_filters, self.plan.unmatched_tags) = Default::default();
        if !asked.is_everything() {
            let plan = self.plan_for(&Selection { define: selection.define.clone(), shard: None, ..asked.clone() })?;
            previous.asked = Some(plan.names().map(str::to_string).collect());
            self.plan.unmatched_filters.clone_from(&plan.unmatched_filters);
            self.plan.unmatched_tags.clone_from(&plan.unmatched_tags);
            further.push(plan);
        }
        if selection.shard.is_none() {
            further.into_iter().for_each(|plan| self.plan.include(plan));
        }
        previous.check(&self.describe(), &self.plan)?;
        self.previous = Some(previous);
        Ok(())
    }

    fn plan_for(&self, selection: &Selection) -> Result<Plan> {
        plan::make(&self.suite, selection, &self.chosen.for_plan(), self.options().bless)
    }

    pub fn options(&self) -> &Options {
        &self.given.options
    }

    pub fn target_name(&self) -> &str {
        &self.chosen.facts.name
    }

    /// Lets only these tests run. A run that goes on from earlier results still has the others.
    pub fn restrict_to(&mut self, names: HashSet<String>) {
        match &mut self.previous {
            Some(previous) => match &mut previous.asked {
                Some(asked) => asked.retain(|name| names.contains(name)),
                None if self.plan.names().all(|name| names.contains(name)) => {}
                None => previous.asked = Some(names),
            },
            None => {
                self.plan.tests.retain(|test| names.contains(&test.name));
                self.plan.broken.retain(|file| names.contains(&file.id));
            }
        }
    }

    pub fn describe(&self) -> Run {
        let (options, chosen, plan) = (self.options(), &self.chosen, &self.plan);
        let tests = plan.tests.iter().map(|test| (test.name.clone(), test.id.clone()));
        Run {
            wavetest: env!("CARGO_PKG_VERSION").to_string(),
            shared_id: match &self.door {
                Door::Nextest { run_id, .. } => Some(run_id.clone()),
                Door::CommandLine | Door::CargoTest => None,
            },
            started: self.previous.as_ref().map_or_else(now, |previous| previous.results.run.started),
            host: host_name(),
            mode: chosen.mode(),
            defines: options.selection.defines().map(|define| (define.name.clone(), define.text.clone())).collect(),
            shard: options.selection.shard,
            suite_digest: plan.digest.clone(),
            fingerprint: shared_inputs::fingerprint(options, &self.suite, chosen.target()),
            options: self.options_to_keep(),
            rerun: self.rerun_words(),
            targets: vec![TargetRun {
                facts: chosen.facts.clone(),
                reason: chosen.reason.clone(),
                devices: chosen.devices().iter().map(|device| device.id.clone()).collect(),
                planned: tests.chain(plan.broken.iter().map(|file| (file.id.clone(), file.id.clone()))).collect(),
            }],
        }
    }

    fn options_to_keep(&self) -> results::OptionWords {
        match self.door {
            // Each process is told of one test, which is not the choice of the whole run.
            Door::Nextest { .. } => self.given.to_keep().without(&[results::FILTERS, "exact"]),
            Door::CommandLine | Door::CargoTest => self.given.to_keep(),
        }
    }

    /// The command that reruns a test, up to the test's name.
    fn rerun_words(&self) -> Vec<String> {
        let options = self.given.for_rerun();
        let words = |words: &[&str]| words.iter().map(|word| word.to_string()).collect::<Vec<_>>();
        match self.door {
            Door::CommandLine => [words(&["wavetest", "run"]), options.arguments(), words(&["--exact"])].concat(),
            _ => [words(&["env"]), options.variables(), words(&["cargo", "test", "--", "--exact"])].concat(),
        }
    }
}
