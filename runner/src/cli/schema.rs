//! `wavetest schema`. A test holds the checked-in copy to it.

use crate::report::console::say;
use crate::scenario::schema::schema;
use anyhow::Result;

const EXAMPLES: &str = "\
Examples:
  wavetest schema > scenario.schema.json     Where the .taplo.toml from `wavetest init` looks";

/// Print the JSON Schema of scenario files, for editors
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {}

pub fn main(Arguments {}: Arguments) -> Result<u8> {
    say(text().trim_end());
    Ok(0)
}

pub fn text() -> String {
    format!("{:#}\n", schema())
}
