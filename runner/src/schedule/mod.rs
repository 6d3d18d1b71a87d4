//! Workers, device leases and retries -> one stream of events. Knows no kind of test.

pub mod known;
mod known_by_target;
mod known_condition;
mod known_file;
pub mod placement;
mod queue;
mod scheduler;
pub mod test;
#[cfg(test)]
mod tests;
pub mod timings;
mod worker;

pub use known_by_target::KnownByTarget;
pub use scheduler::{Scheduler, processors};
pub use worker::Policy;
