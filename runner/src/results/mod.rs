//! The types of `results.json`, reading and writing it, and a run's verdict. Starts no process.

mod event;
mod failure;
pub mod file;
mod here;
mod identity;
pub mod layout;
mod options;
mod run;
mod shard;
mod step;
mod summary;
mod test;
mod verdict;

pub use event::Event;
pub use failure::{Details, Failure, FailureKind};
pub use here::{host_name, now};
pub use identity::{TestId, TestInfo, TestKind};
pub use options::{FILTERS, OptionWords};
pub use run::{Ending, Facts, Mode, Retirement, Run, TargetRun};
pub use shard::Shard;
pub use step::{Status, StepResult, Verdict, exp_name};
pub use summary::{Results, tally};
pub use test::{Attempt, Listing, Outcome, TestResult};
pub use verdict::RunVerdict;
