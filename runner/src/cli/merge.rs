//! `wavetest merge`.

use crate::analyse::merge::{self, ShardResults};
use crate::report::console::{self, say, warn};
use crate::report::store::{Claim, note_refusal};
use crate::results::RunVerdict;
use anyhow::Result;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  wavetest run --shard 1/2 --out shards/1     On one machine
  wavetest run --shard 2/2 --out shards/2     On another
  wavetest merge shards/* --out results

The exit code is that of the whole run. A shard that is missing, doubled, unfinished or from
another run is an error (2), and then any earlier results in --out say so.";

/// Join shards' results
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The results folder of each shard
    #[arg(value_name = "DIR", required = true)]
    shards: Vec<PathBuf>,
    /// The folder for the whole run's results
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn main(Arguments { shards, out }: Arguments) -> Result<u8> {
    merge::check_out(&shards, &out)?;
    let parts = read_whole(&shards).inspect_err(|error| note_refusal(&out, &error.to_string(), None))?;
    let claim = Claim::new(&out, None)?;
    let merged = merge::join(&parts, &claim.out);
    merge::write(&parts, &merged, &claim)?.into_iter().for_each(warn);
    say(console::introduction(&merged.run));
    console::conclude(&merged, &claim.out, None);
    Ok(RunVerdict::of(&merged).exit_code())
}

fn read_whole(shards: &[PathBuf]) -> Result<Vec<ShardResults>> {
    let parts = shards.iter().map(|folder| ShardResults::read(folder)).collect::<Result<Vec<_>>>()?;
    merge::check_whole(&parts)?;
    Ok(parts)
}
