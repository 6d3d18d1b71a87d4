//! Lines of output -> the patterns that will match them in the next run too.

use super::exchange::Session;
use super::lines::{SOURCE, is_noise, regex};
use super::sources::Sources;
use crate::expr::Vars;
use crate::expr::markers::file_name;
use crate::matching::matcher::Matcher;
use crate::matching::volatile::{self, Masker, Piece};
use crate::matching::wording::{Hole, SharedLine, Wording};
use anyhow::Result;
use regex::Regex;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

static THREAD_HIT: LazyLock<Regex> = LazyLock::new(|| regex(r#"^Thread [\d.]+ (?:".*" )?hit "#));
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"\) at (?<place>(?<file>.+):(?<line>\d+))$|\) from /|0x[0-9a-f]+ in .* \(\)$|^#\d+ .* \(\)$")
});
static FRAME_START: LazyLock<Regex> = LazyLock::new(|| regex(r"^(?<number>#\d+ +)?(?:0x[0-9a-f]+ in )?"));
/// What could be an address or a pid.
static LONG_NUMBER: LazyLock<Regex> = LazyLock::new(|| regex(r"\b(?:0x[0-9a-f]{4,}|\d{4,})\b"));

pub fn literal(text: &str) -> String {
    volatile::as_pattern(&[Piece { text, hole: None }])
}

pub fn any_of(patterns: &[String]) -> String {
    Vec::from_iter(BTreeSet::from_iter(patterns.iter().map(String::as_str))).join("|")
}

pub struct Patterns<'w> {
    pub wording: &'w Wording,
    masker: Masker<'w>,
    pub sources: Sources,
    breakpoint_hit: Matcher,
    /// Numbers that the author typed, which may have been copied from a reply.
    typed: HashSet<String>,
    /// Those that a pattern has captured, with their variables.
    captured: HashMap<String, String>,
}

impl<'w> Patterns<'w> {
    pub fn new(wording: &'w Wording, vars: &Vars, sources: Sources, session: &Session) -> Result<Self> {
        let hit = vars["re"].get_attr("breakpoint_hit").unwrap_or_default();
        let replies = session.exchanges.iter().flat_map(|exchange| [&exchange.reply, &exchange.later]);
        let typed = session.exchanges.iter().flat_map(|exchange| LONG_NUMBER.find_iter(&exchange.command));
        Ok(Self {
            wording,
            masker: Masker::new(wording, vars, replies.chain([&session.inferiors]).map(String::as_str)),
            sources,
            breakpoint_hit: Matcher::new(hit.to_string()).map_err(anyhow::Error::msg)?,
            typed: typed.map(|number| number.as_str().to_string()).collect(),
            captured: HashMap::new(),
        })
    }

