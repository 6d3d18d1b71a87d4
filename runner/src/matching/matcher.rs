//! Finding a regex in a reply, under the rule that a match never cuts a word or a number.
//!
//! That rule makes a search find less. So a search for what must not be there does without it.

use super::escapes;
use crate::expr::ExprError;
use minijinja::Value;
use regex::{Regex, RegexBuilder};
use regex_automata::nfa::thompson::{self, pikevm::PikeVM};
use regex_automata::{Input, PatternID};
use regex_syntax::ast::ErrorKind;
use regex_syntax::hir::{Capture, Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look};
use std::ops::Range;
use std::sync::OnceLock;

/// Holds everywhere but between two ASCII word characters. ASCII keeps the fast engines in use.
const EDGE: &str = r"(?-u:\b{start-half}|\b{end-half})";
/// What may follow a match. It consumes text, so it is used only when `EDGE` was not enough.
const AFTER: &str = r"(?:\z|[^.\w]|\.(?:[^0-9]|\z)|\b{start-half})";
const MAX_COMPILED_BYTES: usize = 32 << 20;
/// As `unrolled_size` counts.
const SURELY_COMPILES: u64 = 1000;

/// What is wrong with a regex, and what to write instead.
pub type Mistake = (String, Option<&'static str>);

pub fn parse(regex: &str) -> Result<Hir, Mistake> {
    let parsed = regex_syntax::ParserBuilder::new().multi_line(true).nest_limit(100).build().parse(regex);
    parsed.map_err(|error| match &error {
        regex_syntax::Error::Parse(error) => (error.kind().to_string(), hint(error)),
        regex_syntax::Error::Translate(error) => (error.kind().to_string(), None),
        _ => (error.to_string(), None),
    })
}

/// Parses a regex, and makes sure that it compiles.
pub fn check(regex: &str) -> Result<Hir, Mistake> {
    let hir = parse(regex)?;
    if !is_literal(&hir) && unrolled_size(&hir) > SURELY_COMPILES {
        compile(&with_edges(regex)).map_err(|message| (message, None))?;
    }
    Ok(hir)
}

fn is_literal(hir: &Hir) -> bool {
    matches!(hir.kind(), HirKind::Literal(_))
}

/// "(?x)\n" matches nothing, and ends a comment if the regex has one open.
fn with_edges(regex: &str) -> String {
    format!("{EDGE}(?:{regex}(?x)\n){EDGE}")
}

fn hint(error: &regex_syntax::ast::Error) -> Option<&'static str> {
    let at_brace = error.pattern()[error.span().start.offset..].starts_with('{');
    Some(match error.kind() {
        ErrorKind::UnsupportedLookAround => {
            "there is no look-ahead or look-behind; use `forbid` for what must not appear, and a list in `expect` for what must follow"
        }
        ErrorKind::UnsupportedBackreference => "capture with `(?<name>...)` and use `${name}` in a later step",
        ErrorKind::RepetitionCountDecimalEmpty
        | ErrorKind::RepetitionCountUnclosed
        | ErrorKind::RepetitionCountInvalid => r"write `\{` for a literal brace",
        ErrorKind::RepetitionMissing if at_brace => r"write `\{` for a literal brace",
        ErrorKind::RepetitionMissing => r"write `\*`, `\+` or `\?` for the character itself",
        ErrorKind::GroupUnclosed | ErrorKind::GroupUnopened => r"write `\(` and `\)` for literal parentheses",
        ErrorKind::ClassUnclosed => r"write `\[` for a literal bracket",
        _ => return None,
    })
}

/// Roughly how many pieces the regex has once counted repetitions are written out.
fn unrolled_size(hir: &Hir) -> u64 {
    let inner = hir.kind().subs().iter().map(unrolled_size).fold(1, u64::saturating_add);
    match hir.kind() {
        HirKind::Repetition(repeat) => inner.saturating_mul(repeat.max.unwrap_or(repeat.min).max(1).into()),
        HirKind::Literal(literal) => 1 + literal.0.len() as u64 / 16,
        HirKind::Class(Class::Unicode(class)) => 1 + class.ranges().len() as u64 / 64,
        _ => inner,
    }
}

