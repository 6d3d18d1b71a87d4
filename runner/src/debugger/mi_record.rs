//! Parses GDB/MI's result records and asynchronous records. Pure.
//!
//! A tuple becomes a table, a list a list, and everything else text. GDB's own output departs from its
//! grammar in a few ways, which are noted where they are handled.

use super::mi;
use indexmap::IndexMap;
use minijinja::Value;

const MAX_DEPTH: usize = 100;

#[derive(Debug, PartialEq)]
pub struct Record {
    /// As in `done` or `stopped`.
    pub class: String,
    /// A table.
    pub fields: Value,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("the debugger sent a malformed MI record: expected {expected} at column {column}")]
pub struct Malformed {
    pub line: String,
    expected: &'static str,
    column: usize,
}

/// `line` is one record, with or without its token and its line end.
pub fn parse(line: &str) -> Result<Record, Malformed> {
    let line = line.trim_end_matches(['\n', '\r']);
    let mut parser = Parser { line, at: 0 };
    parser.take_while(|byte| byte.is_ascii_digit());
    if !b"^*+=".iter().any(|sign| parser.take(*sign)) {
        return Err(parser.expected("`^`, `*`, `+` or `=`"));
    }
    let class = parser.name().ok_or_else(|| parser.expected("a class"))?;
    // GDB's one record with a name that has no value.
    if line == "=traceframe-changed,end" {
        return Ok(Record { class: class.to_string(), fields: Value::from_pairs([("end", "")]) });
    }
    let mut entries = Vec::new();
    while parser.take(b',') {
        entries.push(parser.entry(0)?);
    }
    if parser.at < line.len() {
        return Err(parser.expected("`,`"));
    }
    Ok(Record { class: class.to_string(), fields: table(entries, None)? })
}

/// The class of a line that has the form of an asynchronous record.
pub fn event_class(line: &str) -> Option<&str> {
    let rest = line.strip_prefix(['*', '+', '=']).filter(|_| mi::is_record(line))?;
    rest.trim_end().split(',').next()
}

/// The last result record in a reply.
pub fn result_line(reply: &str) -> Option<&str> {
    reply.lines().rfind(|line| mi::without_token(line).starts_with('^') && mi::is_record(line))
}

struct Parser<'a> {
    line: &'a str,
    at: usize,
}

/// `name=value`, or a value alone.
struct Entry<'a> {
    name: Option<&'a str>,
    value: Value,
    /// The error to give if it turns out to need a name.
    line: &'a str,
    start: usize,
}

impl<'a> Parser<'a> {
    fn expected(&self, expected: &'static str) -> Malformed {
        malformed(self.line, self.at, expected)
    }

    fn take(&mut self, wanted: u8) -> bool {
        let is_next = self.line.as_bytes().get(self.at) == Some(&wanted);
        self.at += usize::from(is_next);
        is_next
    }

    fn take_while(&mut self, is_taken: impl Fn(u8) -> bool) -> &'a str {
        let start = self.at;
        self.at += self.line[start..].bytes().take_while(|byte| is_taken(*byte)).count();
        &self.line[start..self.at]
    }

    fn name(&mut self) -> Option<&'a str> {
        Some(self.take_while(|byte| !b"=,{}[]\"\\".contains(&byte))).filter(|name| !name.is_empty())
    }

    fn entry(&mut self, depth: usize) -> Result<Entry<'a>, Malformed> {
        let start = self.at;
        let name = self.name();
        if name.is_some() && !self.take(b'=') {
            return Err(self.expected("`=`"));
        }
        Ok(Entry { name, value: self.value(name, depth)?, line: self.line, start })
    }

    fn value(&mut self, name: Option<&str>, depth: usize) -> Result<Value, Malformed> {
        if depth >= MAX_DEPTH {
            return Err(self.expected("less deep nesting"));
        }
        if self.take(b'"') {
            self.text()
        } else if self.take(b'[') {
            // The names in `[frame={...},frame={...}]` say nothing that the list's own name does not.
            Ok(self.entries(b']', "`,` or `]`", depth)?.into_iter().map(|entry| entry.value).collect())
        } else if self.take(b'{') {
            let entries = self.entries(b'}', "`,` or `}`", depth)?;
            // A breakpoint's `script={"bt","continue"}` is a list in all but its brackets.
            match !entries.is_empty() && entries.iter().all(|entry| entry.name.is_none()) {
                true => Ok(entries.into_iter().map(|entry| entry.value).collect()),
                false => table(entries, name),
            }
        } else {
            Err(self.expected("a value"))
        }
    }

    fn entries(&mut self, closing: u8, expected: &'static str, depth: usize) -> Result<Vec<Entry<'a>>, Malformed> {
        let mut entries = Vec::new();
        while !self.take(closing) {
            if !entries.is_empty() && !self.take(b',') {
                return Err(self.expected(expected));
            }
            entries.push(self.entry(depth + 1)?);
        }
        Ok(entries)
    }

    /// After the opening quote.
    fn text(&mut self) -> Result<Value, Malformed> {
        let (start, bytes) = (self.at, self.line.as_bytes());
        while !self.take(b'"') {
            match bytes.get(self.at..) {
                Some([b'\\', _, ..]) => self.at += 2,
                Some([_, ..]) => self.at += 1,
                _ => return Err(self.expected("a closing quote")),
            }
        }
        let mut text = Vec::new();
        mi::unquote(&bytes[start..self.at - 1], &mut text);
        Ok(String::from_utf8_lossy(&text).into())
    }
}

fn malformed(line: &str, at: usize, expected: &'static str) -> Malformed {
    Malformed { line: line.to_string(), expected, column: line.char_indices().take_while(|(i, _)| *i < at).count() + 1 }
}

/// A name that comes more than once gets the list of its values. `own_name` is the table's.
fn table(entries: Vec<Entry>, own_name: Option<&str>) -> Result<Value, Malformed> {
    let mut values: IndexMap<&str, Vec<Value>> = IndexMap::new();
    let (mut last_name, is_alone) = (None, entries.len() == 1);
    for Entry { name, value, line, start } in entries {
        let is_tuple = value.kind() == minijinja::value::ValueKind::Map;
        match name.or(last_name.filter(|_| is_tuple)) {
            // MI 2 lists a breakpoint's locations as `bkpt={...},{...}`.
            Some(name) => values.entry(name).or_default().push(value),
            // `+download,{section=...}` has its fields in a tuple.
            None if is_alone && is_tuple => return Ok(value),
            None => return Err(malformed(line, start, "a name")),
        }
        last_name = name.or(last_name);
    }
    // `thread-ids={thread-id="1"}` is a list also with one thread.
    let is_list = own_name == Some("thread-ids");
    Ok(Value::from_pairs(values.into_iter().map(|(name, mut all)| match all.len() {
        1 if !is_list => (name, all.remove(0)),
        _ => (name, all.into()),
    })))
}

#[cfg(test)]
mod tests;