    /// The function of a line that reports a breakpoint hit, and its arguments.
    pub fn hit<'a>(&self, line: &'a str) -> Option<(String, &'a str)> {
        let found = self.breakpoint_hit.find(line)?;
        let rest = &line[found.range.end..];
        let arguments = &rest[..rest.rfind(") at ").unwrap_or(0)];
        Some((found.group("function")?.to_string(), arguments))
    }

    /// For a line that `is_stop`: a pattern that holds whichever thread stops.
    pub fn stop(&mut self, line: &str) -> String {
        if let Some((function, _)) = self.hit(line) {
            let start = if line.contains("Temporary b") { "Temporary breakpoint" } else { "Breakpoint" };
            return format!("{start} .*[ :]{}[ <(]", literal(&function));
        }
        match self.wording.stop_in(line) {
            Some(steady) => literal(steady),
            None => self.whole(line),
        }
    }

    /// The patterns for a reply's lines, in order.
    pub fn of(&mut self, lines: &[&str]) -> Vec<String> {
        let lines: Vec<&str> = lines.iter().copied().filter(|line| !is_noise(self.wording, line)).collect();
        let (mut patterns, mut is_under_system) = (Vec::new(), false);
        for (index, line) in lines.iter().enumerate() {
            if let Some(SharedLine { output, report }) = self.wording.split_shared(line) {
                patterns.push(format!("^{}", self.spell(&self.masker.mask(output, Vec::new()))));
                patterns.extend(self.of(&[report]));
            } else if let Some((_, arguments)) = self.hit(line) {
                patterns.push(self.stop(line));
                patterns.extend(self.arguments(arguments));
            } else if self.wording.stop_in(line).is_some() {
                patterns.push(self.stop(line));
            } else if let Some(text) = self.own_source(line) {
                patterns.push(match text.contains(char::is_alphanumeric) {
                    true => format!("{}$", literal(text)),
                    false => format!(r"^${{re.decimal}}\s+{}$", literal(text)),
                });
            } else if self.own_place(line).is_some() {
                let shows_source = lines.get(index + 1).is_some_and(|next| self.own_source(next).is_some());
                patterns.push(self.frame(line, is_under_system, shows_source));
            } else if PLACE.is_match(line) {
                // The system's frames differ between machines, and so do the numbers of those below.
                is_under_system = true;
            } else {
                patterns.push(self.whole(line));
            }
        }
        patterns
    }

    /// A hit's arguments, if they hold a value and not only addresses.
    pub fn arguments(&mut self, arguments: &str) -> Option<String> {
        let pieces = self.masker.mask(arguments, Vec::new());
        let addresses = pieces.iter().filter(|piece| piece.hole.is_some());
        let is_wanted = addresses.clone().any(|piece| self.typed.contains(piece.text));
        (is_wanted || arguments.matches('=').count() > addresses.count()).then(|| self.spell(&pieces) + r"\)")
    }

    /// For a table of threads, where most rows depend on timing: a pattern and how often it matches.
    pub fn thread_table(&self, lines: &[&str], in_non_stop: bool) -> Option<(String, usize)> {
        let rows: Vec<&str> = lines.iter().copied().filter(|line| self.wording.is_thread_row(line)).collect();
        let places: Vec<String> = rows.iter().filter_map(|row| self.place_pattern(row)).collect();
        if in_non_stop && !places.is_empty() {
            return Some((any_of(&places), places.len()));
        }
        let current = rows.iter().find(|row| row.starts_with('*'))?;
        Some((format!(r"^\* .*{}", self.place_pattern(current).unwrap_or_default()), 1))
    }

    /// A whole line.
    pub fn whole(&mut self, line: &str) -> String {
        let (start, rest) = THREAD_HIT.find(line).map_or(("^", line), |thread| ("", &line[thread.end()..]));
        format!("{start}{}$", self.spell(&self.masker.mask(rest, Vec::new())))
    }

    /// The text with holes, unless it needs a regex.
    pub fn exact(&self, text: &str) -> Option<String> {
        let pieces: Vec<_> = text.split_inclusive('\n').flat_map(|line| self.masker.mask(line, Vec::new())).collect();
        (!pieces.iter().any(is_regex)).then(|| volatile::as_text(&pieces))
    }

    /// A command, with holes for the paths, addresses and pids that were copied into it.
    pub fn command(&self, text: &str, mut holes: Vec<Hole>) -> String {
        let captured = |found: regex::Match| Some(Hole::new(found.range(), self.captured.get(found.as_str())?));
        holes.extend(LONG_NUMBER.find_iter(text).filter_map(captured));
        let mut pieces = self.masker.mask(text, holes);
        pieces.iter_mut().filter(|piece| is_regex(piece)).for_each(|piece| piece.hole = None);
        volatile::as_text(&pieces)
    }

    fn own_source<'a>(&self, line: &'a str) -> Option<&'a str> {
        let (_, [number, text]) = SOURCE.captures(line)?.extract();
        self.sources.has_line(number.parse().ok()?, text).then(|| text.trim())
    }

    /// Where the line says `file:number` of the program's own source, and a marker for that.
    fn own_place(&self, line: &str) -> Option<(std::ops::Range<usize>, Option<String>)> {
        let found = PLACE.captures(line)?;
        let file = found.name("file").filter(|file| self.sources.is_own(file.as_str()))?;
        let marker = self.sources.marker(file.as_str(), found["line"].parse().ok()?);
        Some((file.end() - file_name(file.as_str()).len()..line.len(), marker))
    }

    /// With double quotes in its marker, since a pattern is mostly in single ones.
    fn place_pattern(&self, line: &str) -> Option<String> {
        let (range, marker) = self.own_place(line)?;
        Some(
            marker.map_or_else(|| literal(&line[range]), |marker| format!("${{{}}}", marker.replace('\'', "\""))) + "$",
        )
    }

    /// Whether an address leads a frame depends on the compiler.
    fn frame(&mut self, line: &str, is_under_system: bool, shows_source: bool) -> String {
        let (start, end) = (FRAME_START.captures(line), line.rfind(") at ").map_or(line.len(), |at| at + 1));
        let number = start.as_ref().and_then(|start| start.name("number")).filter(|_| !is_under_system);
        let call = &line[start.as_ref().map_or(0, |start| start[0].len()).min(end)..end];
        let mut pattern = number.map(|number| format!(r"^{}\b.* ", number.as_str().trim())).unwrap_or_default();
        pattern += &self.spell(&self.masker.mask(call, Vec::new()));
        pattern.extend(self.place_pattern(line).filter(|_| !shows_source).map(|place| format!(" at .*{place}")));
        pattern
    }

    fn spell(&mut self, pieces: &[Piece]) -> String {
        let mut pattern = String::new();
        for piece in pieces {
            let regex = volatile::as_pattern(std::slice::from_ref(piece));
            if is_regex(piece) && self.typed.remove(piece.text) {
                let kind = if piece.text.starts_with("0x") { "address" } else { "pid" };
                let name = format!("{kind}{}", self.captured.len() + 1);
                pattern += &format!("(?<{name}>{regex})");
                self.captured.insert(piece.text.to_string(), name);
            } else {
                pattern += &regex;
            }
        }
        pattern
    }
}

fn is_regex(piece: &Piece) -> bool {
    piece.hole.as_ref().is_some_and(|hole| hole.starts_with("re."))
}
