//! `wavetest record`.

use crate::build::Builder;
use crate::build::cache::Cache;
use crate::devices::health::HealthCheck;
use crate::devices::lease::{LockFolders, Pool};
use crate::exit_code;
use crate::files::{self, Cannot, text_of};
use crate::plan::define::Defines;
use crate::plan::suite::Suite;
use crate::process::cancel;
use crate::record::{Header, Recorder};
use crate::report::console::{complain, remark, warn};
use crate::report::failure;
use crate::results::Attempt;
use crate::run::options::Places;
use crate::target::probe::{Overrides, Prober};
use crate::text::counted;
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const EXAMPLES: &str = "\
Examples:
  wavetest record saxpy.hip --save scenarios/saxpy.toml      Debug as usual; `quit` or Ctrl-D saves
  wavetest record saxpy.hip --save scenarios/big.toml --define N=4096 -- an-argument
  wavetest record saxpy.hip --save scenarios/saxpy.toml --force < commands.txt

Exit codes: 0 saved; 1 saved, but the session was cut short or the scenario failed when run again;
2 nothing saved.";

/// Use the debugger by hand, or pipe commands in, and get a scenario
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("dejagnu", |option| option.hide(true)))]
pub struct Arguments {
    /// The program's sources, in programs/
    #[arg(value_name = "PROGRAM", required = true)]
    sources: Vec<PathBuf>,
    /// The scenario file to write
    #[arg(long, value_name = "FILE")]
    save: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    /// Build with this define
    #[arg(long, value_name = "K=V")]
    define: Vec<Defines>,
    /// The time each step has [default: the target's]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    timeout: Option<u32>,
    /// Do not run the new scenario to see that it passes
    #[arg(long)]
    no_rerun: bool,
    /// The program's arguments
    #[arg(last = true)]
    args: Vec<String>,
    #[command(flatten)]
    places: Places,
    #[command(flatten, next_help_heading = "Target")]
    overrides: Overrides,
    /// The devices' lock files; runs that share devices must share this
    #[arg(long, value_name = "DIR", env = "WAVETEST_LOCK_DIR", default_value = "/tmp/wavetest-locks")]
    lock_dir: PathBuf,
}

pub fn main(arguments: Arguments) -> Result<u8> {
    let Arguments { save, places, overrides, .. } = &arguments;
    let suite = places.open_suite()?;
    let header = Header {
        sources: arguments.sources.iter().map(|source| in_programs(&suite, source)).collect::<Result<_>>()?,
        defines: arguments.define.iter().flat_map(|defines| defines.0.clone()).collect(),
        args: arguments.args.clone(),
        timeout: arguments.timeout,
    };
    prepare_destination(&suite, save, arguments.force)?;
    let cache = places.cache(&suite)?;
    let target = Prober { overrides, suite: &suite.root, cache: &cache, build_only: false }.choose(&suite.config)?;
    remark(format!(
        "target {} ({})\nRecording. `quit` or Ctrl-D saves {}.",
        target.facts.name,
        target.reason,
        save.display()
    ));
    let builder = Arc::new(Builder::new(Arc::new(target), suite.programs(), Cache::open(&cache)?));
    let health = HealthCheck { builder: builder.clone(), timeout_factor: 1.0 };
    let pool = Pool::new(health, LockFolders { devices: arguments.lock_dir.clone(), dejagnu: None });
    let recorder = Recorder { suite: &suite, builder: &builder, pool: &pool, file: text_of(save) };

    let recorded = recorder.record(&header)?;
    cancel::catch_signals()?;
    recorded.cut_short.iter().for_each(|cause| complain(format!("the session was cut short: {cause}")));
    let Some(text) = recorded.text else { bail!("no command was recorded, so nothing was saved") };
    // The session may have been long, and is not to be lost.
    let saved = prepare_to_write(save, arguments.force).and_then(|()| files::replace_with(save, &text));
    saved.inspect_err(|_| remark(format!("\n{text}")))?;
    remark(format!("saved {}", save.display()));
    match recorded.cut_short {
        Some(_) => Ok(exit_code::FAILURE),
        None if arguments.no_rerun => Ok(exit_code::SUCCESS),
        None => run_again(&recorder, &text),
    }
}

fn run_again(recorder: &Recorder, text: &str) -> Result<u8> {
    let attempt = Attempt { steps: recorder.run_again(text)?, ..Attempt::default() };
    if let Some(signal) = cancel::signal() {
        return Ok(exit_code::of_signal(signal));
    }
    if attempt.failed() {
        remark(format!("\n{}", failure::steps(&attempt).trim_end()));
        complain("it failed when run again; replace what differs between runs with a pattern, such as ${re.int}");
        return Ok(exit_code::FAILURE);
    }
    remark(format!("ran it again: {} passed", counted(attempt.steps.len(), "step")));
    Ok(exit_code::SUCCESS)
}

/// A source may be named from the working folder or from `programs/`.
fn in_programs(suite: &Suite, source: &Path) -> Result<String> {
    let programs = suite.programs();
    if source.is_relative() && programs.join(source).is_file() && !source.starts_with("..") {
        return Ok(text_of(source.strip_prefix(".").unwrap_or(source)));
    }
    let Ok(path) = source.canonicalize() else {
        bail!("there is no file {}, here or in {}", source.display(), programs.display())
    };
    match path.strip_prefix(programs.canonicalize().as_ref().unwrap_or(&programs)) {
        Ok(inside) => Ok(text_of(inside)),
        Err(_) => bail!("a scenario's program must be in {}; copy {} there", programs.display(), source.display()),
    }
}

fn prepare_to_write(file: &Path, force: bool) -> Result<()> {
    if file.is_dir() {
        bail!("{} is a folder; --save names the scenario's file", file.display());
    }
    if !force && file.symlink_metadata().is_ok() {
        bail!("{} exists; --force replaces it", file.display());
    }
    Ok(())
}

/// Finds any trouble before the session, not after it.
fn prepare_destination(suite: &Suite, file: &Path, force: bool) -> Result<()> {
    prepare_to_write(file, force)?;
    let path = std::path::absolute(file).cannot("use", file)?;
    let folder = path.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(&path);
    tempfile::tempfile_in(folder).cannot("write", file)?;
    let scenarios = suite.root.join("scenarios").canonicalize().cannot("open", &suite.root)?;
    let is_inside = folder.canonicalize().is_ok_and(|folder| folder.starts_with(&scenarios));
    if !is_inside || file.extension().is_none_or(|kind| kind != "toml") {
        warn(format!("{} will not be a test: tests are the .toml files in {}", file.display(), scenarios.display()));
    }
    Ok(())
}
