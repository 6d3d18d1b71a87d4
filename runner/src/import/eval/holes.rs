//! Parts of a Tcl value that stay expressions in the scenario.
//!
//! Each is one private-use character in the value's text, so that Tcl's own string and list
//! handling carries it along. A command that must look inside asks for [`Holes::known`].

use indexmap::IndexSet;

use super::{Outcome, todo};
use crate::import::regex::Insert;
use crate::import::{jinja, tcl};

const FIRST: u32 = 0xF_0000;
const MAX_HOLES: usize = 60_000;
const MAX_EXPRESSION: usize = 4_000;
const TAKEN_APART: &str = "Tcl takes apart a value from a reply";

/// The test's own output folder.
pub const SCRATCH: char = '\u{F0000}';
/// The test suite's root, which becomes `programs/`.
pub const PROGRAMS: char = '\u{F0001}';

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Hole {
    Path(String),
    /// `re.NAME`, and the Tcl regex that it replaces.
    Pattern {
        expr: &'static str,
        regex: &'static str,
    },
    Line {
        marker: String,
        file: String,
        offset: i128,
        number: i128,
    },
    /// The variable of a `for` group, and its value in this turn; `quoted` by `string_to_regexp`.
    Loop {
        name: String,
        value: String,
        quoted: bool,
    },
    /// Comes from a reply, so it is known only when the scenario runs.
    Reply {
        expr: String,
        kind: Kind,
    },
    /// Depends on which way a reply sent the script.
    Choice {
        condition: String,
        yes: String,
        no: String,
    },
    /// Where `lsearch` found an item of a collected list. Only that it was found is known.
    Found,
    /// Comes from something that was not converted.
    Unknown(String),
}

/// Each kind can hold what those before it can.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Integer,
    /// Text that spells an integer.
    Digits,
    Text,
    List,
}

pub struct Holes(IndexSet<Hole>);

pub fn is_mark(c: char) -> bool {
    u32::from(c) >= FIRST
}

fn is_regex_syntax(c: char) -> bool {
    r"\.+*?()|[]{}^$".contains(c)
}

impl Holes {
    pub fn new() -> Self {
        Holes(["scratch", "programs"].map(|name| Hole::Path(name.into())).into())
    }

    pub fn mark(&mut self, hole: Hole) -> Outcome {
        let too_long = match &hole {
            Hole::Reply { expr, .. } => expr.len() > MAX_EXPRESSION,
            Hole::Choice { .. } => self.size(&hole) > MAX_EXPRESSION,
            _ => false,
        };
        if too_long || self.0.len() > MAX_HOLES {
            return todo("too much depends on replies");
        }
        let (index, _) = self.0.insert_full(hole);
        Ok(char::from_u32(FIRST + index as u32).into_iter().collect())
    }

    fn size(&self, hole: &Hole) -> usize {
        let text = |text: &str| text.chars().map(|c| self.get(c).map_or(1, |hole| self.size(hole))).sum::<usize>();
        match hole {
            Hole::Choice { condition, yes, no } => 20 + condition.len() + text(yes) + text(no),
            Hole::Reply { expr, .. } => expr.len(),
            _ => 1,
        }
    }

    pub fn unknown(&mut self, reason: &str) -> Outcome {
        self.mark(Hole::Unknown(reason.into()))
    }

    pub fn reply(&mut self, expr: impl Into<String>, kind: Kind) -> Outcome {
        self.mark(Hole::Reply { expr: expr.into(), kind })
    }

    pub fn choice(&mut self, condition: &str, yes: &str, no: &str) -> Outcome {
        if yes == no {
            return Ok(yes.into());
        }
        let hole = Hole::Choice { condition: condition.into(), yes: yes.into(), no: no.into() };
        self.mark(hole).or_else(|_| self.unknown("too much depends on replies"))
    }

    pub fn get(&self, c: char) -> Option<&Hole> {
        self.0.get_index(u32::from(c).checked_sub(FIRST)? as usize)
    }

    /// The hole that makes up all of `text`.
    pub fn whole(&self, text: &str) -> Option<&Hole> {
        let mut chars = text.trim().chars();
        chars.next().filter(|_| chars.next().is_none()).and_then(|c| self.get(c))
    }

    /// The text as Tcl would have it. Folders stay marks, as they are only ever passed along.
    pub fn known(&self, text: &str) -> Outcome {
        let mut known = String::with_capacity(text.len());
        for c in text.chars() {
            match self.get(c) {
                None | Some(Hole::Path(_)) => known.push(c),
                Some(Hole::Pattern { regex, .. }) => known += regex,
                Some(Hole::Line { number, .. }) => known += &number.to_string(),
                Some(Hole::Loop { value, quoted: false, .. }) => known += value,
                Some(Hole::Loop { value, .. }) => known += &quote_regex(value),
                Some(Hole::Reply { .. } | Hole::Choice { .. } | Hole::Found) => return todo(TAKEN_APART),
                Some(Hole::Unknown(reason)) => return todo(reason),
            }
        }
        Ok(known)
    }

