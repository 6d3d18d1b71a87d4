//! A test's processes on this machine.

use super::copies::Copies;
use super::plain_programs::PlainPrograms;
use crate::build::Builder;
use crate::build::request::Request;
use crate::debugger::pty::{Pty, STANDARD_ARGUMENTS};
use crate::debugger::transcript::{Launch, ProbeAnswers, Setting, Spawned, Written};
use crate::debugger::{Channel, SessionError, start_up};
use crate::execute::{World, suite_forbid};
use crate::files::text_of;
use crate::matching::line_search::{LineSearch, line_end};
use crate::matching::matcher::Matcher;
use crate::process::cancel::Stopped;
use crate::process::inspect::Process;
use crate::process::test_wrapper::{RunningWrapper, WrapperError};
use crate::process::{Child, Environment, Exit, Invocation, Streams, TAIL_BYTES, time_bound};
use crate::results::Failure;
use crate::target::devices::Device;
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

pub struct Live<'a> {
    pub builder: &'a Builder,
    pub test: &'a str,
    pub scratch: PathBuf,
    pub devices: &'a [Device],
    /// The architectures on which the test's `requires` is false.
    pub unfit: &'a [String],
    pub probes: ProbeAnswers,
    pub probes_version: String,
    /// The devices' lock files, which the test's processes keep held.
    pub locks: Vec<RawFd>,
    pub read_size: usize,
    /// Whether the scenario forbids output, so that all of a spawned program's must be kept.
    pub forbids_output: bool,
    pub copies: Copies<'a>,
    /// A link to the programs folder, if that folder's own path would need quoting.
    pub programs_link: Option<PathBuf>,
    pub children: Vec<Child>,
    /// There from `start_wrapper` to `end_wrapper`. Declared last, so that it outlives the commands inside it.
    pub wrapper: Option<RunningWrapper>,
}

impl Live<'_> {
    /// Starts the target's test wrapper, if it has one. The test's processes then start inside it.
    pub fn start_wrapper(&mut self, timeout_factor: f64) -> Result<(), WrapperError> {
        if let Some(wrapper) = self.builder.target.test_wrapper_in(&self.scratch, timeout_factor) {
            self.wrapper = Some(wrapper.start(&self.invocation(Vec::new(), &Launch::default()))?);
        }
        Ok(())
    }

    pub fn end_wrapper(&mut self) -> Result<(), WrapperError> {
        self.wrapper.take().map_or(Ok(()), RunningWrapper::finish)
    }

    /// Built, not inherited: the user's terminal, locale, home folder and debuginfod stay out.
    fn environment(&self) -> Environment {
        if let Some(wrapper) = &self.wrapper {
            return wrapper.environment().clone();
        }
        let scratch = text_of(&self.scratch);
        let basics =
            [("TERM", "dumb"), ("NO_COLOR", "1"), ("SHELL", "/bin/sh"), ("HOME", &scratch), ("TMPDIR", &scratch)];
        let mut env: Environment = basics.map(|(name, value)| (name.to_string(), value.to_string())).into();
        env.extend(self.builder.target.pinned_environment(self.devices));
        env
    }

    pub fn invocation(&self, argv: Vec<String>, launch: &Launch) -> Invocation {
        let mut env = self.environment();
        for (name, value) in &launch.env {
            match value {
                Some(value) => env.insert(name.clone(), value.clone()),
                None => env.remove(name),
            };
        }
        let locks = self.locks.iter().copied().chain(self.copies.hold()).collect();
        Invocation { argv, env, folder: self.scratch.clone(), locks }
    }

    pub fn debugger_invocation(&self, launch: &Launch) -> Invocation {
        let target = &self.builder.target;
        let standard = STANDARD_ARGUMENTS.map(String::from);
        let argv = [&target.wrapper[..], &[text_of(&target.debugger)], &standard, &target.debugger_args, &launch.args];
        self.invocation(argv.concat(), launch)
    }

    /// Starts a host command, has `attend` listen to it, and keeps it until the test ends.
    fn start<T>(
        &mut self,
        launch: &Launch,
        streams: Streams,
        attend: impl FnOnce(&mut Child) -> (String, Result<T, Stopped>),
    ) -> (String, Result<T, SessionError>) {
        let invocation = self.invocation(launch.args.clone(), launch);
        let mut child = match Child::start(&invocation, streams, self.wrapper.as_ref()) {
            Ok(child) => child,
            Err(cause) => {
                let program = launch.args.first().map_or("", String::as_str);
                return (String::new(), Err(SessionError::Broken(format!("cannot start {program}: {cause}"))));
            }
        };
        let (output, outcome) = attend(&mut child);
        let is_all_needed = self.forbids_output || !self.builder.target.definition.forbidden.is_empty();
        child.stop_listening(output.len(), if is_all_needed { suite_forbid::MAX_SPAWNED_BYTES } else { TAIL_BYTES });
        self.children.push(child);
        (output, outcome.map_err(SessionError::from))
    }
}

