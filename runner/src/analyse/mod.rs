//! Questions about finished runs: `merge` and `compare`. Starts nothing.

pub mod compare;
pub mod merge;
pub mod sum;