    fn expression(&self, hole: &Hole) -> Outcome {
        Ok(match hole {
            Hole::Reply { expr, kind: Kind::List } => format!("{expr} | join(' ')"),
            Hole::Path(expr) | Hole::Reply { expr, .. } => expr.clone(),
            Hole::Pattern { regex, .. } => jinja::string(regex),
            Hole::Line { marker, file, offset, .. } => {
                let line = format!("line({}, {})", jinja::string(marker), jinja::string(file));
                match offset {
                    0 => line,
                    1.. => format!("{line} + {offset}"),
                    _ => format!("{line} - {}", offset.unsigned_abs()),
                }
            }
            Hole::Loop { name, quoted: false, .. } => name.clone(),
            Hole::Loop { value, .. } => jinja::string(&quote_regex(value)),
            Hole::Choice { condition, yes, no } => {
                format!("{} if {} else {}", self.as_text(yes)?, jinja::term(condition), self.as_text(no)?)
            }
            Hole::Found => return todo(TAKEN_APART),
            Hole::Unknown(reason) => return todo(reason),
        })
    }

    /// An expression for `text` as a string.
    pub fn as_text(&self, text: &str) -> Outcome {
        let mut terms = Vec::new();
        for part in text.split_inclusive(is_mark) {
            let literal = part.trim_end_matches(is_mark);
            if !literal.is_empty() {
                terms.push(jinja::string(literal));
            }
            match part.chars().next_back().and_then(|c| self.get(c)) {
                Some(hole @ (Hole::Reply { kind: Kind::Integer, .. } | Hole::Line { .. } | Hole::Loop { .. })) => {
                    terms.push(format!("({} | string)", jinja::term(&self.expression(hole)?)));
                }
                Some(hole) => terms.push(jinja::term(&self.expression(hole)?)),
                None => {}
            }
        }
        Ok(match &terms[..] {
            [] => "''".into(),
            [only] => only.clone(),
            _ => format!("({})", terms.join(" ~ ")),
        })
    }

    /// The text as far as it is known, with marks for the rest.
    pub fn spelt(&self, text: &str) -> String {
        text.chars().map(|c| self.known(&c.to_string()).unwrap_or_else(|_| c.into())).collect()
    }

    /// The expression for `text`, if it is a list that comes from replies.
    pub fn collected(&self, text: &str) -> Option<String> {
        match self.whole(text)? {
            Hole::Reply { expr, kind: Kind::List } => Some(expr.clone()),
            Hole::Choice { condition, yes, no } if self.collected(yes).or(self.collected(no)).is_some() => {
                let (yes, no) = (self.as_list(yes).ok()?, self.as_list(no).ok()?);
                Some(format!("({yes} if {} else {no})", jinja::term(condition)))
            }
            _ => None,
        }
    }

    /// An expression for `text` as a list of strings.
    pub fn as_list(&self, text: &str) -> Outcome {
        if let Some(list) = self.collected(text) {
            return Ok(list);
        }
        let items = self.split(text)?;
        if items.iter().any(|item| self.kind_of(item).is_none()) {
            return todo("a reply chooses between patterns");
        }
        Ok(format!("[{}]", items.iter().map(|item| self.as_text(item)).collect::<Outcome<Vec<_>>>()?.join(", ")))
    }

    /// The kind of scenario variable that can hold `text`. None can hold a regex.
    pub fn kind_of(&self, text: &str) -> Option<Kind> {
        match self.whole(text).filter(|_| text.trim() == text) {
            Some(Hole::Reply { kind, .. }) => return Some(*kind),
            Some(Hole::Choice { yes, no, .. }) => return Some(self.kind_of(yes)?.max(self.kind_of(no)?)),
            _ => {}
        }
        if self.known(text).is_ok_and(|known| jinja::is_integer(&known)) {
            return Some(Kind::Integer);
        }
        let is_plain = self.is_literal(&text.replace(char::is_control, ""));
        (is_plain && self.as_text(text).is_ok()).then_some(Kind::Text)
    }

    /// `text` as a scenario string, with `${...}` for its holes.
    pub fn template(&self, text: &str) -> Outcome {
        let mut template = String::new();
        for part in text.split_inclusive(is_mark) {
            template += &part.trim_end_matches(is_mark).replace("${", "$${");
            let Some(hole) = part.chars().next_back().and_then(|c| self.get(c)) else { continue };
            let mut expr = self.expression(hole)?;
            if let Hole::Line { file, offset: 0, .. } = hole
                && let Some(before) = template.strip_suffix(&format!("{}:", file.rsplit('/').next().unwrap_or(file)))
                && (before.is_empty() || before.ends_with(' '))
            {
                template.truncate(before.len());
                expr = expr.replacen("line", "at", 1);
            }
            // `$${` would be a literal `${`.
            let dollars = template.split_off(template.trim_end_matches('$').len());
            if !dollars.is_empty() {
                expr = format!("{} ~ {}", jinja::string(&dollars), jinja::term(&expr));
            }
            template += &format!("${{{expr}}}");
        }
        Ok(template)
    }

