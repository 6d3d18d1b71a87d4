//! Leasing devices to tests, and finding out whether they still work.

mod dejagnu_lock;
pub mod health;
pub mod kernel_log;
pub mod lease;
mod lock_file;