/// The same regex for ASCII text: its classes hold nothing else.
fn ascii_only(hir: &Hir) -> Hir {
    match hir.kind() {
        HirKind::Class(Class::Unicode(class)) => {
            let ranges = class.iter().take_while(|range| range.start().is_ascii());
            let clipped = ranges.map(|range| ClassUnicodeRange::new(range.start(), range.end().min('\x7f')));
            Hir::class(Class::Unicode(ClassUnicode::new(clipped)))
        }
        HirKind::Repetition(repeat) => Hir::repetition(repeat.with(ascii_only(&repeat.sub))),
        HirKind::Capture(group) => Hir::capture(Capture { sub: Box::new(ascii_only(&group.sub)), ..group.clone() }),
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(ascii_only).collect()),
        HirKind::Alternation(parts) => Hir::alternation(parts.iter().map(ascii_only).collect()),
        _ => hir.clone(),
    }
}

fn can_match_newline(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.contains(&b'\n'),
        HirKind::Class(Class::Unicode(class)) => class.iter().any(|r| (r.start()..=r.end()).contains(&'\n')),
        HirKind::Class(Class::Bytes(class)) => class.iter().any(|r| (r.start()..=r.end()).contains(&b'\n')),
        other => other.subs().iter().any(can_match_newline),
    }
}

fn compile(regex: &str) -> Result<Regex, String> {
    let built = RegexBuilder::new(regex).multi_line(true).size_limit(MAX_COMPILED_BYTES).build();
    built.map_err(|error| match error {
        regex::Error::CompiledTooBig(_) => "it is too large to compile; use smaller repetition counts".to_string(),
        other => other.to_string(),
    })
}

#[derive(Debug, Clone, PartialEq)]
pub struct Found {
    pub range: Range<usize>,
    /// Every named group; one that took no part is empty.
    pub groups: Vec<(String, String)>,
}

impl Found {
    pub fn group(&self, wanted: &str) -> Option<&str> {
        let group = self.groups.iter().find(|(name, _)| name == wanted);
        group.map(|(_, text)| text.as_str())
    }

    /// What `collect` stores: a table of the named groups, or the matched text.
    pub fn collected(&self, text: &str) -> Value {
        if self.groups.is_empty() {
            return Value::from(&text[self.range.clone()]);
        }
        Value::from_pairs(self.groups.iter().cloned())
    }
}

/// Compiling a regex costs more than a debugger command, so each form is compiled on first use.
#[derive(Debug, Clone)]
pub struct Matcher {
    pub regex: String,
    /// The literal text that `regex` was made from.
    pub text: Option<String>,
    pub spans_lines: bool,
    hir: Hir,
    may_cut_words: bool,
    /// For short ASCII text, which most replies are. It is slow to run and very quick to build.
    quick: OnceLock<Option<PikeVM>>,
    full: OnceLock<Option<Regex>>,
    careful: OnceLock<Option<Regex>>,
    after_escape: OnceLock<Option<Regex>>,
}

impl Matcher {
    pub fn new(regex: String) -> Result<Self, ExprError> {
        let hir = check(&regex).map_err(|(cause, _)| ExprError(format!("invalid pattern `{regex}`: {cause}")))?;
        Ok(Self {
            spans_lines: can_match_newline(&hir),
            regex,
            text: None,
            hir,
            may_cut_words: false,
            quick: OnceLock::new(),
            full: OnceLock::new(),
            careful: OnceLock::new(),
            after_escape: OnceLock::new(),
        })
    }

    /// For a negative check: it also matches inside a word or a number.
    pub fn anywhere(self) -> Self {
        Self { may_cut_words: true, quick: OnceLock::new(), full: OnceLock::new(), ..self }
    }

    pub fn shown_as(self, text: String) -> Self {
        Self { text: Some(text), ..self }
    }

    /// As its author would know it.
    pub fn shown(&self) -> &str {
        self.text.as_ref().unwrap_or(&self.regex)
    }

    pub fn is_negative(&self) -> bool {
        self.may_cut_words
    }

    /// `.*` and the like.
    pub fn matches_anything(&self) -> bool {
        ["x", "~"].iter().all(|text| self.find(text).is_some())
    }

    fn full(&self) -> Option<&Regex> {
        let full = || compile(&if self.may_cut_words { self.regex.clone() } else { with_edges(&self.regex) }).ok();
        self.full.get_or_init(full).as_ref()
    }