impl World for Live<'_> {
    fn setting(&self) -> Setting {
        let target = &self.builder.target;
        Setting {
            test: self.test.to_string(),
            target: target.facts_for(self.devices, self.unfit),
            scratch: text_of(&self.scratch),
            programs: text_of(&self.builder.programs),
            probes: self.probes.clone(),
            probes_version: self.probes_version.clone(),
        }
    }

    fn build(&mut self, request: &Request) -> Result<String, Failure> {
        let made = self.copies.make(request);
        if made.is_err() && time_bound::reached().is_some() {
            // The bound has cut the build short, for which neither the source nor the machine is to blame.
            self.copies.machine_fault = None;
            return Err(SessionError::Cancelled.into());
        }
        made
    }

    fn start_debugger(&mut self, launch: &Launch, is_mi: bool) -> Result<Box<dyn Channel>, SessionError> {
        let mut invocation = self.debugger_invocation(launch);
        let own_args = self.builder.target.debugger_args.len() + launch.args.len();
        let args = invocation.argv.split_off(invocation.argv.len() - own_args);
        invocation.argv.extend(start_up::annotated(&args));
        let started = Pty::start(
            invocation,
            self.wrapper.as_ref(),
            is_mi,
            launch.takes_input,
            &self.scratch.join(".inputrc"),
            self.read_size,
        );
        let debugger =
            Box::new(started.map_err(|cause| SessionError::Broken(format!("cannot start the debugger: {cause}")))?);
        Ok(match &self.programs_link {
            Some(link) => {
                Box::new(PlainPrograms { debugger, folder: text_of(&self.builder.programs), link: text_of(link) })
            }
            None => debugger,
        })
    }

    /// What the command leaves in the background lives until the test ends.
    fn shell(&mut self, launch: &Launch, limit: Duration) -> (String, Result<Exit, SessionError>) {
        self.children.retain_mut(|child| child.is_alive() || matches!(child.exit(), Some(Exit::Signal(_))));
        self.start(launch, Streams::Pipe, |child| {
            let finished = child.finish(limit);
            (finished.output, finished.exit)
        })
    }

    fn spawn(
        &mut self,
        launch: &Launch,
        ready: Option<&Matcher>,
        limit: Duration,
    ) -> (String, Result<i32, SessionError>) {
        // On a terminal, stdio holds no line back.
        self.start(launch, Streams::Terminal { is_canonical: true }, |child| {
            let Some(ready) = ready else { return (String::new(), Ok(child.pid())) };
            let (mut search, mut lines, mut decoded) = (LineSearch::new(ready, 0), String::new(), 0);
            let waited = child.wait(Instant::now() + limit, |child| {
                let fresh = &child.output_bytes()[decoded..];
                let length = memchr::memrchr(b'\n', fresh).map_or(0, |at| at + 1);
                lines += &String::from_utf8_lossy(&fresh[..length]).replace("\r\n", "\n");
                decoded += length;
                let Some(found) = search.next(&lines) else { return false };
                // How much more has come by now must not change what `ready` captures.
                lines.truncate(line_end(&lines, found.range.end.max(found.range.start + 1)));
                true
            });
            (lines, waited.map(|_| child.pid()))
        })
    }

    fn spawned(&mut self, pid: i32) -> Option<Spawned> {
        let child = self.children.iter_mut().rfind(|child| child.pid() == pid)?;
        Some(Spawned { pid, exit: child.exit(), output: child.tail() })
    }

    fn let_settle(&mut self, pid: i32) {
        if let Some(child) = self.children.iter_mut().rfind(|child| child.pid() == pid) {
            super::settling::wait_for(child);
        }
    }

    fn stop(&mut self, pid: i32) {
        self.children.iter_mut().filter(|child| child.pid() == pid).for_each(Child::end);
    }

    fn processes(&self) -> Vec<Process> {
        self.children.iter().flat_map(Child::processes).collect()
    }

    fn write(&mut self, file: &Written) -> Result<(), SessionError> {
        let written = write_inside(&self.scratch, Path::new(&file.path), &file.text);
        written.map_err(|cause| SessionError::Broken(format!("cannot write {}: {cause}", file.path)))
    }

    fn finish(&mut self) -> bool {
        self.children.drain(..).map(|mut child| child.kill()).filter(|gone| !gone).count() == 0
    }
}

/// The test may have made links, and no write may go through one to a file that is not the test's own.
fn write_inside(folder: &Path, relative: &Path, text: &str) -> io::Result<()> {
    if let Some(link) =
        relative.ancestors().skip(1).find(|part| *part != Path::new("") && folder.join(part).is_symlink())
    {
        return Err(io::Error::other(format!("{} is a link", link.display())));
    }
    let path = folder.join(relative);
    fs::create_dir_all(path.parent().unwrap_or(folder))?;
    let old = path.symlink_metadata().ok();
    if old.is_some() {
        fs::remove_file(&path)?;
    }
    fs::write(&path, text)?;
    old.filter(fs::Metadata::is_file).map_or(Ok(()), |old| fs::set_permissions(&path, old.permissions()))
}
