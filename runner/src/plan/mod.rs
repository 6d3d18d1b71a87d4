//! Suite x matrix x filter x shard -> tests, with skips decided. Starts no process.

pub mod define;
pub mod filters;
mod glob;
pub mod import_lock;
mod includes;
pub mod lint;
pub mod load;
mod make;
mod matrix;
mod plans;
pub mod reads;
pub mod script_or_scenario;
pub mod select;
pub mod suite;
pub mod test;
pub mod testsuite;
pub mod unused;
pub mod walk;

pub use make::make;
pub use plans::{On, Plan, Plans};