    /// The first match between two `EDGE`s, unless it may cut words.
    fn search(&self, text: &str, from: usize) -> Option<Found> {
        let is_short_ascii = text.len() <= 1024 && text.is_ascii();
        let quick = || self.quick.get_or_init(|| quick_engine(&self.hir, self.may_cut_words)).as_ref();
        let Some(quick) = is_short_ascii.then(quick).flatten() else {
            return captures(self.full()?, text, from, 0);
        };
        let mut found = quick.create_captures();
        quick.search(&mut quick.create_cache(), &Input::new(text).range(from..), &mut found);
        let group =
            |name: &str| (name.to_string(), found.get_group_by_name(name).map_or("", |span| &text[span]).to_string());
        let names = found.group_info().pattern_names(PatternID::ZERO).flatten();
        Some(Found { range: found.get_match()?.range(), groups: names.map(group).collect() })
    }

    pub fn find(&self, text: &str) -> Option<Found> {
        self.find_at(text, 0)
    }

    /// The first match that starts at `from` or later.
    pub fn find_at(&self, text: &str, from: usize) -> Option<Found> {
        let found = self.find_between_edges(text, from);
        // A regex sees no edge of a word in `\tint`, so it may have passed over a match there.
        let passed_over =
            from.saturating_sub(escapes::MAX_LENGTH)..found.as_ref().map_or(text.len(), |it| it.range.end);
        if is_literal(&self.hir) || escapes::before_words(text, passed_over.clone()).next().is_none() {
            return found;
        }
        let line_end = text[passed_over.end..].find('\n').filter(|_| !self.spans_lines);
        let text = &text[..line_end.map_or(text.len(), |offset| passed_over.end + offset + 1)];
        let all = [found, self.find_after_escape(text, from), self.find_with_escapes_blanked(text, from)];
        all.into_iter().flatten().min_by_key(|found| found.range.start)
    }

    /// The first match that begins right after an escape. A search that may cut words has found it already.
    fn find_after_escape(&self, text: &str, from: usize) -> Option<Found> {
        if self.may_cut_words {
            return None;
        }
        let regex = || compile(&format!("{}({}(?x)\n){AFTER}", escapes::REGEX, self.regex)).ok();
        let regex = self.after_escape.get_or_init(regex).as_ref()?;
        let mut ahead = escapes::before_words(text, from.saturating_sub(escapes::MAX_LENGTH)..text.len());
        let mut start = ahead.find(|escape| escape.end >= from)?.start;
        loop {
            let found = captures(regex, text, start, 1)?;
            if !cuts(text, found.range.end) {
                return Some(found);
            }
            start = found.range.start;
        }
    }

    /// For a regex with a `\b` of its own.
    fn find_with_escapes_blanked(&self, text: &str, mut from: usize) -> Option<Found> {
        if !self.hir.properties().look_set().contains_word() {
            return None;
        }
        let (regex, blanked) = (self.full()?, escapes::blanked(text));
        loop {
            let found = regex.captures_at(&blanked, from)?;
            let range = found.get_match().range();
            if self.may_cut_words || !cuts(text, range.start) && !cuts(text, range.end) {
                let group =
                    |name: &str| (name.to_string(), found.name(name).map_or("", |it| &text[it.range()]).to_string());
                return Some(Found { range, groups: regex.capture_names().flatten().map(group).collect() });
            }
            from = range.start + text[range.start..].chars().next()?.len_utf8();
        }
    }

    fn find_between_edges(&self, text: &str, mut from: usize) -> Option<Found> {
        let mut careful = None;
        loop {
            let found = match (careful, self.hir.kind()) {
                (Some(regex), _) => captures(regex, text, from, 1)?,
                (None, HirKind::Literal(literal)) => {
                    let start = from + memchr::memmem::find(&text.as_bytes()[from..], &literal.0)?;
                    Found { range: start..start + literal.0.len(), groups: Vec::new() }
                }
                (None, _) => self.search(text, from)?,
            };
            let Range { start, end } = found.range;
            if self.may_cut_words || !cuts(text, start) && !cuts(text, end) {
                return Some(found);
            }
            if cuts(text, end) && careful.is_none() && !is_literal(&self.hir) {
                // A longer or shorter match from the same start may do.
                let regex = || compile(&format!("{EDGE}({}(?x)\n){AFTER}", self.regex)).ok();
                careful = Some(self.careful.get_or_init(regex).as_ref()?);
            } else {
                from = start + text[start..].chars().next()?.len_utf8();
            }
        }
    }

