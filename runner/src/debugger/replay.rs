//! A recorded debugger.

use super::transcript::{self, Launch, Product, Record, Setting};
use super::{Channel, Event, Input, SessionError};
use crate::files::Cannot;
use anyhow::{Result, anyhow};
use std::collections::VecDeque;
use std::path::Path;
use std::time::Instant;

/// What one process said and was told, with transcript line numbers.
pub struct Take {
    pub launch: Launch,
    pub line: usize,
    pub records: VecDeque<(usize, Record)>,
}

/// A transcript, sorted by process.
pub struct Recording {
    pub file: String,
    pub setting: Setting,
    pub products: Vec<Product>,
    pub debuggers: VecDeque<Take>,
    pub host_commands: VecDeque<Take>,
}

impl Recording {
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).cannot("read the recording", path)?;
        Self::parse(&path.display().to_string(), &text)
    }

    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let mut records = transcript::parse(text).map_err(|cause| anyhow!("{file}:{cause}"))?.into_iter();
        let Some((_, Record::Setting(setting))) = records.next() else {
            return Err(anyhow!("{file}:2: expected a (setting) record"));
        };
        let (mut products, mut debuggers, mut host_commands) = (Vec::new(), VecDeque::new(), VecDeque::new());
        let (mut in_host_command, mut in_sync) = (false, false);
        for (line, record) in records {
            let take = |launch| Take { launch, line, records: VecDeque::new() };
            match record {
                Record::Built(product) => products.push(product),
                Record::Debugger(launch) => debuggers.push_back(take(launch)),
                Record::Shell(launch) | Record::Spawn(launch) => {
                    host_commands.push_back(take(launch));
                    in_host_command = true;
                }
                // An edited scenario may sync in other places, so syncs are made up as it asks.
                Record::Input(Input::Sync) => in_sync = true,
                Record::Event(Event::Prompt) if in_sync => in_sync = false,
                Record::Setting(_) | Record::Waited(_) | Record::Stop(_) | Record::Note(_) => {}
                _ => {
                    let takes = if in_host_command { &mut host_commands } else { &mut debuggers };
                    in_host_command &= matches!(record, Record::Event(Event::Output(_)));
                    takes.back_mut().into_iter().for_each(|take| take.records.push_back((line, record.clone())));
                }
            }
        }
        Ok(Self { file: file.to_string(), setting, products, debuggers, host_commands })
    }
}

pub struct Replay {
    file: String,
    records: VecDeque<(usize, Record)>,
    /// Events from before the latest input that were not asked for in time.
    overdue: VecDeque<Event>,
    line: usize,
}

impl Replay {
    pub fn new(file: &str, take: Take) -> Self {
        Self { file: file.to_string(), records: take.records, overdue: VecDeque::new(), line: take.line }
    }

    fn ends(&self, detail: String) -> SessionError {
        let line = self.records.front().map_or(self.line, |(line, _)| *line);
        SessionError::RecordingEnds(format!("the recording ends at {}:{line}: {detail}", self.file))
    }

    fn next_unless_input(&mut self) -> Option<Record> {
        if matches!(self.records.front()?, (_, Record::Input(_))) {
            return None;
        }
        let (line, record) = self.records.pop_front()?;
        self.line = line;
        Some(record)
    }
}

fn describe(input: &Input) -> String {
    match input {
        Input::Line(text) | Input::Answer(text) => format!("`{text}`"),
        Input::Sync | Input::Interrupt => "Ctrl-C".to_string(),
    }
}

impl Channel for Replay {
    fn send(&mut self, input: &Input, _: Instant) -> Result<(), SessionError> {
        while let Some(record) = self.next_unless_input() {
            if let Record::Event(event) = record {
                self.overdue.push_back(event);
            }
        }
        match self.records.front() {
            _ if *input == Input::Sync => self.overdue.push_back(Event::Prompt),
            Some((_, Record::Input(recorded))) if recorded == input => drop(self.records.pop_front()),
            Some((_, Record::Input(recorded))) => {
                return Err(self.ends(format!(
                    "it has {} where the scenario sends {}",
                    describe(recorded),
                    describe(input)
                )));
            }
            _ => return Err(self.ends(format!("it has no more commands, and the scenario sends {}", describe(input)))),
        }
        Ok(())
    }

    fn next(&mut self, _: Instant) -> Result<Event, SessionError> {
        match self.overdue.pop_front().map(Record::Event).or_else(|| self.next_unless_input()) {
            Some(Record::Event(event)) => Ok(event),
            Some(Record::TimedOut) => Err(SessionError::TimedOut),
            _ => Err(self.ends("it holds no more output for this step".to_string())),
        }
    }
}
