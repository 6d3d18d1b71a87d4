//! Questions about finished runs: `merge`, `compare` and `audit`. Starts nothing.

pub mod audit;
pub mod compare;
pub mod merge;
pub mod sum;
