//! Judging MI records as data: `fields`, and the value for `as`. Pure.

use crate::debugger::mi_record::{self, Malformed};
use crate::matching::fields::{Difference, WantedFields};
use crate::results::{Failure, FailureKind};
use crate::text::shorten;
use minijinja::Value;

/// Which records of its reply a step is about.
#[derive(Debug, Clone)]
pub enum Subject {
    /// The command's result record.
    Result,
    /// Asynchronous records. With a `count` the step yields a list of them, and otherwise the one.
    Events { class: String, count: Option<usize> },
}

pub struct Judged {
    pub value: Value,
    /// Those of the first record.
    pub captures: Vec<(String, String)>,
}

pub fn judge(subject: &Subject, fields: Option<&WantedFields>, reply: &str) -> Result<Judged, Failure> {
    let (lines, count): (Vec<&str>, _) = match subject {
        Subject::Result => (Vec::from_iter(mi_record::result_line(reply)), None),
        Subject::Events { class, count } => {
            let own = reply.lines().filter(|line| mi_record::event_class(line) == Some(class));
            (own.take(count.unwrap_or(1)).collect(), *count)
        }
    };
    if lines.len() < count.unwrap_or(1) {
        let class = if let Subject::Events { class, .. } = subject { class } else { "result" };
        return Err(FailureKind::Mismatch.failure(format!("the reply lacks a `{class}` record")).actual(reply));
    }
    let (mut records, mut captures) = (Vec::new(), None);
    for (index, line) in lines.iter().enumerate() {
        let record = mi_record::parse(line)?.fields;
        if let Some(fields) = fields {
            let position = count.map(|count| format!("record {} of {count}", index + 1));
            captures.get_or_insert(fields.check(&record).map_err(|found| failure(*found, position, line))?);
        }
        records.push(record);
    }
    let value = if count.is_some() { records.into() } else { records.pop().unwrap_or_default() };
    Ok(Judged { value, captures: captures.unwrap_or_default() })
}

fn failure(
    Difference { path, problem, expected, actual, hint }: Difference,
    position: Option<String>,
    line: &str,
) -> Failure {
    let mut failure = FailureKind::Mismatch.failure(format!("the field `{path}` {problem}"));
    failure.notes.extend(hint);
    failure.notes.push(format!("in {}: {}", position.as_deref().unwrap_or("the record"), shorten(line)));
    failure.expected(&expected).actual(&actual)
}

impl From<Malformed> for Failure {
    fn from(malformed: Malformed) -> Self {
        FailureKind::Mismatch.failure(malformed.to_string()).actual(&malformed.line)
    }
}
