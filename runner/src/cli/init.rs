//! `wavetest init`.

use crate::exit_code;
use crate::files::{self, Cannot, text_of};
use crate::process::shell_words;
use crate::report::console::say;
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  wavetest init gpu-tests && cd gpu-tests && wavetest run";

/// Cargo leaves a folder with a `Cargo.toml` out of a package, hence the `.in`.
const STARTER: [(&str, &str); 6] = [
    ("scenarios/square.toml", include_str!("starter/scenarios/square.toml")),
    ("programs/square.hip", include_str!("starter/programs/square.hip")),
    ("wavetest.toml", include_str!("starter/wavetest.toml")),
    ("Cargo.toml", include_str!("starter/Cargo.toml.in")),
    ("tests/scenarios.rs", include_str!("starter/tests/scenarios.rs")),
    (".taplo.toml", include_str!("starter/taplo.toml")),
];
const CARGO_CONFIG: &str = ".cargo/config.toml";

/// Make a small working suite, with its `cargo test` hook-up
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Where to make it; no file there is overwritten
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

pub fn main(Arguments { folder }: Arguments) -> Result<u8> {
    let mut files: Vec<_> = STARTER.iter().map(|(name, text)| (*name, text.to_string())).collect();
    files.push(("scenario.schema.json", super::schema::text()));
    let is_taken = |name: &&str| folder.join(name).symlink_metadata().is_ok();
    let taken: Vec<_> = files.iter().map(|(name, _)| *name).filter(is_taken).collect();
    if !taken.is_empty() {
        let help = "name a new folder, as in `wavetest init gpu-tests`";
        bail!("{} already has {}; nothing was written\n  help: {help}", folder.display(), taken.join(", "));
    }
    let mut ignored = "/target/\n".to_string();
    if let Some(config) = cargo_config()?.filter(|_| !is_taken(&CARGO_CONFIG)) {
        files.push((CARGO_CONFIG, config));
        ignored += &format!("/{CARGO_CONFIG}\n");
    }
    files.extend(Some((".gitignore", ignored)).filter(|(name, _)| !is_taken(name)));
    files::create_folder(&folder.join("expected"))?;
    for (name, text) in files {
        files::replace_with(&folder.join(name), text)?;
        say(format!("wrote {}", folder.join(name).display()));
    }
    say("\nNext:");
    if folder != Path::new(".") {
        say(format!("  cd {}", shell_words(&[text_of(&folder)])));
    }
    say("  wavetest run        # or: cargo test\n  wavetest record square.hip --save scenarios/first.toml");
    Ok(exit_code::SUCCESS)
}

/// Tells `cargo test` where this program is, if `PATH` does not.
fn cargo_config() -> Result<Option<String>> {
    let this = std::env::current_exe().cannot("find", Path::new("the wavetest program"))?;
    let is_on_path = which::which("wavetest").is_ok_and(|found| found.canonicalize().is_ok_and(|found| found == this));
    let path = toml::Value::from(text_of(&this));
    Ok((!is_on_path)
        .then(|| format!("# For this machine only: wavetest was not on PATH.\n[env]\nWAVETEST_BIN = {path}\n")))
}
