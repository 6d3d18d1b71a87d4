//! Questions about finished runs: `merge`, `compare`, `history` and `audit`. Starts nothing.

pub mod audit;
pub mod compare;
pub mod history;
pub mod merge;
mod replies;
pub mod strict;
