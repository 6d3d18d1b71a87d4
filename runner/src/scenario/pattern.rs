//! Regular expressions with holes, and the rule that a match never cuts a word or a number.

use super::diagnostic::Diagnostic;
use super::expr::{Expr, Vars, show};
use super::reader::{Node, Reader};
use super::template::{Part, Template};
use minijinja::Value;
use minijinja::value::{Object, ObjectRepr};
use regex::{Regex, RegexBuilder};
use regex_syntax::ast::ErrorKind;
use regex_syntax::hir::{Capture, Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look};
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock};

/// Holds everywhere but between two ASCII word characters. ASCII keeps the fast engines in use.
const EDGE: &str = r"(?-u:\b{start-half}|\b{end-half})";
/// What may follow a match. It consumes text, so it is used only when `EDGE` was not enough.
const AFTER: &str = r"(?:\z|[^.\w]|\.(?:[^0-9]|\z)|\b{start-half})";
const MAX_COMPILED_BYTES: usize = 32 << 20;
/// As `unrolled_size` counts.
const SURELY_COMPILES: u64 = 1000;

static GROUP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)\(\?P?<(\w+)>").expect("a valid regex"));

/// The value of `re.NAME`: the only kind of value that enters a pattern as a regex.
#[derive(Debug)]
pub struct Fragment(pub String);

impl Fragment {
    /// As a part of a larger regex. A group whose name is already `taken` there stops capturing.
    pub fn embedded(&self, taken: &mut Vec<String>) -> String {
        if !self.0.contains('<') {
            return format!("(?:{})", self.0);
        }
        let rename = |found: &regex::Captures| {
            if taken.iter().any(|name| *name == found[1]) {
                return "(?:".to_string();
            }
            taken.push(found[1].to_string());
            found[0].to_string()
        };
        format!("(?:{})", GROUP.replace_all(&self.0, rename))
    }
}

impl Object for Fragment {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub fn group_names(regex: &str) -> Vec<String> {
    if !regex.contains("(?") {
        return Vec::new();
    }
    GROUP.captures_iter(regex).map(|found| found[1].to_string()).collect()
}

#[derive(Debug, Clone)]
pub struct Pattern {
    pub template: Template,
    /// The named groups written in it; those inside `re.*` are known only with a target.
    pub groups: Vec<String>,
    pub matches_anything: bool,
}

impl Pattern {
    pub fn new(template: Template) -> Result<Self, Diagnostic> {
        let error = |(message, hint): Mistake| {
            Diagnostic::error(&template.span, format!("invalid pattern: {message}")).hint(hint.map(str::to_string))
        };
        let escapes_hole =
            |pair: &[Part]| matches!(pair, [Part::Text(text), Part::EscapedOpening] if text.ends_with('\\'));
        if template.parts.windows(2).any(escapes_hole) {
            let hint = "for a `$` before a hole, write `[$]${...}`";
            return Err(error(("`$${` is a literal `${`".to_string(), Some(hint))));
        }
        // "1" can stand for any value: as text, in a class, and as a repetition count.
        let sample = assemble(&template, |hole| Ok(if hole.text == "re.any" { "(?:.*)" } else { "1" }.to_string()))
            .unwrap_or_default();
        let hir = parse(&sample).map_err(error)?;
        if unrolled_size(&hir) > SURELY_COMPILES {
            compile(&sample).map_err(|message| error((message, None)))?;
        }
        let properties = hir.properties();
        Ok(Self {
            groups: group_names(&sample),
            matches_anything: properties.minimum_len() == Some(0) && properties.look_set().len() < 2
                || is_wildcard(&hir),
            template,
        })
    }

    /// The regex with its holes filled: `re.*` as regexes and every other value as literal text.
    pub fn render(&self, vars: &Vars) -> Result<String, String> {
        let mut taken = self.groups.clone();
        assemble(&self.template, |expr| {
            let value = expr.eval(vars)?;
            Ok(match value.downcast_object_ref::<Fragment>() {
                Some(fragment) => fragment.embedded(&mut taken),
                None => regex::escape(&show(&value)),
            })
        })
    }

    pub fn compile(&self, vars: &Vars) -> Result<Matcher, String> {
        let regex = self.render(vars)?;
        if regex.is_empty() && !self.template.parts.is_empty() {
            return Err(format!("the pattern `{}` came out empty", self.template.written()));
        }
        Matcher::new(regex)
    }
}

impl Reader {
    pub fn pattern(&mut self, node: &Node) -> Option<Pattern> {
        let pattern = Pattern::new(self.template(node)?);
        let pattern = self.keep(pattern)?;
        for name in &pattern.groups {
            self.variable_name(name, &pattern.template.span);
        }
        Some(pattern)
    }
}

fn assemble(template: &Template, mut hole: impl FnMut(&Expr) -> Result<String, String>) -> Result<String, String> {
    let piece = |part: &Part| match part {
        Part::Text(text) => Ok(text.clone()),
        Part::EscapedOpening => Ok(r"\$\{".to_string()),
        Part::Hole(expr) => hole(expr),
    };
    template.parts.iter().map(piece).collect()
}

type Mistake = (String, Option<&'static str>);

fn parse(regex: &str) -> Result<Hir, Mistake> {
    let parsed = regex_syntax::ParserBuilder::new().multi_line(true).nest_limit(100).build().parse(regex);
    parsed.map_err(|error| match &error {
        regex_syntax::Error::Parse(error) => (error.kind().to_string(), hint(error)),
        regex_syntax::Error::Translate(error) => (error.kind().to_string(), None),
        _ => (error.to_string(), None),
    })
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

/// `.+`, `^.*$` and the like.
fn is_wildcard(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Concat(parts) => {
            let mut parts = parts.iter().filter(|part| !matches!(part.kind(), HirKind::Look(_))).peekable();
            parts.peek().is_some() && parts.all(is_wildcard)
        }
        HirKind::Repetition(repeat) if repeat.min <= 1 && repeat.max.is_none() => match repeat.sub.kind() {
            HirKind::Class(Class::Unicode(class)) => {
                class.iter().any(|range| range.start() <= ' ' && range.end() >= '~')
            }
            _ => false,
        },
        _ => false,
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
#[derive(Debug)]
pub struct Matcher {
    pub regex: String,
    pub spans_lines: bool,
    /// It has a `$` or a `\z`.
    pub looks_for_end: bool,
    hir: Hir,
    /// Good for ASCII text only, and several times as quick to compile.
    narrow: OnceLock<Option<Regex>>,
    full: OnceLock<Result<Regex, String>>,
    careful: OnceLock<Option<Regex>>,
}

impl Matcher {
    pub fn new(regex: String) -> Result<Self, String> {
        let invalid = |cause: &str| format!("invalid pattern `{regex}`: {cause}");
        let hir = parse(&regex).map_err(|(cause, _)| invalid(&cause))?;
        let looks = hir.properties().look_set();
        let matcher = Self {
            spans_lines: can_match_newline(&hir),
            looks_for_end: [Look::End, Look::EndLF, Look::EndCRLF].iter().any(|look| looks.contains(*look)),
            regex: regex.clone(),
            hir,
            narrow: OnceLock::new(),
            full: OnceLock::new(),
            careful: OnceLock::new(),
        };
        // One that might not compile must say so now, and not pass for one that did not match.
        if !matcher.is_literal() && unrolled_size(&matcher.hir) > SURELY_COMPILES {
            matcher.full().map_err(|cause| invalid(cause))?;
        }
        Ok(matcher)
    }

    fn is_literal(&self) -> bool {
        matches!(self.hir.kind(), HirKind::Literal(_))
    }

    /// "(?x)\n" matches nothing, and ends a comment if the pattern has one open.
    fn full(&self) -> Result<&Regex, &String> {
        self.full.get_or_init(|| compile(&format!("{EDGE}(?:{}(?x)\n){EDGE}", self.regex))).as_ref()
    }

    fn regex_for(&self, text: &str) -> Option<&Regex> {
        let is_short_ascii = text.len() <= 4096 && text.is_ascii();
        let narrow = || compile(&format!("{EDGE}(?:{}){EDGE}", ascii_only(&self.hir))).ok();
        is_short_ascii.then(|| self.narrow.get_or_init(narrow).as_ref()).flatten().or_else(|| self.full().ok())
    }

    pub fn find(&self, text: &str) -> Option<Found> {
        self.find_at(text, 0)
    }

    /// The first match that starts at `from` or later.
    pub fn find_at(&self, text: &str, mut from: usize) -> Option<Found> {
        let mut careful = None;
        loop {
            let found = match (careful, self.hir.kind()) {
                (Some(regex), _) => captures(regex, text, from, 1)?,
                (None, HirKind::Literal(literal)) => {
                    let start = from + memchr::memmem::find(&text.as_bytes()[from..], &literal.0)?;
                    Found { range: start..start + literal.0.len(), groups: Vec::new() }
                }
                (None, _) => captures(self.regex_for(text)?, text, from, 0)?,
            };
            let Range { start, end } = found.range;
            if !cuts(text, start) && !cuts(text, end) {
                return Some(found);
            }
            if cuts(text, end) && careful.is_none() && !self.is_literal() {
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
    let (previous, earlier) = (before.next(), before.next());
    let (next, later) = (after.next(), after.next());
    word(previous) && word(next)
        || digit(previous) && next == Some('.') && digit(later)
        || digit(earlier) && previous == Some('.') && digit(next)
        || !word(earlier) && earlier != Some('-') && previous == Some('-') && digit(next)
}

#[cfg(test)]
mod tests {
    use super::super::template::for_test;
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

    #[test]
    fn only_named_patterns_enter_as_regexes() {
        let fragment = Value::from_object(Fragment(r"(?<id>\d+)".to_string()));
        let vars = Vars::from([
            ("path".to_string(), Value::from("c++ (x)")),
            ("re".to_string(), Value::from_pairs([("id", fragment)])),
        ]);
        let pattern = Pattern::new(for_test("${path} ${re.id} ${re.id} $${").unwrap()).unwrap();
        let found = pattern.compile(&vars).unwrap().find("c++ (x) 4 5 ${").unwrap();
        assert_eq!(found.group("id"), Some("4"));
    }

    #[test]
    fn mistakes_come_with_hints() {
        for (regex, said) in [
            ("= {a = 1}", r"\{"),
            ("{1, 2", r"\{"),
            ("a(?!b)", "forbid"),
            (r"\$${n}", "[$]"),
            ("((a{1000}){1000}){1000}", "too large"),
        ] {
            let error = Pattern::new(for_test(regex).unwrap()).unwrap_err();
            assert!(error.render().contains(said), "{regex}: {}", error.render());
        }
    }
}
