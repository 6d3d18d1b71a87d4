//! `wavetest submit`.

use crate::process::cancel;
use crate::run::options::Options;
use crate::slurm::{self, Submission};
use anyhow::Result;
use clap::builder::RangedU64ValueParser;
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, CommandFactory, FromArgMatches};

const EXAMPLES: &str = "\
Examples:
  wavetest submit --shards 8 --target rocm --retries 3
  wavetest submit --shards 4 --gpus 2 -- --partition=mi300 --time=60 --cpus-per-task=8
  wavetest submit --shards 8 --target rocm --resume      After Ctrl-C

The nodes must see the suite, --out and this program at the same paths as this machine does.
The exit code is that of the whole run, or 2 if a shard could not be finished.";

const SLURM: &str = "Slurm";
/// The job's script gives each shard its own.
const NOT_FORWARDED: [&str; 3] = ["out", "shard", "resume"];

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
    #[command(flatten)]
    run: RunOptions,
    /// Passed to sbatch as they are
    #[arg(last = true, value_name = "SBATCH-OPTION", help_heading = SLURM)]
    site_options: Vec<String>,
}

pub fn main(Arguments { shards, gpus, resubmits, run, site_options }: Arguments) -> Result<u8> {
    cancel::catch_signals()?;
    let RunOptions { options, words } = run;
    let needs_device = !options.build_only && options.replay.is_none();
    let gpus = gpus.unwrap_or(needs_device.into());
    slurm::submit(Submission { options, run_options: words, shards, gpus, resubmits, site_options })
}

/// `run`'s options, also as the words that give them again. So a new option of `run` needs nothing here.
struct RunOptions {
    options: Options,
    words: Vec<String>,
}

/// Those from `WAVETEST_*` variables too, since a site may export no variable to its jobs.
fn words(matches: &ArgMatches) -> Vec<String> {
    let (mut named, mut filters) = (Vec::new(), vec!["--".to_string()]);
    for argument in Options::command().get_arguments() {
        let id = argument.get_id().as_str();
        if NOT_FORWARDED.contains(&id) || matches.value_source(id).is_none_or(|from| from == ValueSource::DefaultValue)
        {
            continue;
        }
        let values = matches.get_raw(id).into_iter().flatten().map(|value| value.to_string_lossy().into_owned());
        match argument.get_long() {
            None => filters.extend(values),
            Some(name) if argument.get_action().takes_values() => {
                named.extend(values.map(|value| format!("--{name}={value}")))
            }
            Some(name) => named.extend(matches.get_flag(id).then(|| format!("--{name}"))),
        }
    }
    [named, filters].concat()
}

impl FromArgMatches for RunOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self { options: Options::from_arg_matches(matches)?, words: words(matches) })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}

impl Args for RunOptions {
    fn augment_args(command: Command) -> Command {
        Options::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Options::augment_args_for_update(command)
    }
}
