//! Judges `wavetest import` and `wavetest run` by DejaGnu, on GDB's own tests.
//! `scripts/conformance` installs what this needs and starts it.

mod compare;
mod dejagnu;
mod select;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use clap::Parser;
use rayon::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const DEBIAN_SOURCE: &str = "/usr/src/gdb.tar.xz";

/// Import GDB's tests, run the whole ones under wavetest and DejaGnu, and compare name by name.
///
/// Exits with 1 if any file disagrees.
#[derive(Parser)]
#[command(name = "scripts/conformance")]
struct Options {
    /// Folders or scripts of the test suite
    #[arg(default_values = ["gdb.base", "gdb.cp"])]
    tests: Vec<String>,
    /// Take the fixed sample, every file of which must import whole
    #[arg(long, conflicts_with = "tests")]
    sample: bool,
    /// Make the debugger wrong on purpose, with `set output-radix 16`
    #[arg(long)]
    wrong_radix: bool,
    /// The debugger that both runners drive
    #[arg(long, default_value = "gdb")]
    gdb: PathBuf,
    /// A `gdb/testsuite` folder [default: the one in Debian's gdb-source]
    #[arg(long, value_name = "DIR")]
    testsuite: Option<PathBuf>,
    /// Keeps `suite/`, `whole.txt`, `import.txt`, the logs, and DejaGnu's results for the next run
    #[arg(long, value_name = "DIR", default_value = "target/conformance")]
    work: PathBuf,
    /// The wavetest binary [default: the one built beside this program]
    #[arg(long, value_name = "PATH")]
    wavetest: Option<PathBuf>,
    /// Tests at a time [default: one a core]
    #[arg(short, long)]
    jobs: Option<usize>,
}

/// What both runners are given.
struct Setup {
    work: PathBuf,
    testsuite: PathBuf,
    gdb: PathBuf,
    triplet: String,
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
    rayon::ThreadPoolBuilder::new().num_threads(options.jobs.unwrap_or(0)).build_global()?;
    let setup = set_up(options)?;
    let wavetest = match &options.wavetest {
        Some(path) => which::which(path)?,
        None => std::env::current_exe()?.with_file_name("../wavetest"),
    };
    let scripts = if options.sample { select::sample() } else { select::scripts(&setup.testsuite, &options.tests)? };
    let (left_out, wanted): (Vec<_>, Vec<_>) =
        scripts.iter().cloned().partition(|script| select::is_unsafe(&setup.testsuite, script));
    let whole = import(&setup, &wavetest, &wanted)?;
    eprintln!("running {} whole files under DejaGnu", whole.len());
    let theirs = whole.par_iter().map(|script| dejagnu::summary(&setup, script)).collect::<Result<Vec<_>>>()?;
    eprintln!("running them under wavetest");
    let ours = run_wavetest(&setup, &wavetest, &whole)?;

    let mut statuses = BTreeMap::<&str, usize>::new();
    let (mut agreeing, mut differing) = (0, 0);
    for (script, theirs) in whole.iter().zip(&theirs) {
        let theirs = compare::results(theirs, script);
        let differences = compare::differences(&theirs, &compare::results(&ours, script));
        theirs.iter().for_each(|result| *statuses.entry(result.status).or_default() += 1);
        agreeing += usize::from(differences.is_empty());
        differing += differences.len();
        for difference in differences.iter().take(5) {
            println!("{script}: {difference}");
        }
        if differences.len() > 5 {
            println!("{script}: and {} more", differences.len() - 5);
        }
    }
    let counts: Vec<_> = statuses.iter().map(|(status, count)| format!("{count} {status}")).collect();
    println!("{:>7} files", scripts.len());
    println!("{:>7} left out: sockets, gdbserver, or killing by name", left_out.len());
    println!("{:>7} import whole", whole.len());
    println!("{agreeing:>7} of those give every result that DejaGnu gives");
    println!("{:>7} DejaGnu results in the whole files: {}", statuses.values().sum::<usize>(), counts.join(", "));
    println!("{differing:>7} differences");
    let sample_holds = !options.sample || whole.len() == scripts.len();
    let radix_bites = !options.wrong_radix || statuses.contains_key("FAIL");
    Ok(agreeing == whole.len() && !statuses.is_empty() && sample_holds && radix_bites)
}

