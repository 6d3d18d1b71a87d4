//! A recorded debugger.

use super::recorded_writes::RecordedWrites;
use super::transcript::{self, Launch, NumberedRecord, Product, ProgramFiles, Record, Setting, Spawned};
use super::{Channel, Event, Input, SessionError, mi};
use crate::files::Cannot;
use crate::results::Failure;
use anyhow::{Result, anyhow};
use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::{Duration, Instant};

/// What one process said and was told.
pub struct RecordedProcess {
    pub launch: Launch,
    /// The line of the transcript that starts it.
    pub line: usize,
    pub records: VecDeque<NumberedRecord>,
    /// The seconds waited, by the line of the timeout that ended the wait.
    pauses: HashMap<usize, f64>,
}

/// A transcript, sorted by process.
pub struct Recording {
    pub file: String,
    pub version: u32,
    pub setting: Setting,
    pub products: Vec<Product>,
    pub files: ProgramFiles,
    pub debuggers: VecDeque<RecordedProcess>,
    pub host_commands: VecDeque<RecordedProcess>,
    pub spawned: Vec<Spawned>,
    pub writes: RecordedWrites,
    /// Those that no reply shows.
    pub failures: Vec<Failure>,
}

impl Recording {
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).cannot("read the recording", path)?;
        Self::parse(&path.display().to_string(), &text)
    }

    /// Reads only the start of the file.
    pub fn read_setting(path: &Path) -> Result<Setting> {
        let lines = std::io::BufRead::lines(std::io::BufReader::new(File::open(path).cannot("read", path)?));
        let head: Vec<String> = lines.take(2).collect::<Result<_, _>>().cannot("read", path)?;
        Ok(Self::parse(&path.display().to_string(), &head.join("\n"))?.setting)
    }

    /// Reads only the end of the file, where they are listed.
    pub fn read_files(path: &Path) -> Result<ProgramFiles> {
        Ok(transcript::files_in(&last_line(path).cannot("read", path)?))
    }

    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let mut records = transcript::parse(text).map_err(|cause| anyhow!("{file}:{cause}"))?.into_iter();
        let Some(NumberedRecord { record: Record::Setting(setting), .. }) = records.next() else {
            return Err(anyhow!("{file}:2: expected a (setting) record"));
        };
        let mut products = Vec::new();
        let mut files = ProgramFiles::new();
        let mut debuggers = VecDeque::<RecordedProcess>::new();
        let mut host_commands = VecDeque::new();
        let mut in_host_command = false;
        let mut spawned = Vec::new();
        let mut failures = Vec::new();
        let writes = RecordedWrites::default();
        for NumberedRecord { line, record } in records {
            if matches!(record, Record::Input(Input::Line(_)) | Record::Shell(_) | Record::Spawn(_)) {
                writes.record_command();
            }
            let process = |launch| RecordedProcess { launch, line, records: VecDeque::new(), pauses: HashMap::new() };
            match record {
                Record::Built(product) => products.push(product),
                Record::Files(more) => files.extend(more),
                Record::Debugger(launch) => debuggers.push_back(process(launch)),
                Record::Shell(launch) | Record::Spawn(launch) => {
                    host_commands.push_back(process(launch));
                    in_host_command = true;
                }
                Record::Spawned(process) => spawned.push(process),
                Record::Write(file) => writes.record_write(file),
                Record::Failed(failure) => failures.push(failure),
                Record::Waited(seconds) => {
                    if let Some(process) = debuggers.back_mut()
                        && let Some(NumberedRecord { line, record: Record::TimedOut }) = process.records.back()
                    {
                        process.pauses.entry(*line).or_insert(seconds);
                    }
                }
                Record::Setting(_) | Record::Stop(_) | Record::Note(_) => {}
                _ => {
                    let processes = if in_host_command { &mut host_commands } else { &mut debuggers };
                    // A host command's records end with the first one that is not output.
                    if !matches!(record, Record::Event(Event::Output(_))) {
                        in_host_command = false;
                    }
                    if let Some(process) = processes.back_mut() {
                        process.records.push_back(NumberedRecord { line, record });
                    }
                }
            }
        }
        let version = transcript::version(text).unwrap_or_default();
        Ok(Self {
            file: file.to_string(),
            version,
            setting: *setting,
            products,
            files,
            debuggers,
            host_commands,
            spawned,
            writes,
            failures,
        })
    }
}

fn last_line(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    let mut wanted = 4096;
    loop {
        let mut end = Vec::new();
        file.seek(SeekFrom::Start(length.saturating_sub(wanted)))?;
        file.read_to_end(&mut end)?;
        match String::from_utf8_lossy(&end).trim_end().rsplit_once('\n') {
            Some((_, line)) => return Ok(line.to_string()),
            None if wanted >= length => return Ok(String::new()),
            None => wanted *= 8,
        }
    }
}

pub struct Replay {
    file: String,
    records: VecDeque<NumberedRecord>,
    /// Events from before the latest input that were not asked for in time.
    overdue: VecDeque<Event>,
    pauses: HashMap<usize, f64>,
    writes: RecordedWrites,
    line: usize,
}

