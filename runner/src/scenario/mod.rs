//! Scenario files to typed steps with source spans. Starts no process.

pub mod keys;
pub mod load;
pub mod model;
#[cfg(test)]
mod tests;
