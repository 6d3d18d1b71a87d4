//! The options of a run. Under `cargo test` they come from the `WAVETEST_*` variables.

use crate::files::Cannot;
use crate::plan::select::Selection;
use crate::plan::suite::Suite;
use crate::results::Labels;
use crate::target::overrides::{Repeated, RepeatedParser};
use crate::target::probe::Overrides;
use anyhow::{Result, bail};
use clap::builder::{FalseyValueParser, RangedU64ValueParser};
use std::path::{Path, PathBuf};

pub const DEFAULT_LOCK_DIR: &str = "/tmp/wavetest-locks";
const GIB: u64 = 1 << 30;

/// Where the suite, the scripts and the cache are.
#[derive(Debug, Clone, Default, clap::Args)]
pub struct Places {
    /// The suite [default: the nearest folder upward that has scenarios/]
    #[arg(long, value_name = "DIR", env = "WAVETEST_SUITE")]
    pub suite: Option<PathBuf>,
    /// GDB's testsuite folder, whose .exp scripts are then tests too; needs no suite
    #[arg(long, value_name = "DIR", env = "WAVETEST_DEJAGNU")]
    pub dejagnu: Option<PathBuf>,
    /// The build cache [default: target/wavetest-cache in the suite]
    #[arg(long, value_name = "DIR", env = "WAVETEST_CACHE")]
    pub cache: Option<PathBuf>,
}

impl Places {
    pub fn open_suite(&self) -> Result<Suite> {
        match &self.dejagnu {
            Some(testsuite) => Suite::open_with_scripts(self.suite.as_deref(), testsuite),
            None => Suite::open(self.suite.as_deref()),
        }
    }

    pub fn cache(&self, suite: &Suite) -> Result<PathBuf> {
        absolute_or(self.cache.as_deref(), &suite.root, "wavetest-cache")
    }
}

fn absolute_or(given: Option<&Path>, suite: &Path, default: &str) -> Result<PathBuf> {
    let path = given
        .map_or_else(|| Ok(suite.join("target").join(default)), |path| std::path::absolute(path).cannot("use", path))?;
    crate::files::require_utf8(&path)?;
    Ok(path)
}

/// A replay has a folder of its own, since it mostly reads the usual one.
pub fn results_folder(out: Option<&Path>, suite: Option<&Path>, is_replay: bool) -> Result<PathBuf> {
    let root = if out.is_some() { PathBuf::new() } else { Suite::root_or_any_folder(suite)? };
    absolute_or(out, &root, if is_replay { "wavetest-replay" } else { "wavetest" })
}

#[derive(Debug, Clone, clap::Parser)]
pub struct Options {
    #[command(flatten)]
    pub places: Places,
    #[command(flatten, next_help_heading = "Which tests")]
    pub selection: Selection,
    /// As --resume, and run the tests that failed again
    #[arg(long, env = "WAVETEST_RERUN_FAILED", value_parser = FalseyValueParser::new())]
    pub rerun_failed: bool,
    /// Complete the run in --out, with its options. Results that are out of date are made again
    #[arg(long, env = "WAVETEST_RESUME", value_parser = FalseyValueParser::new())]
    pub resume: bool,

    #[command(flatten, next_help_heading = "Target")]
    pub overrides: Overrides,
    /// Further arguments for runtest, as RUNTESTFLAGS is to `make check`
    #[arg(long, value_name = "TEXT", env = "WAVETEST_RUNTEST_FLAGS", allow_hyphen_values = true)]
    pub runtest_flags: Option<String>,
    /// The devices' lock files; runs that share devices must share this
    #[arg(long, value_name = "DIR", env = "WAVETEST_LOCK_DIR", default_value = DEFAULT_LOCK_DIR)]
    pub lock_dir: PathBuf,
    /// Also honour DejaGnu's gpu-parallel.lock in this folder, its GDB_LOCK_DIR
    #[arg(long, value_name = "DIR", env = "WAVETEST_DEJAGNU_LOCK_DIR")]
    pub dejagnu_lock_dir: Option<PathBuf>,

