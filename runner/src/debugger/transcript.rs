//! A test's transcript: the log that people read is also the recording that `--replay` reads.
//!
//! One record a line. Output lines begin with `| `, so no output can pass for a record or a result.

use super::{Event, Input};
use crate::process::Exit;
use crate::results::Failure;
use crate::target::facts::Facts;
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::rc::Rc;

pub const FILE: &str = "transcript.log";
const HEADER: &str = "wavetest transcript ";
const VERSION: u32 = 2;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub test: String,
    pub target: Facts,
    pub scratch: String,
    pub programs: String,
    /// Those that the test asks about.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub probes: ProbeAnswers,
    /// A hash of those probes as they were written.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub probes_version: String,
}

pub type ProbeAnswers = BTreeMap<String, ProbeAnswer>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProbeAnswer {
    Yes,
    No,
    /// The probe could not tell, for this cause.
    Error(String),
}

/// A file that a `write` step put in the scratch folder.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Written {
    pub path: String,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Product {
    /// The sources and the scenario's flags.
    pub from: Vec<String>,
    pub path: String,
}

/// A hash of each of the suite's files and folders that the replies came from, by its path in the suite.
pub type ProgramFiles = BTreeMap<String, String>;

/// What the scenario asks of a process; the target adds the rest.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub args: Vec<String>,
    /// `None` unsets.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, Option<String>>,
    /// For a debugger: the scenario types to its program, which so needs a terminal of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub takes_input: bool,
}

/// What became of a spawned process by the time it was stopped, or the test ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Spawned {
    pub pid: i32,
    /// `None` if it was still running.
    pub exit: Option<Exit>,
    /// The end of what it printed after it was ready.
    pub output: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Record {
    Setting(Box<Setting>),
    Built(Product),
    /// Version 0.1 wrote none.
    Files(ProgramFiles),
    Debugger(Launch),
    Input(Input),
    Event(Event),
    TimedOut,
    /// Seconds spent in a `wait` or a `quiet`.
    Waited(f64),
    /// Followed by its output and its exit or timeout.
    Shell(Launch),
    /// Followed by its output so far and its pid.
    Spawn(Launch),
    Write(Written),
    Pid(i32),
    Stop(i32),
    Spawned(Spawned),
    /// A failure that no reply shows, such as the test wrapper's. A replay repeats it.
    Failed(Failure),
    /// A result or a remark, which replay passes over.
    Note(String),
}

/// A record and the line of the transcript on which it begins.
#[derive(Debug, Clone)]
pub struct NumberedRecord {
    pub line: usize,
    pub record: Record,
}

/// Cheap to clone; all clones write to one file.
#[derive(Clone)]
pub struct Transcript(Rc<RefCell<Writer>>);

struct Writer {
    file: BufWriter<Box<dyn Write>>,
    lines: usize,
    in_line: bool,
    error: Option<io::Error>,
    /// Every record but output, for `repro.sh`.
    outline: Vec<Record>,
    listener: Option<Listener>,
}

type Listener = Box<dyn Fn(&Record)>;

impl Transcript {
    pub fn new(file: impl Write + 'static) -> Self {
        let file: Box<dyn Write> = Box::new(file);
        let mut writer = Writer {
            file: BufWriter::with_capacity(1 << 16, file),
            lines: 0,
            in_line: false,
            error: None,
            outline: Vec::new(),
            listener: None,
        };
        writer.line(&format!("{HEADER}{VERSION}"));
        Self(Rc::new(RefCell::new(writer)))
    }

    /// `listener` sees each later record as it is made.
    pub fn listen(&self, listener: impl Fn(&Record) + 'static) {
        self.0.borrow_mut().listener = Some(Box::new(listener));
    }

    pub fn record(&self, record: Record) {
        let mut writer = self.0.borrow_mut();
        writer.listener.iter().for_each(|listener| listener(&record));
        match &record {
            Record::Event(Event::Output(text)) => return writer.output(text),
            Record::Note(text) => return writer.line(text),
            _ => writer.line(&line_of(&record)),
        }
        writer.outline.push(record);
    }

    /// Text for people, in lines that cannot pass for a record or a result.
    pub fn remark(&self, text: &str) {
        text.lines().for_each(|line| self.record(Record::Note(format!("# {}", crate::text::visible(line)))));
    }

    pub fn event(&self, event: &Event) {
        match event {
            Event::Output(text) if self.0.borrow().listener.is_none() => self.0.borrow_mut().output(text),
            _ => self.record(Record::Event(event.clone())),
        }
    }

    /// The number of the line that the next record gets.
    pub fn next_line(&self) -> usize {
        let writer = self.0.borrow();
        // An unfinished line gets its end first, and then a line "(no newline)".
        let pending_lines = if writer.in_line { 2 } else { 0 };
        writer.lines + pending_lines + 1
    }

