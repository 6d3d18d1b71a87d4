//! Hands `cargo test` over to the installed wavetest: `WAVETEST_BIN`, else the one on `PATH`.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let wavetest = std::env::var_os("WAVETEST_BIN").unwrap_or("wavetest".into());
    let cause = Command::new(&wavetest).arg("libtest").args(std::env::args_os().skip(1)).exec();
    eprintln!("error: cannot start {wavetest:?}: {cause}; put wavetest on PATH, or set WAVETEST_BIN");
    ExitCode::from(2)
}
