//! What runs each kind of test on one target.

use super::prepared::Prepared;
use super::{runtest_flags, shared_inputs};
use crate::devices::health::HealthCheck;
use crate::devices::lease::{LockFolders, Pool};
use crate::execute::Context;
use crate::kinds::scenario::inputs::Inputs;
use crate::kinds::scenario::probes::Probes;
use crate::kinds::scenario::{self, Backend};
use crate::kinds::script::{self, Runtest};
use crate::plan::Plan;
use crate::report::{conversation, own_files};
use crate::results::Event;
use crate::schedule::test::Test;
use anyhow::Result;
use std::path::Path;

/// What one target's tests share, whatever their kind.
pub struct Machinery {
    /// The target's position in the run.
    index: usize,
    pub backend: Backend,
    pub pool: Pool,
    /// Only if scripts are to run.
    runtest: Option<Runtest>,
}

pub struct Runners<'a> {
    scenarios: scenario::Runner<'a>,
    scripts: Option<script::Runner<'a>>,
}

impl Machinery {
    pub fn for_each_target(run: &Prepared, cache: &Path) -> Result<Vec<Self>> {
        (0..run.chosen.len()).map(|index| Self::new(run, index, cache)).collect()
    }

    fn new(run: &Prepared, index: usize, cache: &Path) -> Result<Self> {
        let options = run.options();
        let backend = run.chosen[index].backend(options, &run.suite, cache)?;
        let Backend::Live { builder, .. } = &backend else {
            return Ok(Self { index, backend, pool: Pool::empty(), runtest: None });
        };
        let health = HealthCheck { builder: builder.clone(), timeout_factor: options.timeout_factor };
        let locks = LockFolders { devices: options.lock_dir.clone(), dejagnu: options.dejagnu_lock_dir.clone() };
        let runtest = match &run.suite.testsuite {
            Some(testsuite) if !run.plans.each[index].scripts.is_empty() => {
                let settings = script::Settings {
                    flags: runtest_flags::words(options)?,
                    timeout_factor: options.timeout_factor,
                    max_seconds: options.max_test_time,
                };
                Some(Runtest::new(builder.clone(), &testsuite.root, settings)?)
            }
            _ => None,
        };
        Ok(Self { index, pool: Pool::new(health, locks), backend, runtest })
    }

    pub fn runners<'a>(&'a self, run: &'a Prepared) -> Runners<'a> {
        let (options, chosen) = (run.options(), &run.chosen[self.index]);
        let shared = shared_inputs::fingerprint(options, &run.suite, chosen.target());
        let context = Context {
            suite: &run.suite,
            target: &chosen.definition,
            timeout_factor: options.timeout_factor,
            blessings: options.bless.then_some(&run.blessings),
            has_known_steps: run.known.on(&chosen.facts.name).names_steps(),
        };
        let runtest = self.runtest.as_ref();
        let scripts = run.suite.testsuite.as_ref();
        let scripts = scripts.map(|testsuite| script::Runner::new(testsuite, runtest, &self.pool, shared.clone()));
        let inputs = Inputs::new(&run.suite, shared);
        let probes = Probes::new(&run.plans.each[self.index].on_target, &run.out, own_files::make_room);
        let show_record = options.verbose.then(|| match run.asked_labels().len() {
            1 => conversation::show,
            _ => conversation::show_with_name,
        });
        let (backend, pool, hand_over) = (&self.backend, &self.pool, run.hand_over);
        let scenarios = scenario::Runner { context, backend, pool, inputs, probes, show_record, hand_over };
        Runners { scenarios, scripts }
    }
}

impl<'a> Runners<'a> {
    /// What has happened to devices under its probes, which the scheduler does not run.
    pub fn take_events(&self) -> Vec<Event> {
        self.scenarios.probes.take_events()
    }

    /// The plan's tests as the scheduler takes them.
    pub fn bind(&'a self, plan: &'a Plan) -> Vec<Box<dyn Test + 'a>> {
        let mut tests: Vec<Box<dyn Test + 'a>> = Vec::new();
        for test in &plan.tests {
            tests.push(Box::new(self.scenarios.bind(test, &plan.on_target)));
        }
        if let Some(runner) = &self.scripts {
            for script in &plan.scripts {
                tests.push(Box::new(runner.bind(script, &plan.on_target)));
            }
        }
        tests
    }
}