    /// Gives the outline, or the first error met in writing.
    pub fn finish(&self) -> io::Result<Vec<Record>> {
        let mut writer = self.0.borrow_mut();
        writer.end_line();
        if let Some(error) = writer.error.take() {
            return Err(error);
        }
        writer.file.flush()?;
        Ok(std::mem::take(&mut writer.outline))
    }
}

impl Writer {
    fn write(&mut self, text: &str) {
        if let Err(error) = self.file.write_all(text.as_bytes()) {
            self.error.get_or_insert(error);
        }
    }

    fn end_line(&mut self) {
        if std::mem::take(&mut self.in_line) {
            self.write("\n(no newline)\n");
            self.lines += 2;
        }
    }

    fn line(&mut self, line: &str) {
        self.end_line();
        self.write(line);
        self.write("\n");
        self.lines += 1;
    }

    fn output(&mut self, mut text: &str) {
        while !text.is_empty() {
            if !self.in_line {
                self.write("| ");
                self.in_line = true;
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', text.as_bytes()) else {
                return self.write(text);
            };
            self.write(&text[..end]);
            self.write("\n");
            self.lines += 1;
            self.in_line = false;
            // Tools that read logs take a bare CR for a line end.
            if text.as_bytes()[end] == b'\r' {
                self.line("(carriage return)");
            }
            text = &text[end + 1..];
        }
    }
}

fn line_of(record: &Record) -> String {
    fn tagged(tag: &str, value: &impl Serialize) -> String {
        format!("({tag}) {}", serde_json::to_string(value).unwrap_or_default())
    }
    match record {
        Record::Setting(setting) => tagged("setting", setting),
        Record::Built(product) => tagged("built", product),
        Record::Files(files) => tagged("files", files),
        Record::Debugger(launch) => tagged("debugger", launch),
        Record::Input(Input::Line(line)) => format!("> {line}"),
        Record::Input(Input::Answer(answer)) => tagged("answer", answer),
        Record::Input(Input::Typed(text)) => tagged("typed", text),
        Record::Write(file) => tagged("write", file),
        Record::Input(Input::Aside(command)) => tagged("aside", command),
        Record::Input(Input::Sync) => "(sync)".to_string(),
        Record::Input(Input::Interrupt) => "(interrupt)".to_string(),
        Record::Input(Input::Quit) => "(quit)".to_string(),
        Record::Input(Input::Terminate) => "(terminate)".to_string(),
        Record::Event(Event::Accepted) => "(reply begins)".to_string(),
        Record::Event(Event::SanitizerReport(line)) => tagged("sanitizer", line),
        Record::Spawned(spawned) => tagged("spawned", spawned),
        Record::Failed(failure) => tagged("failed", failure),
        Record::Event(Event::Prompt) => "(gdb)".to_string(),
        Record::Event(Event::Continuation) => "(more)".to_string(),
        Record::Event(Event::Question(question)) => tagged("question", question),
        Record::Event(Event::Exited(exit)) => tagged("exit", exit),
        Record::TimedOut => "(time is up)".to_string(),
        Record::Waited(seconds) => format!("(waited) {seconds:.3}"),
        Record::Shell(launch) => tagged("shell", launch),
        Record::Spawn(launch) => tagged("spawn", launch),
        Record::Pid(pid) => tagged("pid", pid),
        Record::Stop(pid) => tagged("stop", pid),
        Record::Event(Event::Output(text)) | Record::Note(text) => text.clone(),
    }
}

pub fn version(text: &str) -> Option<u32> {
    text.trim_start_matches('\u{feff}').lines().next()?.strip_prefix(HEADER)?.parse().ok()
}

/// Empty unless `line` is the record of the files.
pub fn files_in(line: &str) -> ProgramFiles {
    line.strip_prefix("(files) ").and_then(|files| serde_json::from_str(files).ok()).unwrap_or_default()
}

/// Errors begin with a line number.
pub fn parse(text: &str) -> Result<Vec<NumberedRecord>, String> {
    let lines = (1..).zip(text.lines()).skip(1);
    match version(text) {
        Some(1..=VERSION) => {}
        Some(newer) => return Err(format!("1: transcript format {newer} needs a newer wavetest")),
        None => return Err("1: this is not a wavetest transcript".to_string()),
    }
    let mut records: Vec<NumberedRecord> = Vec::new();
    for (number, line) in lines {
        let tag_length = match line.chars().next() {
            Some('(') => line.find(')').map_or(line.len(), |at| at + 1),
            Some('|' | '>') => 1,
            _ => line.len(),
        };
        let (tag, rest) = line.split_at(tag_length);
        // Editors strip the space from an empty "| " line.
        let rest = rest.strip_prefix(' ').unwrap_or(rest);
        let output = match records.last_mut() {
            Some(NumberedRecord { record: Record::Event(Event::Output(text)), .. }) => Some(text),
            _ => None,
        };
        match (tag, output) {
            ("|", Some(text)) => text.extend([rest, "\n"]),
            ("(no newline)", Some(text)) => _ = text.pop(),
            ("(carriage return)", Some(text)) => {
                if text.pop().is_some() {
                    text.push('\r');
                }
            }
            _ => {
                let record = record_of(tag, rest).map_err(|cause| format!("{number}: {cause}"))?;
                records.push(NumberedRecord { line: number, record });
            }
        }
    }
    Ok(records)
}