    /// Whether `text`, taken as a regex, matches just itself. A reply's text is taken to.
    pub fn is_literal(&self, text: &str) -> bool {
        text.chars().all(|c| match self.get(c) {
            Some(Hole::Pattern { .. }) => false,
            Some(Hole::Loop { value, quoted: false, .. }) => self.is_literal(value),
            Some(Hole::Choice { yes, no, .. }) => self.is_literal(yes) && self.is_literal(no),
            Some(_) => true,
            None => !is_regex_syntax(c) && !c.is_control(),
        })
    }

    /// Refuses a pattern with a hole that `${...}` would turn from regex into literal text.
    pub fn check_pattern(&self, pattern: &str) -> Outcome<()> {
        for c in pattern.chars() {
            match self.get(c) {
                Some(Hole::Choice { .. }) if !self.is_literal(&c.to_string()) => {
                    return todo("a reply chooses between patterns");
                }
                Some(hole) => drop(self.expression(hole)?),
                None => {}
            }
        }
        Ok(())
    }

    pub fn insert(&self, c: char) -> Option<Insert> {
        let hole = self.get(c)?;
        let expr = match hole {
            Hole::Pattern { expr, .. } => Some((*expr).into()),
            Hole::Loop { name, .. } => self.is_literal(&c.to_string()).then(|| name.clone()),
            _ => self.expression(hole).ok(),
        };
        let regex = self.known(&c.to_string()).ok().filter(|_| !matches!(hole, Hole::Path(_)));
        Some(Insert { expr, regex })
    }

    /// DejaGnu's `string_to_regexp`.
    pub fn quote_regex(&mut self, text: &str) -> Outcome {
        let mut quoted = String::new();
        for c in text.chars() {
            quoted += &match self.get(c).cloned() {
                Some(Hole::Loop { name, value, quoted: false }) => {
                    self.mark(Hole::Loop { name, value, quoted: true })?
                }
                Some(Hole::Loop { .. } | Hole::Pattern { .. }) => quote_regex(&self.known(&c.to_string())?),
                Some(Hole::Choice { condition, yes, no }) => {
                    let (yes, no) = (self.quote_regex(&yes)?, self.quote_regex(&no)?);
                    self.choice(&condition, &yes, &no)?
                }
                _ => quote_regex(&c.to_string()),
            };
        }
        Ok(quoted)
    }

    /// Whether `text` needs the scenario variable `name`.
    pub fn mentions(&self, text: &str, name: &str) -> bool {
        text.chars().filter_map(|c| self.get(c)).any(|hole| match hole {
            Hole::Reply { expr, .. } => jinja::mentions(expr, name),
            Hole::Loop { name: own, .. } => own == name,
            Hole::Choice { condition, yes, no } => {
                jinja::mentions(condition, name) || self.mentions(yes, name) || self.mentions(no, name)
            }
            _ => false,
        })
    }

    /// Puts the value of the loop variable `name` in its place, for use after its turn.
    pub fn settle(&mut self, text: &str, name: &str) -> Outcome {
        let mut settled = String::new();
        for c in text.chars() {
            let mark = c.to_string();
            settled += &match self.get(c).cloned() {
                Some(Hole::Loop { name: own, .. }) if own == name => self.known(&mark)?,
                Some(Hole::Choice { condition, yes, no }) => {
                    let (yes, no) = (self.settle(&yes, name)?, self.settle(&no, name)?);
                    self.choice(&condition, &yes, &no)?
                }
                _ => mark,
            };
        }
        Ok(settled)
    }

    /// Whether `c` stands for text that might not be exactly one list element.
    fn may_split(&self, c: char) -> bool {
        match self.get(c) {
            Some(Hole::Loop { value, .. }) => value.is_empty() || value.contains(tcl::list::is_special),
            Some(Hole::Reply { kind, .. }) => matches!(kind, Kind::Text | Kind::List),
            Some(Hole::Choice { .. } | Hole::Unknown(_)) => true,
            _ => false,
        }
    }

    /// `text` for use as a script, with known values that hold words or syntax spelt out.
    pub fn as_script(&self, text: &str) -> String {
        let spell = |c: char| if self.may_split(c) { self.known(&c.to_string()).ok() } else { None };
        text.chars().map(|c| spell(c).unwrap_or_else(|| c.into())).collect()
    }

    pub fn split(&self, list: &str) -> Outcome<Vec<String>> {
        let elements = tcl::list::split(list).or_else(todo)?;
        if elements.iter().any(|element| element.bare && element.text.contains(|c| self.may_split(c))) {
            return self.split(&self.known(list)?);
        }
        Ok(elements.into_iter().map(|element| element.text).collect())
    }

    pub fn list(&self, elements: &[impl AsRef<str>]) -> String {
        let quote = |text: &str| tcl::list::quote(text, text.contains(|c| self.may_split(c)));
        elements.iter().map(|element| quote(element.as_ref())).collect::<Vec<_>>().join(" ")
    }
}

pub fn quote_regex(text: &str) -> String {
    text.chars().flat_map(|c| is_regex_syntax(c).then_some('\\').into_iter().chain([c])).collect()
}
