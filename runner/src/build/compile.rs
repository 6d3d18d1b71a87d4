//! Running the commands of one build.

use super::inputs::Places;
use super::machine_fault::{FailedCommand, MachineFault};
use super::private_values::PrivateValues;
use super::recipe::CompilerCall;
use super::{cache, hip_syntax};
use crate::files::{self, Cannot, text_of};
use crate::process::trace::{self, Trace, Use};
use crate::process::{Environment, Invocation, cancel};
use anyhow::{Result, bail};
use std::path::Path;
use std::time::Duration;

/// Apart from step timeouts: a slow compiler is not a slow debugger.
const COMPILE_LIMIT: Duration = Duration::from_secs(900);

pub struct Compilation<'a> {
    env: Environment,
    places: &'a Places,
    /// The build's folder in the cache.
    folder: &'a Path,
    private_values: &'a PrivateValues,
    /// The commands so far, and what they printed.
    pub log: String,
    pub trace: Trace,
}

impl<'a> Compilation<'a> {
    pub fn new(env: &Environment, places: &'a Places, folder: &'a Path, private_values: &'a PrivateValues) -> Self {
        let mut env = env.clone();
        env.insert("TMPDIR".to_string(), text_of(&folder.join(cache::TEMPORARY)));
        Self { env, places, folder, private_values, log: String::new(), trace: Trace::default() }
    }

    /// The error is a `MachineFault` if the source is not to blame.
    pub fn run(&mut self, step: &CompilerCall) -> Result<()> {
        if cancel::is_requested() {
            bail!("the build was interrupted");
        }
        let working_folder = if self.places.programs.is_dir() { &self.places.programs } else { self.folder };
        let invocation = Invocation {
            argv: step.argv.clone(),
            env: self.env.clone(),
            folder: working_folder.to_path_buf(),
            locks: Vec::new(),
        };
        self.log += &format!("$ {}\n", self.private_values.shown(&step.argv));
        let started = trace::run(&invocation, self.folder, COMPILE_LIMIT, &mut self.trace);
        let finished = started.cannot("start", Path::new(&step.argv[0])).map_err(MachineFault::of)?;
        let output = anstream::adapter::strip_str(&finished.output).to_string();
        self.log += &output;

        let wrote_nothing = (!step.output.is_file()).then(|| "exited with code 0 but wrote no file".to_string());
        if let Some(failure) = finished.failure().or(wrote_nothing) {
            if let Ok(exit) = finished.exit {
                let (fatal_signals, own_text) = (&self.trace.fatal_signals, &self.own_text(step));
                let command = FailedCommand { exit, output: &output, fatal_signals, folder: self.folder, own_text };
                if let Some(cause) = command.machine_fault() {
                    return Err(MachineFault(cause).into());
                }
            }
            bail!("the compiler {failure}");
        }
        if step.rewrite {
            let unit = std::fs::read(&step.output).cannot("read", &step.output).map_err(MachineFault::of)?;
            files::replace_with(&step.output, hip_syntax::rewrite(&unit)).map_err(MachineFault::of)?;
        }
        Ok(())
    }

    /// The command, and the texts in the programs folder that it names or that the build has read.
    fn own_text(&self, step: &CompilerCall) -> String {
        let read = self.trace.accesses.iter().filter(|(_, access)| access.used == Use::Read).map(|(path, _)| path);
        let paths = read.chain(&step.argv[1..]).map(|path| self.places.programs.join(path));
        let texts =
            paths.filter(|path| self.places.is_in_programs(path)).filter_map(|path| files::read_text(&path).ok());
        texts.chain(step.argv.iter().cloned()).collect()
    }
}