    /// Tests at a time [default: the number of processors or devices, whichever is larger]
    #[arg(short, long, value_name = "N", env = "WAVETEST_JOBS", value_parser = between(1, 4096), help_heading = HOW)]
    pub jobs: Option<usize>,
    /// Start no further test after a failure
    #[arg(long, env = "WAVETEST_FAIL_FAST", value_parser = FalseyValueParser::new(), help_heading = HOW)]
    pub fail_fast: bool,
    /// Multiply every timeout
    #[arg(long, value_name = "X", env = "WAVETEST_TIMEOUT_FACTOR", default_value = "1", value_parser = factor, help_heading = HOW)]
    pub timeout_factor: f64,
    /// Fail an attempt that runs longer than this; --timeout-factor does not multiply it
    #[arg(long, value_name = "SECONDS", env = "WAVETEST_MAX_TEST_TIME", value_parser = seconds, help_heading = HOW)]
    pub max_test_time: Option<f64>,
    /// Stop the run after this long, and write its reports; it is then never a pass
    #[arg(long, value_name = "SECONDS", env = "WAVETEST_MAX_RUN_TIME", value_parser = seconds, help_heading = HOW)]
    pub max_run_time: Option<f64>,
    /// Try a failed test again up to N times; one that then passes is FLAKY
    #[arg(long, value_name = "N", env = "WAVETEST_RETRIES", default_value = "0", value_parser = between(0, 1000), help_heading = HOW)]
    pub retries: usize,
    /// Run each test N times; one that disagrees with itself fails
    #[arg(long, value_name = "N", env = "WAVETEST_REPEAT", default_value = "1", value_parser = between(1, 100_000), help_heading = HOW)]
    pub repeat: usize,
    /// Compile everything and stop; needs no debugger and no device
    #[arg(long, env = "WAVETEST_BUILD_ONLY", value_parser = FalseyValueParser::new(), help_heading = HOW)]
    pub build_only: bool,
    /// Judge scenarios against the transcripts in DIR, with no compiler, debugger or device
    #[arg(long, value_name = "DIR", env = "WAVETEST_REPLAY", help_heading = HOW)]
    pub replay: Option<PathBuf>,
    /// Show the conversation with the debugger as it happens
    #[arg(short, long, env = "WAVETEST_VERBOSE", value_parser = FalseyValueParser::new(), help_heading = HOW)]
    pub verbose: bool,
    /// Run one test, and at its first failing step hand the live debugger to the terminal
    #[arg(long, env = "WAVETEST_DEBUG", value_parser = FalseyValueParser::new(), help_heading = HOW)]
    pub debug: bool,
    /// Read the debugger's output N bytes at a time
    #[arg(long, value_name = "N", env = "WAVETEST_READ_SIZE", default_value = "65536", value_parser = between(1, 1 << 30), help_heading = HOW)]
    pub read_size: usize,

    /// The results folder [default: target/wavetest in the suite]
    #[arg(long, value_name = "DIR", env = "WAVETEST_OUT", help_heading = RESULTS)]
    pub out: Option<PathBuf>,
    /// Failures that do not fail the run: a TOML list, or AMD's JSON ignore list
    #[arg(long, value_name = "FILE", env = "WAVETEST_KNOWN_FAILURES", help_heading = RESULTS)]
    pub known_failures: Option<PathBuf>,
    /// Earlier results, or a folder of runs for its latest; then only a regression fails the run
    #[arg(long, value_name = "PATH", env = "WAVETEST_BASELINE", help_heading = RESULTS)]
    pub baseline: Option<PathBuf>,
    /// Keep this with the results and show it in reports, as in commit=1f3a; may be repeated
    #[arg(long, value_name = "KEY=VALUE", env = "WAVETEST_LABEL", value_parser = RepeatedParser, help_heading = RESULTS)]
    pub label: Vec<Repeated>,
    /// Exit as `git bisect run` wants: 0 good, 1 bad, 125 if this debugger cannot be judged
    #[arg(long, env = "WAVETEST_BISECT", value_parser = FalseyValueParser::new(), help_heading = RESULTS)]
    pub bisect: bool,
    /// Rewrite the files in expected/ from real output
    #[arg(long, env = "WAVETEST_BLESS", value_parser = FalseyValueParser::new(), help_heading = RESULTS)]
    pub bless: bool,
    /// Trim the cache to this size after the run, as in 500M
    #[arg(long, value_name = "SIZE", env = "WAVETEST_CACHE_SIZE", default_value = "5G", value_parser = size, help_heading = RESULTS)]
    pub cache_size: u64,
}