impl Replay {
    pub fn new(file: &str, process: RecordedProcess, writes: RecordedWrites) -> Self {
        let RecordedProcess { records, pauses, line, .. } = process;
        Self { file: file.to_string(), records, overdue: VecDeque::new(), pauses, writes, line }
    }

    fn recording_ends(&self, detail: String) -> SessionError {
        let line = self.records.front().map_or(self.line, |next| next.line);
        SessionError::RecordingEnds(format!("the recording ends at {}:{line}: {detail}", self.file))
    }

    fn next_unless_input(&mut self) -> Option<Record> {
        if matches!(self.records.front()?.record, Record::Input(_)) {
            return None;
        }
        let NumberedRecord { line, record } = self.records.pop_front()?;
        self.line = line;
        Some(record)
    }

    fn next_input(&self) -> Option<&Input> {
        match &self.records.front()?.record {
            Record::Input(input) => Some(input),
            _ => None,
        }
    }

    /// Moves the events before the next input to `overdue`.
    fn skip_to_input(&mut self) {
        while let Some(record) = self.next_unless_input() {
            if let Record::Event(event) = record {
                self.overdue.push_back(event);
            }
        }
    }

    /// An edited scenario may sync, and ask aside, in other places. This takes out the sync or the
    /// aside that comes next, if one does, with its answer.
    fn skip_own_input(&mut self) -> bool {
        let keeps_output = match self.next_input() {
            Some(Input::Sync) => true,
            Some(Input::Aside(_)) => false,
            _ => return false,
        };
        self.records.pop_front();
        while let Some(Record::Event(event)) = self.next_unless_input() {
            match event {
                Event::Prompt => break,
                Event::Accepted => {}
                Event::Output(_) if !keeps_output => {}
                Event::Output(text) => self.overdue.push_back(Event::Output(mi::without_sync_result(&text))),
                other => self.overdue.push_back(other),
            }
        }
        true
    }
}

fn describe(input: &Input) -> String {
    match input {
        Input::Line(text) | Input::Answer(text) | Input::Aside(text) => format!("`{text}`"),
        Input::Typed(text) => format!("{text:?} for the program"),
        Input::Sync => "a sync".to_string(),
        Input::Interrupt => "Ctrl-C".to_string(),
        Input::Quit | Input::Terminate => "no more commands".to_string(),
    }
}

impl Channel for Replay {
    fn send(&mut self, input: &Input, _: Instant) -> Result<(), SessionError> {
        self.skip_to_input();
        if *input == Input::Sync && self.next_input() != Some(input) {
            self.overdue.push_back(Event::Prompt);
            return Ok(());
        }
        while self.next_input() != Some(input) && self.skip_own_input() {
            self.skip_to_input();
        }
        let sent = describe(input);
        match self.next_input() {
            Some(recorded) if recorded == input => {
                if matches!(input, Input::Line(_)) {
                    self.writes.replay_command()?;
                }
                self.records.pop_front();
                // What is overdue came before this input, so it is no part of the reply.
                if !self.overdue.is_empty() && matches!(input, Input::Line(_) | Input::Aside(_)) {
                    self.overdue.push_back(Event::Accepted);
                }
                Ok(())
            }
            None | Some(Input::Quit | Input::Terminate) => {
                Err(self.recording_ends(format!("it has no more commands, and the scenario sends {sent}")))
            }
            Some(recorded) => {
                Err(self.recording_ends(format!("it has {} where the scenario sends {sent}", describe(recorded))))
            }
        }
    }

    fn next(&mut self, _: Instant) -> Result<Event, SessionError> {
        while self.overdue.is_empty() && self.skip_own_input() {}
        if let Some(event) = self.overdue.pop_front() {
            return Ok(event);
        }
        match self.next_unless_input() {
            Some(Record::Event(event)) => Ok(event),
            Some(Record::TimedOut) => Err(SessionError::TimedOut),
            _ => Err(self.recording_ends("it holds no more output for this step".to_string())),
        }
    }

    fn waiting(&mut self) -> Vec<Event> {
        self.skip_to_input();
        self.overdue.drain(..).collect()
    }

    fn confirm_pause(&self, time: Duration) -> Result<(), SessionError> {
        match self.pauses.get(&self.line) {
            // A transcript rounds to milliseconds.
            Some(seconds) if seconds + 0.001 < time.as_secs_f64() => {
                Err(self.recording_ends(format!("it waited {seconds}s where the scenario waits {time:?}")))
            }
            _ => Ok(()),
        }
    }

    fn accepts(&self, input: &Input) -> bool {
        for NumberedRecord { record, .. } in &self.records {
            match record {
                Record::Input(recorded) if recorded == input => return true,
                Record::Event(_) => {}
                // A later `quiet` or `wait` needs this record, and a sync would pass over it.
                _ if *input == Input::Sync => return false,
                Record::Input(Input::Sync | Input::Aside(_) | Input::Answer(_)) | Record::TimedOut => {}
                _ => return false,
            }
        }
        false
    }
}
