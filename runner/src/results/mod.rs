//! The types of `results.json`, reading and writing it, and a run's verdict. Starts no process.

mod baseline;
pub mod cause;
pub mod compare;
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
pub mod sum;
mod summary;
mod test;
mod verdict;

pub use baseline::Baseline;
pub use event::Event;
pub use failure::{Details, Evidence, Failure, FailureKind};
pub use here::{host_name, now};
pub use identity::{TestId, TestInfo, TestKind, label, matrix_values};
pub use options::{FILTERS, OptionWords};
pub use run::{
    BaselineInfo, Compiler, CutShort, Ending, Facts, Labels, Mode, Planned, Retirement, Run, TargetRun, labels_text,
};
pub use shard::Shard;
pub use step::{Status, StepResult, Verdict, exp_name};
pub use summary::{Results, tally};
pub use test::{Attempt, Listing, Outcome, Standing, TestResult};
pub use verdict::RunVerdict;
