//! libtest-mimic's trials. Each only waits for the result that the scheduler gives its test.

use super::flags::Flags;
use crate::diagnostics::render_all;
use crate::nextest;
use crate::plan::Plan;
use crate::report::failure;
use crate::results::{Ending, Outcome, Results, Run, TestResult};
use crate::run::Prepared;
use anyhow::Result;
use libtest_mimic::{Completion, Failed, Trial};
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};

/// The selected tests as trials, and what answers them.
pub struct Trials {
    pub trials: Vec<Trial>,
    /// As the plan names them.
    pub selected: HashSet<String>,
    pub answers: Answers,
}

pub struct Answers {
    waiting: HashMap<String, Sender<Result<Completion, Failed>>>,
    run: Run,
    out: PathBuf,
    in_color: bool,
}

impl Trials {
    pub fn are_all_ignored(&self) -> bool {
        self.trials.iter().all(Trial::has_ignored_flag)
    }

    /// A broken file is one failing test, so that it hides no other.
    pub fn new(prepared: &Prepared, flags: &Flags) -> Self {
        let out = crate::files::shown_path(&prepared.out);
        let answers = Answers { waiting: HashMap::new(), run: prepared.describe(), out, in_color: flags.is_in_color() };
        let mut trials = Self { trials: Vec::new(), selected: HashSet::new(), answers };
        for plan in &prepared.plans.each {
            trials.add_broken_files(plan, flags);
            let known = prepared.known.of(&plan.on_target);
            let scenarios = plan.tests.iter().map(|test| (&test.name, &test.id, test.skip_reason().is_some()));
            for (name, id, is_skipped) in scenarios.chain(plan.scripts.iter().map(|it| (&it.name, &it.name, false))) {
                // nextest shows every test that it starts as passed or failed, so it must not start these.
                let is_ignored = is_skipped || nextest::is_the_runner() && known.lists_whole_test(name, id);
                if prepared.is_asked_for(&plan.label(name)) && (is_ignored || !flags.libtest.ignored) {
                    trials.add_test(plan.label(name), is_ignored);
                }
            }
        }
        trials
    }

    fn add_broken_files(&mut self, plan: &Plan, flags: &Flags) {
        for file in &plan.broken {
            let label = plan.label(&file.id);
            // Its matrix is unknown, so any combination could be meant.
            let combination = flags.filters().into_iter().find(|name| name.starts_with(&format!("{}[", file.id)));
            let name = combination.unwrap_or(label.clone());
            if flags.selects(&name, &file.id) {
                let errors = self.answers.styled(render_all(&file.errors));
                self.trials.push(Trial::test(name, move || Err(errors.into())));
                self.selected.insert(label);
            }
        }
    }

    fn add_test(&mut self, label: String, is_ignored: bool) {
        let (sender, answer) = mpsc::channel();
        let wait = move || answer.recv().unwrap_or_else(|_| Err("it did not run".into()));
        self.trials.push(Trial::ignorable_test(&label, wait).with_ignored_flag(is_ignored));
        self.answers.waiting.insert(label.clone(), sender);
        self.selected.insert(label);
    }
}

impl Answers {
    pub fn give(&mut self, test: &TestResult) {
        let Some(trial) = self.waiting.remove(&test.id.label()) else { return };
        let _ = trial.send(match test.outcome {
            _ if test.fails_run() => Err(self.styled(failure::describe(test, &self.run, &self.out)).into()),
            Outcome::Passed | Outcome::Flaky => Ok(Completion::Completed),
            _ => Ok(Completion::ignored_with(failure::headline(test))),
        });
    }

    /// Answers the trials whose earlier results were kept, and those whose tests never finished.
    pub fn give_the_rest(mut self, results: &Result<Results>) {
        results.iter().flat_map(|results| &results.tests).for_each(|test| self.give(test));
        for trial in self.waiting.into_values() {
            let _ = trial.send(match results {
                Ok(results) if results.ending == Ending::FailFast => {
                    Ok(Completion::ignored_with(results.why_unfinished()))
                }
                Ok(results) => Err(format!("it did not run: {}", results.why_unfinished()).into()),
                Err(error) => Err(format!("it did not run: {error}").into()),
            });
        }
    }

    fn styled(&self, text: String) -> String {
        if self.in_color { text } else { anstream::adapter::strip_str(&text).to_string() }
    }
}