fn output(command: &mut Command) -> Result<String> {
    let output =
        command.stderr(Stdio::inherit()).output().map_err(|cause| format!("cannot run {command:?}: {cause}"))?;
    // Both wavetest and runtest exit with 1 to say that a test failed.
    if !matches!(output.status.code(), Some(0 | 1)) {
        return Err(format!("{} ended with {}", command.get_program().display(), output.status).into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

fn set_up(options: &Options) -> Result<Setup> {
    fs::create_dir_all(&options.work)?;
    let work = options.work.canonicalize()?;
    let testsuite = match &options.testsuite {
        Some(folder) => folder.canonicalize().map_err(|cause| format!("{}: {cause}", folder.display()))?,
        None => unpack(&work)?,
    };
    let mut gdb = which::which(&options.gdb).map_err(|cause| format!("{}: {cause}", options.gdb.display()))?;
    if options.wrong_radix {
        let wrapper = work.join("gdb-radix-16");
        let real = shlex::try_quote(gdb.to_str().ok_or("the debugger's path is not UTF-8")?)?;
        fs::write(&wrapper, format!("#!/bin/sh\nexec {real} -iex 'set output-radix 16' \"$@\"\n"))?;
        fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755))?;
        gdb = wrapper;
    }
    Ok(Setup { work, testsuite, gdb, triplet: format!("{}-pc-linux-gnu", std::env::consts::ARCH) })
}

fn unpack(work: &Path) -> Result<PathBuf> {
    let testsuite = work.join("testsuite");
    if !testsuite.exists() {
        let partial = tempfile::tempdir_in(work)?;
        let mut tar = Command::new("tar");
        output(
            tar.args(["xf", DEBIAN_SOURCE, "--strip-components=2", "--wildcards", "*/gdb/testsuite"])
                .current_dir(&partial),
        )?;
        fs::rename(partial.path().join("testsuite"), &testsuite)?;
    }
    Ok(testsuite)
}

/// Imports the scripts into `suite/`, and returns those that are whole.
fn import(setup: &Setup, wavetest: &Path, scripts: &[String]) -> Result<Vec<String>> {
    eprintln!("importing {} files", scripts.len());
    let suite = setup.work.join("suite");
    if suite.join("scenarios").exists() {
        fs::remove_dir_all(suite.join("scenarios"))?;
    }
    let compiler = format!("gcc-{}", output(Command::new("gcc").arg("-dumpfullversion"))?.replace('.', "-"));
    let mut command = Command::new(wavetest);
    command.args(["import", "--force", "--triplet", &setup.triplet, "--compiler-id", &compiler, "--suite"]).arg(suite);
    let summary = output(command.args(scripts).current_dir(&setup.testsuite))?;
    let whole: Vec<String> =
        summary.lines().filter_map(|line| Some(line.strip_prefix("whole ")?.trim().into())).collect();
    fs::write(setup.work.join("import.txt"), summary + "\n")?;
    fs::write(setup.work.join("whole.txt"), whole.join("\n") + "\n")?;
    if whole.is_empty() {
        return Err("no file imports whole; import.txt in the work folder says why".into());
    }
    Ok(whole)
}

fn run_wavetest(setup: &Setup, wavetest: &Path, scripts: &[String]) -> Result<String> {
    let mut command = Command::new(wavetest);
    command
        .args(["run", "--target", "host", "--exact", "--suite", "suite", "--out", "wavetest", "--debugger"])
        .arg(&setup.gdb);
    command
        .args(["-j", &rayon::current_num_threads().to_string()])
        .args(scripts.iter().map(|script| script.trim_end_matches(".exp")));
    let console = output(command.current_dir(&setup.work))?;
    fs::write(setup.work.join("wavetest.txt"), console)?;
    Ok(String::from_utf8_lossy(&fs::read(setup.work.join("wavetest/gdb.sum"))?).into())
}