    pub fn find_all<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Found> + 'a {
        let mut from = Some(0);
        std::iter::from_fn(move || {
            let found = self.find_at(text, from?)?;
            from = match found.range.is_empty() {
                true => text[found.range.end..].chars().next().map(|next| found.range.end + next.len_utf8()),
                false => Some(found.range.end),
            };
            Some(found)
        })
    }
}

fn quick_engine(hir: &Hir, may_cut_words: bool) -> Option<PikeVM> {
    let edge = || match may_cut_words {
        true => Hir::empty(),
        false => Hir::alternation(vec![Hir::look(Look::WordStartHalfAscii), Hir::look(Look::WordEndHalfAscii)]),
    };
    let hir = (unrolled_size(hir) <= SURELY_COMPILES).then(|| Hir::concat(vec![edge(), ascii_only(hir), edge()]))?;
    PikeVM::new_from_nfa(thompson::Compiler::new().build_from_hir(&hir).ok()?).ok()
}

fn captures(regex: &Regex, text: &str, from: usize, whole: usize) -> Option<Found> {
    if whole == 0 && regex.capture_names().flatten().next().is_none() {
        return Some(Found { range: regex.find_at(text, from)?.range(), groups: Vec::new() });
    }
    let found = regex.captures_at(text, from)?;
    let group = |name: &str| {
        let text = found.name(name).map_or("", |group| group.as_str());
        (name.to_string(), text.to_string())
    };
    Some(Found { range: found.get(whole)?.range(), groups: regex.capture_names().flatten().map(group).collect() })
}

/// Whether `at` lies inside a word, or inside a number such as `1.5` or `-1`.
fn cuts(text: &str, at: usize) -> bool {
    let word = |c: Option<char>| c.is_some_and(|c| c.is_alphanumeric() || c == '_');
    let digit = |c: Option<char>| c.is_some_and(|c| c.is_ascii_digit());
    let (mut before, mut after) = (text[..at].chars().rev(), text[at..].chars());
    if escapes::ends_with_one(&text[..at]) {
        return false;
    }
    let previous = before.next();
    let earlier = before.next().filter(|_| !escapes::ends_with_one(&text[..at - previous.map_or(0, char::len_utf8)]));
    let (next, later) = (after.next(), after.next());
    word(previous) && word(next)
        || digit(previous) && next == Some('.') && digit(later)
        || digit(earlier) && previous == Some('.') && digit(next)
        || !word(earlier) && earlier != Some('-') && previous == Some('-') && digit(next)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matched<'a>(regex: &str, text: &'a str) -> Option<&'a str> {
        Matcher::new(regex.to_string()).unwrap().find(text).map(|found| &text[found.range])
    }

    #[test]
    fn a_match_never_cuts_a_word_or_a_number() {
        for (regex, text, expected) in [
            ("= 1", "$1 = 17", None),
            ("= 1", "$1 = 1.5", None),
            ("= (1)", "$1 = 1.5", None),
            ("5", "1.5", None),
            ("7", "= -7", None),
            ("63", "[0-63]", Some("63")),
            ("line 12", "line 12.\n", Some("line 12")),
            ("libc.so", "libc.so.6", Some("libc.so")),
            ("int sq", r"2\tint sq", Some("int sq")),
            (r"\d\\t\d", r"\t1\t2", Some(r"1\t2")),
            (r"\b2\b", r"\t1\t2\t3", Some("2")),
            ("[a-c]+", r"\001abc", Some("abc")),
            (r"\d", r"\t12", None),
            ("7", r"\t-7", None),
            ("nt", r"\tint", None),
            ("caf", "café", None),
            ("ab|abc", "abc", Some("abc")),
            (r"1|1\.5", "1.5", Some("1.5")),
            ("x.*?1", "x 1.5 1", Some("x 1.5 1")),
            ("x.*1", "x 1 1.5", Some("x 1")),
            ("= 1", "= 17 = 1", Some("= 1")),
            ("^b$", "a\nb\nc", Some("b")),
            ("a.b", "a\nb", None),
            ("(?x) a # comment", "a", Some("a")),
        ] {
            assert_eq!(matched(regex, text), expected, "{regex} in {text}");
        }
    }
}
