//! Judges `wavetest import` and `wavetest run` by DejaGnu, on GDB's own tests.
//! `scripts/conformance` builds and starts this.

mod select;
mod wavetest;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use clap::Parser;
use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The lines of `compare --strict` for each script that differs.
type Differences = BTreeMap<String, Vec<String>>;

const DEBIAN_SOURCE: &str = "/usr/src/gdb.tar.xz";
const SHOWN_DIFFERENCES: usize = 5;

/// Import GDB's tests, run the whole ones under wavetest and DejaGnu, and compare name by name.
///
/// Needs Debian's dejagnu, gdb, g++ and gdb-source. Exits with 1 if a file disagrees for a cause
/// that docs/migration.md does not list.
#[derive(Parser)]
#[command(name = "scripts/conformance")]
struct Options {
    /// Folders or scripts of the test suite
    #[arg(default_values = ["gdb.base", "gdb.cp"])]
    tests: Vec<String>,
    /// Take the fixed sample, with and without --wrong-radix; every file must import whole and agree
    #[arg(long, conflicts_with_all = ["tests", "wrong_radix"])]
    sample: bool,
    /// Make the debugger wrong on purpose, with `set output-radix 16`
    #[arg(long)]
    wrong_radix: bool,
    /// Reuse nothing, run wavetest with a cold and a warm cache, and print the wall times
    #[arg(long)]
    time: bool,
    /// The debugger that both runners drive
    #[arg(long, default_value = "gdb")]
    gdb: PathBuf,
    /// A `gdb/testsuite` folder [default: the one in Debian's gdb-source]
    #[arg(long, value_name = "DIR")]
    testsuite: Option<PathBuf>,
    /// Keeps the imported suite, both runners' logs, and DejaGnu's results for the next run
    #[arg(long, value_name = "DIR", default_value = "target/conformance")]
    work: PathBuf,
    /// The wavetest binary [default: the one built beside this program]
    #[arg(long, value_name = "PATH")]
    wavetest: Option<PathBuf>,
    /// Tests at a time, for both runners [default: one a core]
    #[arg(short, long)]
    jobs: Option<usize>,
}

/// What both runners are given.
#[derive(Clone)]
struct Setup {
    work: PathBuf,
    testsuite: PathBuf,
    gdb: PathBuf,
    wavetest: PathBuf,
    triplet: String,
    compiler: String,
    wrong_radix: bool,
    jobs: usize,
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(agreed) => ExitCode::from(u8::from(!agreed)),
        Err(error) => {
            eprintln!("conformance: {error}");
            ExitCode::from(2)
        }
    }
}

fn run(options: &Options) -> Result<bool> {
    let setup = set_up(options)?;
    let scripts = if options.sample { select::sample() } else { select::scripts(&setup.testsuite, &options.tests)? };
    let wanted: Vec<_> =
        scripts.iter().filter(|script| !select::is_unsafe(&setup.testsuite, script)).cloned().collect();
    let whole = wavetest::import(&setup, &wanted)?;
    println!("{:>7} files", scripts.len());
    println!("{:>7} left out: sockets, gdbserver, or killing by name", scripts.len() - wanted.len());
    println!("{:>7} import whole", whole.len());

    let mut agreed = !options.sample || whole.len() == scripts.len();
    if !options.wrong_radix {
        agreed &= judge(&setup, &whole, options)?;
    }
    if options.wrong_radix || options.sample {
        println!("with `set output-radix 16`:");
        agreed &= judge(&with_wrong_radix(&setup)?, &whole, options)?;
    }
    Ok(agreed)
}

/// Runs the scripts under both runners, and says whether they agree.
fn judge(setup: &Setup, scripts: &[String], options: &Options) -> Result<bool> {
    let (theirs, their_seconds) = timed(|| wavetest::run_scripts(setup, scripts, options.time))?;
    if options.time {
        wavetest::clear_cache(setup)?;
    }
    let (_, cold_seconds) = timed(|| wavetest::run_scenarios(setup, scripts))?;
    let agreed = report(setup, scripts, &theirs, &wavetest::differences(setup)?, options.sample);
    if options.time {
        let (_, warm_seconds) = timed(|| wavetest::run_scenarios(setup, scripts))?;
        println!("wall time, {} tests at a time:", setup.jobs);
        println!("{their_seconds:>7.1} s  runtest");
        for (seconds, cache) in [(cold_seconds, "cold"), (warm_seconds, "warm")] {
            println!("{seconds:>7.1} s  wavetest, {cache} cache: {:.2} times as fast", their_seconds / seconds);
        }
    }
    Ok(agreed)
}

