//! Suite x matrix x filter x shard -> tests, with skips decided. Starts no process.

pub mod lint;
pub mod select;
pub mod suite;
pub mod test;
pub mod walk;
