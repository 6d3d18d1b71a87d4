//! Events -> console, gdb.sum, JSON, JUnit and HTML. Starts nothing.

pub mod console;
pub mod conversation;
pub mod dejagnu;
pub mod failure;
pub mod html;
mod junit;
pub mod own_files;
pub mod store;
pub mod stored_sum;

use crate::results::{self, Results, layout};
use anyhow::Result;
use std::path::Path;

/// Every file that is made from the results.
const FILES: [&str; 5] = [layout::RESULTS, dejagnu::SUM, dejagnu::LOG, html::FILE, junit::FILE];

/// Writes the reports into `out`, which holds the tests' folders. `results.json` comes last, so
/// that it never says that a run is complete whose reports are not.
pub fn write_all(results: &Results, out: &Path) -> Result<()> {
    dejagnu::write_log(results, out)?;
    junit::write(results, out)?;
    html::write(results, out)?;
    write_brief(results, out)
}

/// The reports that are cheap enough to keep current during a run.
fn write_brief(results: &Results, out: &Path) -> Result<()> {
    dejagnu::write_sum(results, out)?;
    results::file::write(results, out)
}

/// Seconds since 1970 as a time, to the second.
pub fn time_of(seconds: f64) -> jiff::Timestamp {
    jiff::Timestamp::from_second(seconds as i64).unwrap_or_default()
}