fn report(setup: &Setup, scripts: &[String], theirs: &Value, differing: &Differences, strict: bool) -> bool {
    let mut statuses = BTreeMap::<String, usize>::new();
    let (mut agreeing, mut listed, mut lines) = (0, 0, Vec::new());
    for script in scripts {
        for status in wavetest::statuses(theirs, script) {
            *statuses.entry(status).or_default() += 1;
        }
        let differences = differing.get(script).map_or(&[][..], Vec::as_slice);
        agreeing += usize::from(differences.is_empty());
        if !differences.is_empty() && !strict && select::is_listed(script) {
            listed += 1;
            lines.push(format!("{script}: {} differences, for a listed cause", differences.len()));
            continue;
        }
        lines.extend(differences.iter().take(SHOWN_DIFFERENCES).map(|difference| format!("{script}: {difference}")));
        if differences.len() > SHOWN_DIFFERENCES {
            lines.push(format!("{script}: and {} more", differences.len() - SHOWN_DIFFERENCES));
        }
    }
    let counts: Vec<_> = statuses.iter().map(|(status, count)| format!("{count} {status}")).collect();
    println!("{:>7} results from DejaGnu: {}", statuses.values().sum::<usize>(), counts.join(", "));
    println!("{agreeing:>7} files give every result that DejaGnu gives");
    println!("{listed:>7} differ for a cause that docs/migration.md lists");
    println!("{:>7} differ otherwise", scripts.len() - agreeing - listed);
    lines.iter().for_each(|line| println!("{line}"));

    // Agreement on nothing proves nothing.
    let needed = if setup.wrong_radix { "FAIL" } else { "PASS" };
    if !statuses.contains_key(needed) {
        println!("DejaGnu gave no {needed} at all");
    }
    agreeing + listed == scripts.len() && statuses.contains_key(needed)
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64()))
}

fn output(command: &mut Command, good_codes: &[i32]) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.stderr(Stdio::inherit()).output().map_err(|cause| format!("cannot run {program}: {cause}"))?;
    if !output.status.code().is_some_and(|code| good_codes.contains(&code)) {
        return Err(format!("{program} ended with {}", output.status).into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

fn set_up(options: &Options) -> Result<Setup> {
    let find = |program: &Path| which::which(program).map_err(|cause| format!("{}: {cause}", program.display()));
    find(Path::new("runtest")).map_err(|_| "there is no `runtest`; install dejagnu")?;
    fs::create_dir_all(&options.work)?;
    let work = options.work.canonicalize()?;
    let compiler = output(Command::new("gcc").arg("-dumpfullversion"), &[0])?;
    Ok(Setup {
        testsuite: match &options.testsuite {
            Some(folder) => folder.canonicalize().map_err(|cause| format!("{}: {cause}", folder.display()))?,
            None => unpack(&work)?,
        },
        gdb: std::path::absolute(find(&options.gdb)?)?,
        wavetest: match &options.wavetest {
            Some(path) => std::path::absolute(find(path)?)?,
            None => std::env::current_exe()?.with_file_name("../wavetest"),
        },
        triplet: format!("{}-pc-linux-gnu", std::env::consts::ARCH),
        compiler: format!("gcc-{}", compiler.replace('.', "-")),
        wrong_radix: false,
        jobs: options.jobs.unwrap_or(std::thread::available_parallelism()?.get()),
        work,
    })
}

fn with_wrong_radix(setup: &Setup) -> Result<Setup> {
    let wrapper = setup.work.join("gdb-radix-16");
    let real = shlex::try_quote(setup.gdb.to_str().ok_or("the debugger's path is not UTF-8")?)?;
    fs::write(&wrapper, format!("#!/bin/sh\nexec {real} -iex 'set output-radix 16' \"$@\"\n"))?;
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755))?;
    Ok(Setup { gdb: wrapper, wrong_radix: true, ..setup.clone() })
}

fn unpack(work: &Path) -> Result<PathBuf> {
    let testsuite = work.join("testsuite");
    if !testsuite.exists() {
        if !Path::new(DEBIAN_SOURCE).exists() {
            return Err(format!("there is no {DEBIAN_SOURCE}; install gdb-source, or give --testsuite").into());
        }
        let partial = tempfile::tempdir_in(work)?;
        let mut tar = Command::new("tar");
        tar.args(["xf", DEBIAN_SOURCE, "--strip-components=2", "--wildcards", "*/gdb/testsuite"]);
        output(tar.current_dir(&partial), &[0])?;
        fs::rename(partial.path().join("testsuite"), &testsuite)?;
    }
    Ok(testsuite)
}
