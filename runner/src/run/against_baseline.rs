//! Gives a prepared run its baseline, and finds the baseline's tests that the suite has lost.

use super::baseline::{self, Wanted};
use super::prepared::Prepared;
use crate::files::text_of;
use crate::plan::Plans;
use crate::plan::select::{Selection, Selector};
use crate::results::{Baseline, Facts, Planned};
use crate::text::counted;
use anyhow::Result;

impl Prepared {
    /// `started` is when the run began, also if this command only goes on with it.
    pub(super) fn read_baseline(&mut self, started: f64) -> Result<()> {
        let Some(given) = self.options().baseline.clone() else { return Ok(()) };
        self.given.words.set("baseline", [text_of(&baseline::real(&given))]);
        let is_shard = self.options().selection.shard.is_some();
        // All shards must choose the same run, whatever their machines have.
        let wanted_of = |facts: &Facts| match is_shard && self.options().overrides.arch.is_empty() {
            true => Facts { arch: Vec::new(), ..facts.clone() },
            false => facts.clone(),
        };
        let wanted = Wanted {
            targets: self.chosen.iter().map(|target| wanted_of(&target.facts)).collect(),
            is_build_only: self.options().build_only,
            options: self.given.to_keep(),
            started,
        };
        let Some(found) = baseline::find(&given, &self.out, &wanted)? else {
            self.notices.push(format!("{} has no earlier run like this yet, so every failure counts", given.display()));
            return Ok(());
        };
        let stored = baseline::read(&found.path, &wanted)?;
        if let Some(why) = &stored.sum.incomplete {
            self.notices.push(format!("warning: the baseline is incomplete: {why}"));
        }
        let mut info = baseline::describe(&found.path, &stored);
        let mut baseline = Baseline::new(stored.sum);
        // A test that is gone has no tags to tell whether `--tag` would have taken it.
        if self.options().selection.tag.is_empty() || stored.run.as_ref().is_some_and(|run| wanted.chose_like(run)) {
            info.gone = self.gone_from(&baseline)?;
        }
        stored.retried.iter().chain(&found.later).for_each(|test| baseline.forget_failures_that_passed(test));
        (self.baseline, self.baseline_info) = (Some(baseline), Some(info));
        Ok(())
    }

    /// In words: the files with passing checks that this run's filters would take, and the suite no longer has.
    fn gone_from(&self, baseline: &Baseline) -> Result<Vec<String>> {
        let selection = &self.options().selection;
        let selector = Selector::new(selection, &self.suite)?;
        let targets: Vec<&str> = self.chosen.iter().map(|target| target.facts.name.as_str()).collect();
        let missing_from = |plans: &Plans| {
            let mut planned = Vec::new();
            for plan in &plans.each {
                planned.extend(plan.entries().map(|(name, scenario)| Planned::new(&plan.on_target, name, scenario)));
            }
            let mut missing = baseline.missing(&planned, &targets);
            missing.retain(|(file, _)| selector.may_take_file(id_of(file), "", None));
            missing
        };
        let mut gone = missing_from(&self.plans);
        if !gone.is_empty() {
            // The filters or the shard may have left out only some of a file's tests.
            gone =
                missing_from(&self.plan_for(&Selection { define: selection.define.clone(), ..Selection::default() })?);
        }
        Ok(gone.into_iter().map(|(file, checks)| format!("{file} ({})", counted(checks, "check"))).collect())
    }
}

/// The inverse of `exp_name`.
fn id_of(file: &str) -> &str {
    file.trim_end_matches(".exp").trim_start_matches("scenarios/")
}
