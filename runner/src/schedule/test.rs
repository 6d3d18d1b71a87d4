//! All that the scheduler knows of a test: build it, lease for it, attempt it.

use crate::devices::lease::{DeviceRequest, Lease};
use crate::fingerprint::Fingerprint;
use crate::results::layout::AttemptFolder;
use crate::results::{Attempt, Failure, FailureKind, StepResult, TestInfo};
use anyhow::Result;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// A test of any kind.
pub trait Test: Sync {
    fn info(&self) -> &TestInfo;

    /// Does all that needs no device. A build that fails is no error: the attempt reports it.
    fn build(&self) -> Box<dyn BuiltTest + '_>;
}

pub trait BuiltTest: Send + Sync {
    /// `None` if an attempt needs no device, as when it will only report a skip or a failed build.
    fn device_request(&self) -> Option<DeviceRequest<'_>>;

    /// All that an attempt would come from.
    fn fingerprint(&self) -> Fingerprint;

    /// Whether it is skipped without starting, so that there is nothing to repeat.
    fn is_skipped(&self) -> bool;

    /// Then a retry builds it again.
    fn has_failed_build(&self) -> bool;

    /// An error is the machine's trouble, and stops the run.
    fn attempt(&self, lease: &Lease, folder: &AttemptFolder) -> Result<Attempt>;
}

/// Builds the test. A panic costs this test alone.
pub fn build<'a>(test: &'a dyn Test) -> Arc<dyn BuiltTest + 'a> {
    match catch_panic(|| test.build()) {
        Ok(built) => built.into(),
        Err(failure) => Arc::new(Panicked { info: test.info(), failure }),
    }
}

/// Attempts the test. A panic costs this attempt alone.
pub(super) fn attempt(
    info: &TestInfo,
    built: &dyn BuiltTest,
    lease: &Lease,
    folder: &AttemptFolder,
) -> Result<Attempt> {
    match catch_panic(|| built.attempt(lease, folder)) {
        Ok(attempt) => attempt,
        Err(failure) => Panicked { info, failure }.attempt(lease, folder),
    }
}

fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        FailureKind::Panic.failure(format!("wavetest panicked, which is a bug in it: {}", text.unwrap_or("no message")))
    })
}

struct Panicked<'a> {
    info: &'a TestInfo,
    failure: Failure,
}

impl BuiltTest for Panicked<'_> {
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
        true
    }

    fn attempt(&self, _: &Lease, _: &AttemptFolder) -> Result<Attempt> {
        Ok(Attempt::unstarted(StepResult::of_whole_test("wavetest", &self.info.file, self.failure.clone())))
    }
}
