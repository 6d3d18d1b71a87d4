//! A test's processes as an earlier run recorded them.

use crate::build::request::Request;
use crate::debugger::replay::{RecordedProcess, Recording, Replay};
use crate::debugger::transcript::{Launch, Record, Setting, Spawned, Written};
use crate::debugger::{Channel, Event, SessionError};
use crate::execute::World;
use crate::matching::matcher::Matcher;
use crate::process::{Exit, shell_words};
use crate::results::{Failure, FailureKind};
use std::collections::VecDeque;
use std::time::Duration;

fn next_process(
    processes: &mut VecDeque<RecordedProcess>,
    file: &str,
    launch: &Launch,
) -> Result<RecordedProcess, SessionError> {
    let shown = |launch: &Launch| {
        let setting = |(name, value): (&String, &Option<String>)| match value {
            Some(value) => format!("{name}={value}"),
            None => format!("-u{name}"),
        };
        format!("`{}`", shell_words(&launch.env.iter().map(setting).chain(launch.args.clone()).collect::<Vec<_>>()))
    };
    match processes.pop_front() {
        Some(process) if process.launch == *launch => Ok(process),
        Some(process) if process.launch.takes_input != launch.takes_input => {
            Err(format!("at {file}:{}: only one of the recording and the scenario has a `send`", process.line))
        }
        Some(process) => Err(format!(
            "at {file}:{}: it starts {} where the scenario starts {}",
            process.line,
            shown(&process.launch),
            shown(launch)
        )),
        None => Err(format!("before this step: {file} does not start {}", shown(launch))),
    }
    .map_err(|place| SessionError::RecordingEnds(format!("the recording ends {place}")))
}

impl Recording {
    fn host_command<T>(
        &mut self,
        launch: &Launch,
        end: impl Fn(&Record) -> Option<T>,
    ) -> (String, Result<T, SessionError>) {
        let process =
            self.writes.replay_command().and_then(|()| next_process(&mut self.host_commands, &self.file, launch));
        let records = match process {
            Ok(process) => process.records,
            Err(trouble) => return (String::new(), Err(trouble)),
        };
        let output = records.iter().filter_map(|numbered| match &numbered.record {
            Record::Event(Event::Output(text)) => Some(text.as_str()),
            _ => None,
        });
        (output.collect(), records.iter().find_map(|numbered| end(&numbered.record)).ok_or(SessionError::TimedOut))
    }
}

impl World for Recording {
    fn setting(&self) -> Setting {
        self.setting.clone()
    }

    fn build(&mut self, request: &Request) -> Result<String, Failure> {
        let wanted = request.summary();
        let product = self.products.iter().find(|product| product.from == wanted);
        product.map(|product| product.path.clone()).ok_or_else(|| {
            FailureKind::RecordingEnds
                .failure(format!("the recording ends before this build: {} has none of {wanted:?}", self.file))
        })
    }

    fn start_debugger(&mut self, launch: &Launch, _: bool) -> Result<Box<dyn Channel>, SessionError> {
        let process = next_process(&mut self.debuggers, &self.file, launch)?;
        Ok(Box::new(Replay::new(&self.file, process, self.writes.clone())))
    }

    fn shell(&mut self, launch: &Launch, _: Duration) -> (String, Result<Exit, SessionError>) {
        self.host_command(launch, |record| match record {
            Record::Event(Event::Exited(exit)) => Some(*exit),
            _ => None,
        })
    }

    fn spawn(&mut self, launch: &Launch, _: Option<&Matcher>, _: Duration) -> (String, Result<i32, SessionError>) {
        self.host_command(launch, |record| match record {
            Record::Pid(pid) => Some(*pid),
            _ => None,
        })
    }

    fn spawned(&mut self, pid: i32) -> Option<Spawned> {
        self.spawned.iter().find(|process| process.pid == pid).cloned()
    }

    fn stop(&mut self, _: i32) {}

    fn write(&mut self, file: &Written) -> Result<(), SessionError> {
        self.writes.replay_write(file)
    }

    fn records_endings(&self) -> bool {
        self.version > 1
    }

    fn records_asides(&self) -> bool {
        self.version > 1
    }

    fn finish(&mut self) -> bool {
        true
    }
}
