//! Timing whole processes, in turn.

use std::io::Result;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

pub const RUN: &str = r#"exec "$WAVETEST" run"#;

pub const ROUNDS: usize = 7;
/// For work that takes long, or a ratio that need not be exact.
pub const FEW_ROUNDS: usize = 3;

/// A shell command, and one that prepares for it and is not timed.
pub struct Contender {
    before: String,
    command: String,
    /// Whether only the time between the command's two stamps counts.
    is_stamped: bool,
}

pub fn timed(command: impl Into<String>) -> Contender {
    Contender { before: "true".to_string(), command: command.into(), is_stamped: false }
}

impl Contender {
    pub fn after(self, before: &str) -> Self {
        Self { before: before.to_string(), ..self }
    }

    pub fn on_one_core(self) -> Self {
        Self { command: format!("taskset -cp 0 $$; {}", self.command), ..self }
    }

    /// Counts only part of the command, which writes `date +%s.%N` to the files `start` and `end`.
    pub fn between_stamps(self) -> Self {
        Self { is_stamped: true, ..self }
    }
}

/// One value a round.
#[derive(Default)]
pub struct Runs {
    seconds: Vec<f64>,
    megabytes: Vec<f64>,
}

impl Runs {
    pub fn seconds(&self) -> f64 {
        median(self.seconds.clone())
    }

    /// The peak memory of its largest process.
    pub fn megabytes(&self) -> f64 {
        median(self.megabytes.clone())
    }

    /// The median of each round's ratio, which holds when the machine's speed drifts.
    pub fn over(&self, other: &Runs) -> f64 {
        median(self.seconds.iter().zip(&other.seconds).map(|(own, other)| own / other).collect())
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Runs the contenders in turn: one round to warm up, then the counted ones.
pub fn race<const N: usize>(folder: &Path, rounds: usize, contenders: [Contender; N]) -> Result<[Runs; N]> {
    let mut all = [(); N].map(|()| Runs::default());
    for round in 0..=rounds {
        for (contender, runs) in contenders.iter().zip(&mut all) {
            run(folder, &contender.before)?;
            let mut cost = run(folder, &contender.command)?;
            if contender.is_stamped {
                cost.seconds = take_stamp(&folder.join("end"))? - take_stamp(&folder.join("start"))?;
            }
            if round > 0 {
                runs.seconds.push(cost.seconds);
                runs.megabytes.push(cost.megabytes);
            }
        }
    }
    Ok(all)
}

/// Deletes the file, so that a later round cannot pass with this one's stamp.
fn take_stamp(path: &Path) -> Result<f64> {
    let text = std::fs::read_to_string(path)?;
    std::fs::remove_file(path)?;
    text.trim().parse().map_err(std::io::Error::other)
}

pub struct Cost {
    pub seconds: f64,
    megabytes: f64,
}

/// A command that fails is an error: nobody gets a good time for not doing the work.
pub fn run(folder: &Path, script: &str) -> Result<Cost> {
    let log = std::fs::File::create(folder.join("output.log"))?;
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(folder).stdin(Stdio::null()).stderr(log.try_clone()?).stdout(log);
    shell.env("WAVETEST", env!("CARGO_BIN_EXE_wavetest")).env("WAVETEST_TARGET", "host").env_remove("LD_LIBRARY_PATH");
    let began = Instant::now();
    let pid = shell.spawn()?.id() as i32;
    // SAFETY: wait4 fills in the two zeroed values.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
        libc::wait4(pid, &mut status, 0, &mut usage);
        (status, usage)
    };
    match status {
        0 => Ok(Cost { seconds: began.elapsed().as_secs_f64(), megabytes: usage.ru_maxrss as f64 * 1024.0 / 1e6 }),
        _ => Err(std::io::Error::other(format!("`{script}` failed; see {}/output.log", folder.display()))),
    }
}
