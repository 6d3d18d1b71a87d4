//! `wavetest history`.

use crate::analyse::history::{History, Loaded, page};
use crate::exit_code;
use crate::report::console::{remark, say};
use crate::results;
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  wavetest history results                      Every run in that folder
  wavetest history results/2026-03-* --out .    Some runs, and history.html
  wavetest history results --format json

A run that is damaged or missing is named, and the others are shown. The exit code is 0 whatever
the runs show, or 2 if none can be read.";

/// Show many runs side by side: what fails since when, and what is flaky or getting slower
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Results folders, or folders that hold them
    #[arg(value_name = "DIR", required = true)]
    runs: Vec<PathBuf>,
    /// Also write history.html into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// json also has the tests about which there is nothing to say
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn main(Arguments { runs, out, format }: Arguments) -> Result<u8> {
    // A glob such as `results/*` also names what the last `history` wrote there.
    let is_own =
        |path: &Path| path.ends_with(page::FILE) || path.join(page::FILE).exists() && !results::file::exist_in(path);
    let loaded = Loaded::read(&runs, &is_own)?;
    if loaded.is_empty() {
        let causes: String = loaded.unread.iter().map(|run| format!("\n  {}: {}", run.path, run.cause)).collect();
        bail!("there is no run to show{causes}");
    }
    let history = History::new(loaded);
    match format {
        Format::Text => say(history.to_text()),
        Format::Json => say(serde_json::to_string_pretty(&history)?),
    }
    if let Some(out) = out {
        remark(format!("page: {}", history.write_page(&out)?.display()));
    }
    Ok(exit_code::SUCCESS)
}
