//! The scheduler with a kind of test that is no scenario.

use super::known_by_target::KnownByTarget;
use super::test::{BuiltTest, Test};
use super::{Policy, Scheduler};
use crate::devices::lease::{DeviceRequest, Lease};
use crate::diagnostics::source::Source;
use crate::fingerprint::Fingerprint;
use crate::results::layout::AttemptFolder;
use crate::results::{Attempt, Ending, Outcome, Results, Status, StepResult, TestId, TestInfo, Verdict};

/// It panics where its name says.
struct Toy(TestInfo);

impl Test for Toy {
    fn info(&self) -> &TestInfo {
        &self.0
    }

    fn build(&self) -> Box<dyn BuiltTest + '_> {
        assert!(self.0.id.name != "build", "while building");
        Box::new(self)
    }
}

impl BuiltTest for &Toy {
    fn device_request(&self) -> Option<DeviceRequest<'_>> {
        None
    }

    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::default()
    }

    fn is_skipped(&self) -> bool {
        false
    }

    fn has_failed_build(&self) -> bool {
        false
    }

    fn attempt(&self, _: &Lease, _: &AttemptFolder) -> anyhow::Result<Attempt> {
        assert!(self.0.id.name != "attempt", "while attempting");
        Ok(Attempt::unstarted(StepResult::new("x".to_string(), &Source::new("toy", "").span(0..0), Verdict::PASS)))
    }
}

fn toy(target: &str, name: &str) -> Toy {
    Toy(TestInfo {
        id: TestId { name: name.into(), target: target.into(), ..TestId::default() },
        ..TestInfo::default()
    })
}

fn run(toys: &[Toy]) -> Results {
    let policy = Policy { jobs: 2, retries: 0, repeat: 1, fail_fast: false };
    let scheduler =
        Scheduler { policy, known: &KnownByTarget::default(), baseline: None, earlier: &[], out: "unused".as_ref() };
    let tests: Vec<&dyn Test> = toys.iter().map(|toy| toy as &dyn Test).collect();
    let mut results = Results::default();
    let ending = scheduler.run(&tests, &mut |event| {
        results.apply(event);
        Ok(())
    });
    assert_eq!(ending, Ending::Complete);
    results
}

#[test]
fn a_panic_is_one_unresolved_test() {
    let results = run(&["attempt", "build", "sound"].map(|name| toy("host", name)));
    let statuses: Vec<_> = results.tests.iter().map(|test| test.steps()[0].status).collect();
    assert_eq!(statuses, [Status::Unresolved, Status::Unresolved, Status::Pass]);
    for (test, cause) in results.tests.iter().zip(["while attempting", "while building"]) {
        assert!(test.steps()[0].failure.as_ref().unwrap().message.ends_with(cause));
    }
}

#[test]
fn one_name_on_two_targets_is_two_tests() {
    let results = run(&[toy("cuda", "t"), toy("host", "t")]);
    let found: Vec<_> = results.tests.iter().map(|test| (test.id.target.as_str(), test.outcome)).collect();
    assert_eq!(found, [("cuda", Outcome::Passed), ("host", Outcome::Passed)]);
}
