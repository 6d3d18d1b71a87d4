//! A test's processes on this machine.

use super::copies::Copies;
use super::plain_programs::PlainPrograms;
use crate::build::Builder;
use crate::build::request::Request;
use crate::debugger::pty::{Pty, STANDARD_ARGUMENTS};
use crate::debugger::transcript::{Launch, Setting, Spawned};
use crate::debugger::{Channel, SessionError, start_up};
use crate::execute::World;
use crate::files::text_of;
use crate::matching::line_search::{LineSearch, line_end};
use crate::matching::matcher::Matcher;
use crate::process::cancel::Stopped;
use crate::process::{Child, Environment, Exit, Invocation};
use crate::results::Failure;
use crate::target::devices::Device;
use std::os::fd::RawFd;
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub struct Live<'a> {
    pub builder: &'a Builder,
    pub test: &'a str,
    pub scratch: PathBuf,
    pub devices: &'a [Device],
    /// The architectures on which the test's `requires` is false.
    pub unfit: &'a [String],
    /// The devices' lock files, which the test's processes keep held.
    pub locks: Vec<RawFd>,
    pub read_size: usize,
    pub copies: Copies<'a>,
    /// A link to the programs folder, if that folder's own path would need quoting.
    pub programs_link: Option<PathBuf>,
    pub children: Vec<Child>,
}

impl Live<'_> {
    /// Built, not inherited: the user's terminal, locale, home folder and debuginfod stay out.
    pub fn invocation(&self, argv: Vec<String>, launch: &Launch) -> Invocation {
        let scratch = text_of(&self.scratch);
        let basics =
            [("TERM", "dumb"), ("NO_COLOR", "1"), ("SHELL", "/bin/sh"), ("HOME", &scratch), ("TMPDIR", &scratch)];
        let mut env: Environment = basics.map(|(name, value)| (name.to_string(), value.to_string())).into();
        env.extend(self.builder.target.pinned_environment(self.devices));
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
        spawn: fn(&Invocation) -> std::io::Result<Child>,
        attend: impl FnOnce(&mut Child) -> (String, Result<T, Stopped>),
    ) -> (String, Result<T, SessionError>) {
        let mut child = match spawn(&self.invocation(launch.args.clone(), launch)) {
            Ok(child) => child,
            Err(cause) => {
                let program = launch.args.first().map_or("", String::as_str);
                return (String::new(), Err(SessionError::Broken(format!("cannot start {program}: {cause}"))));
            }
        };
        let (output, outcome) = attend(&mut child);
        child.stop_listening();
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
        }
    }

    fn build(&mut self, request: &Request) -> Result<String, Failure> {
        self.copies.make(request)
    }

    fn start_debugger(&mut self, launch: &Launch, is_mi: bool) -> Result<Box<dyn Channel>, SessionError> {
        let mut invocation = self.debugger_invocation(launch);
        let own_args = self.builder.target.debugger_args.len() + launch.args.len();
        let args = invocation.argv.split_off(invocation.argv.len() - own_args);
        invocation.argv.extend(start_up::annotated(&args));
        let started = Pty::start(invocation, is_mi, &self.scratch.join(".inputrc"), self.read_size);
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
        self.start(launch, Child::spawn, |child| {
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
        self.start(launch, Child::spawn_on_terminal, |child| {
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

    fn stop(&mut self, pid: i32) {
        self.children.iter_mut().filter(|child| child.pid() == pid).for_each(Child::end);
    }

    fn finish(&mut self) -> bool {
        self.children.drain(..).map(|mut child| child.kill()).filter(|gone| !gone).count() == 0
    }
}
