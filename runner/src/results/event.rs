//! What a run tells its reporters. `journal.jsonl` stores these.

use super::identity::TestId;
use super::run::{CutShort, Ending, Retirement, Run};
use super::test::TestResult;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    Began(Box<Run>),
    /// This test need not run, since its earlier result still holds.
    Kept(TestId),
    /// An attempt at this test.
    Started(TestId),
    /// For the person watching.
    Notice(String),
    Retired(Retirement),
    /// One attempt of a test that has more to come, so that a kill does not lose it.
    Attempted(Box<TestResult>),
    CutShort(CutShort),
    Finished(Box<TestResult>),
    Ended(Ending),
}