fn record_of(tag: &str, rest: &str) -> Result<Record, serde_json::Error> {
    use serde_json::from_str;
    Ok(match tag {
        "|" => Record::Event(Event::Output(format!("{rest}\n"))),
        ">" => Record::Input(Input::Line(rest.to_string())),
        "(setting)" => Record::Setting(from_str(rest)?),
        "(built)" => Record::Built(from_str(rest)?),
        "(files)" => Record::Files(from_str(rest)?),
        "(debugger)" => Record::Debugger(from_str(rest)?),
        "(answer)" => Record::Input(Input::Answer(from_str(rest)?)),
        "(typed)" => Record::Input(Input::Typed(from_str(rest)?)),
        "(write)" => Record::Write(from_str(rest)?),
        "(aside)" => Record::Input(Input::Aside(from_str(rest)?)),
        "(sync)" => Record::Input(Input::Sync),
        "(interrupt)" => Record::Input(Input::Interrupt),
        "(quit)" => Record::Input(Input::Quit),
        "(terminate)" => Record::Input(Input::Terminate),
        "(reply begins)" => Record::Event(Event::Accepted),
        "(sanitizer)" => Record::Event(Event::SanitizerReport(from_str(rest)?)),
        "(spawned)" => Record::Spawned(from_str(rest)?),
        "(failed)" => Record::Failed(from_str(rest)?),
        "(gdb)" => Record::Event(Event::Prompt),
        "(more)" => Record::Event(Event::Continuation),
        "(question)" => Record::Event(Event::Question(from_str(rest)?)),
        "(exit)" => Record::Event(Event::Exited(from_str(rest)?)),
        "(time is up)" => Record::TimedOut,
        "(waited)" => Record::Waited(from_str(rest)?),
        "(shell)" => Record::Shell(from_str(rest)?),
        "(spawn)" => Record::Spawn(from_str(rest)?),
        "(pid)" => Record::Pid(from_str(rest)?),
        "(stop)" => Record::Stop(from_str(rest)?),
        _ if tag.starts_with('(') => return Err(serde::de::Error::custom(format!("unknown record {tag}"))),
        _ => Record::Note(tag.to_string()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::debugger::replay::Recording;
    use crate::test_support::{joined, seeded};
    use proptest::prelude::*;

    const PIECES: &[&str] = &[
        "\n",
        "\n",
        "\r",
        "| ",
        "|",
        "> ",
        "(gdb)",
        "(no newline)",
        "(carriage return)",
        "(sync)",
        "(exit) ",
        "(pid) ",
        "(shell) ",
        "(debugger) ",
        "{\"args\":[]}",
        "{\"code\":0}",
        "(",
        ")",
        "1",
        "é",
        " ",
        "PASS: x",
        "\u{feff}",
    ];

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_output_reads_back_as_it_was(first in joined(PIECES, 8), second in joined(PIECES, 8)) {
            let file = tempfile::NamedTempFile::new().unwrap();
            let transcript = Transcript::new(file.reopen().unwrap());
            let events = [Event::Output(first.clone()), Event::Output(second.clone()), Event::Prompt];
            events.iter().for_each(|event| transcript.event(event));
            transcript.finish().unwrap();
            let text = std::fs::read_to_string(file.path()).unwrap();
            prop_assert_eq!(text.lines().count() + 1, transcript.next_line());
            let output = Some(first + &second).filter(|text| !text.is_empty()).map(Event::Output);
            let wanted: Vec<_> = output.into_iter().chain([Event::Prompt]).map(Record::Event).collect();
            prop_assert_eq!(parse(&text).unwrap().into_iter().map(|numbered| numbered.record).collect::<Vec<_>>(), wanted);
        }

        #[test]
        fn a_damaged_transcript_reads_or_names_its_line(text in joined(PIECES, 24)) {
            let setting = r#"(setting) {"test":"t","target":{},"scratch":"","programs":""}"#;
            if let Err(error) = Recording::parse("file", &format!("{HEADER}1\n{setting}\n{text}")) {
                prop_assert!(error.to_string().starts_with("file:"), "{error}");
            }
        }
    }
}
