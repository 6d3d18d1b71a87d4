//! Searching output that is still growing, in time that is linear in its length.
//!
//! The result is what it would be if the lines had come one at a time, however they did come.

use super::matcher::{Found, Matcher};
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::util::syntax;
use regex_automata::{Input, MatchKind};

/// Below this, searching again for each line is cheaper than building a filter.
const FILTER_FROM_BYTES: usize = 2048;

pub struct LineSearch<'a> {
    matcher: &'a Matcher,
    /// The next match starts here or later.
    from: usize,
    /// No match lies within the text before this.
    searched: usize,
    /// The text from `searched` to here holds no line end.
    scanned: usize,
    filter: Option<Filter>,
    /// False once a filter has failed, as it does for a Unicode `\b` in text that is not ASCII.
    can_filter: bool,
}

impl<'a> LineSearch<'a> {
    pub fn new(matcher: &'a Matcher, from: usize) -> Self {
        Self { matcher, from, searched: from, scanned: from, filter: None, can_filter: true }
    }

    /// The next match in the whole lines of `text`, which must begin with the text of the last call.
    pub fn next(&mut self, text: &str) -> Option<Found> {
        let bytes = text.as_bytes();
        while let Some(unscanned) = bytes.get(self.scanned..) {
            // A pattern that stays within a line can be looked for in all new lines at once.
            let newline = match self.matcher.spans_lines {
                true => memchr::memchr(b'\n', unscanned),
                false => memchr::memrchr(b'\n', unscanned),
            };
            let Some(newline) = newline else { break };
            let lines = &text[..self.scanned + newline + 1];
            let found = if self.matcher.spans_lines {
                self.may_match(lines).then(|| self.matcher.find_at(lines, self.from)).flatten()
            } else {
                self.matcher.find_at(lines, self.searched)
            };
            if let Some(found) = found.filter(|found| found.range.start < lines.len()) {
                let end = found.range.end;
                self.from = if found.range.is_empty() { line_end(lines, end + 1) } else { end };
                (self.searched, self.scanned, self.filter) = (self.from, self.from, None);
                return Some(found);
            }
            (self.searched, self.scanned) = (lines.len(), lines.len());
        }
        self.scanned = self.scanned.max(text.len());
        None
    }

    /// False if no match can end in the last of `lines`.
    fn may_match(&mut self, lines: &str) -> bool {
        if !self.can_filter || lines.len() - self.from < FILTER_FROM_BYTES {
            return true;
        }
        if self.filter.is_none() {
            self.filter = Filter::new(self.matcher, lines, self.from);
        }
        let answer = self.filter.as_mut().and_then(|filter| filter.advance(lines));
        self.can_filter = answer.is_some();
        answer.unwrap_or(true)
    }
}

/// The end of the line that holds the byte before `at`.
pub fn line_end(text: &str, at: usize) -> usize {
    let Some(last) = at.checked_sub(1) else { return 0 };
    let rest = text.as_bytes().get(last..).unwrap_or_default();
    memchr::memchr(b'\n', rest).map_or(text.len(), |offset| last + offset + 1)
}

/// An automaton that reads each byte once, and tells where matches end. It does not know the rule
/// about whole words, so it may also report a match that is none.
struct Filter {
    dfa: DFA,
    cache: Cache,
    state: LazyStateID,
    position: usize,
}

impl Filter {
    fn new(matcher: &Matcher, text: &str, from: usize) -> Option<Self> {
        // Clearing the cache would make `state` invalid, so a full cache is an error.
        let config = DFA::config()
            .match_kind(MatchKind::All)
            .unicode_word_boundary(true)
            .cache_capacity(16 << 20)
            .minimum_cache_clear_count(Some(0));
        let syntax = syntax::Config::new().multi_line(true);
        let dfa = DFA::builder().configure(config).syntax(syntax).build(&matcher.regex).ok()?;
        let mut cache = dfa.create_cache();
        let state = dfa.start_state_forward(&mut cache, &Input::new(text).range(from..)).ok()?;
        Some(Self { dfa, cache, state, position: from })
    }

    /// Reads on to the end of `text`, and tells whether a match ended on the way. `None` if it gave up.
    fn advance(&mut self, text: &str) -> Option<bool> {
        let mut has_match = false;
        for &byte in &text.as_bytes()[self.position..] {
            self.state = self.dfa.next_state(&mut self.cache, self.state, byte).ok()?;
            if self.state.is_quit() {
                return None;
            }
            has_match |= self.state.is_match();
        }
        self.position = text.len();
        Some(has_match || self.dfa.next_eoi_state(&mut self.cache, self.state).ok()?.is_match())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_match_after_much_output_is_the_same_however_the_text_grew() {
        let text = "line 1 of 2\n".repeat(400) + "é7\n17 done\nmore\n8 too\n";
        for (pattern, wanted) in [(r"^\d+\s+\w+$", "17 done"), (r"done\n\z", "done\n"), (r"\bmore\s+\d", "more\n8")] {
            let matcher = Matcher::new(pattern.to_string()).unwrap();
            let by_lines = text.match_indices('\n').find_map(|(at, _)| matcher.find(&text[..=at])).unwrap();
            assert_eq!(&text[by_lines.range.clone()], wanted);
            for step in [1, 100, text.len()] {
                let mut search = LineSearch::new(&matcher, 0);
                let ends = (0..text.len()).step_by(step).chain([text.len()]);
                let found = ends.filter_map(|end| text.get(..end)).find_map(|part| search.next(part));
                assert_eq!(found.as_ref(), Some(&by_lines), "{pattern}");
            }
        }
    }
}