const HOW: &str = "How to run them";
const RESULTS: &str = "Results";

impl Options {
    pub fn out(&self) -> Result<PathBuf> {
        results_folder(self.out.as_deref(), self.places.suite.as_deref(), self.replay.is_some())
    }

    /// The targets that `--target` names. None means the one that wavetest picks.
    pub fn targets(&self) -> Result<Vec<&str>> {
        target_names(&self.overrides)
    }

    pub fn labels(&self) -> Result<Labels> {
        let mut labels = Labels::new();
        for label in Repeated::words(&self.label) {
            let Some((key, value)) = label.split_once('=').filter(|(key, _)| !key.is_empty()) else {
                bail!("--label needs KEY=VALUE, as in commit=1f3a, not `{label}`");
            };
            if labels.insert(key.to_string(), value.to_string()).is_some() {
                bail!("--label gives `{key}` twice");
            }
        }
        Ok(labels)
    }

    /// Checked here, not by clap, to which `--retries 0` or `WAVETEST_BLESS=0` would be a conflict.
    pub fn conflict(&self) -> Option<&'static str> {
        let conflicts = [
            (self.retries > 0 && self.repeat > 1, "--retries would hide what --repeat looks for; use one of them"),
            (self.build_only && self.replay.is_some(), "--build-only and --replay exclude each other"),
            (
                self.bless && self.selection.shard.is_some(),
                "--bless needs all tests that share a file in one run, which shards do not give",
            ),
            (
                self.places.dejagnu.is_some() && self.replay.is_some(),
                "scripts have no transcripts to --replay; leave out --dejagnu",
            ),
            (self.build_only && self.bless, "--bless needs the debugger's output, which --build-only does not get"),
            (
                self.debug && (self.build_only || self.replay.is_some()),
                "--debug needs a live debugger, which --build-only and --replay do not start",
            ),
        ];
        conflicts.into_iter().find_map(|(holds, message)| holds.then_some(message))
    }
}

pub fn target_names(overrides: &Overrides) -> Result<Vec<&str>> {
    let names: Vec<&str> = overrides.target.iter().flat_map(|list| list.split(',')).map(str::trim).collect();
    match names.iter().enumerate().find(|(index, name)| names[..*index].contains(name)) {
        Some((_, name)) => bail!("--target names `{name}` twice"),
        None => Ok(names),
    }
}

/// The options once for each target that they name, or as they are if they name none.
pub fn for_each_target(overrides: &Overrides) -> Result<Vec<Overrides>> {
    let names = target_names(overrides)?;
    let for_one = |name: &&str| Overrides { target: Some(name.to_string()), ..overrides.clone() };
    Ok(if names.is_empty() { vec![overrides.clone()] } else { names.iter().map(for_one).collect() })
}

fn between(least: u64, most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(least..=most)
}

fn factor(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|factor: &f64| factor.is_finite() && *factor > 0.0).ok_or("expected a number above 0")
}

/// The upper limit keeps a deadline within what the clock can hold.
fn seconds(text: &str) -> Result<f64, &'static str> {
    let is_usable = |seconds: &f64| *seconds > 0.0 && *seconds <= 1e9;
    text.parse().ok().filter(is_usable).ok_or("expected a number of seconds above 0 and up to 1000000000")
}

fn size(text: &str) -> Result<u64, &'static str> {
    let units = [("K", 1 << 10), ("M", 1 << 20), ("G", GIB), ("", 1)];
    let bytes =
        units.into_iter().find_map(|(unit, bytes)| text.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(bytes));
    bytes.ok_or("expected a whole number of bytes, or one that ends in K, M or G")
}
