//! `wavetest submit`.

use crate::process::cancel;
use crate::run::given::GivenOptions;
use crate::run::{bisect, refusal};
use crate::slurm::{self, Limits, Submission};
use anyhow::Result;
use clap::builder::RangedU64ValueParser;

const EXAMPLES: &str = "\
Examples:
  wavetest submit --shards 8 --target rocm --retries 3
  wavetest submit --shards 4 --gpus 2 -- --partition=mi300 --time=60 --cpus-per-task=8
  wavetest submit --shards 8 --target rocm --resume      After Ctrl-C

The nodes must see the suite, --out and this program at the same paths as this machine does.
The exit code is that of the whole run, or 2 if a shard could not be finished.";

const SLURM: &str = "Slurm";

/// Run on Slurm as a job array, wait, and merge
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("shard", |shard| shard.hide(true)))]
pub struct Arguments {
    /// The number of jobs to deal the tests to
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=1000), help_heading = SLURM)]
    shards: usize,
    /// GPUs for each job [default: 1, or 0 with --build-only or --replay]
    #[arg(long, value_name = "N", help_heading = SLURM)]
    gpus: Option<usize>,
    /// Resubmit a lost shard up to N times; it goes on where it stopped
    #[arg(long, value_name = "N", default_value = "2", help_heading = SLURM)]
    resubmits: usize,
    /// Give up a shard whose job has been held, or unable to start, for this long
    #[arg(long, value_name = "MINUTES", default_value = "60", help_heading = SLURM)]
    hold_limit: u64,
    #[command(flatten)]
    run: GivenOptions,
    /// Passed to sbatch as they are
    #[arg(last = true, value_name = "SBATCH-OPTION", help_heading = SLURM)]
    site_options: Vec<String>,
}

pub fn main(Arguments { shards, gpus, resubmits, hold_limit, run, site_options }: Arguments) -> Result<u8> {
    cancel::catch_signals()?;
    let (words, bisects) = (run.words.clone(), run.options.bisect);
    let limits = Limits { resubmits, held_minutes: hold_limit };
    let submitted = slurm::submit(Submission { run, shards, gpus, limits, site_options });
    let submitted = submitted.inspect_err(|error| refusal::note(&words, &error.to_string()));
    if bisects { bisect::without_errors(submitted) } else { submitted }
}
