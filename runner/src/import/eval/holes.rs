//! Parts of a Tcl value that stay expressions in the scenario.
//!
//! Each is one private-use character in the value's text, so that Tcl's own string and list
//! handling carries it along. A command that must look inside asks for [`Holes::known`].

use std::cell::RefCell;

use indexmap::IndexSet;

use super::stop::{Outcome, Stop, todo};
use crate::import::formula::{self, Form, Formula, variable};
use crate::import::regex::Insert;
use crate::import::{tcl, template};

const FIRST: u32 = 0xF_0000;
const MAX_HOLES: usize = 60_000;
const MAX_EXPRESSION: usize = 3_000;
pub const TAKEN_APART: &str = "Tcl takes apart a value from a reply";
pub const CHOSEN_PATTERN: &str = "a reply chooses between patterns";

/// The test's own output folder.
pub const SCRATCH: char = '\u{F0000}';
/// The test suite's root, which becomes `programs/`.
pub const PROGRAMS: char = '\u{F0001}';

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Hole {
    Path(Formula),
    /// `re.NAME`, and the Tcl regex that it replaces.
    Pattern {
        name: &'static str,
        regex: &'static str,
    },
    Line {
        marker: String,
        file: String,
        offset: i128,
        number: i128,
    },
    /// Comes from a reply or from the run, so it is known only when the scenario runs.
    Reply {
        formula: Formula,
        kind: Kind,
    },
    /// The regex that matches just this text from a reply.
    Quoted(Formula),
    /// Depends on which way a reply sent the script.
    Choice {
        condition: Formula,
        yes: String,
        no: String,
    },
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
    /// All the elements of an array.
    Table,
}

pub struct Holes {
    all: IndexSet<Hole>,
    sizes: Vec<usize>,
    /// The source in which `line()` looks if it is given none.
    pub first_source: Option<String>,
    /// The condition of the last choice that a command could not take as it is.
    in_the_way: RefCell<Option<Formula>>,
}

pub fn is_about_holes(reason: &str) -> bool {
    reason == TAKEN_APART || reason == CHOSEN_PATTERN
}

pub fn is_mark(c: char) -> bool {
    u32::from(c) >= FIRST
}

fn is_regex_syntax(c: char) -> bool {
    r"\.+*?()|[]{}^$".contains(c)
}

impl Holes {
    pub fn new() -> Self {
        let all = ["scratch", "programs"].map(|name| Hole::Path(variable(name))).into();
        Holes { all, sizes: vec![10, 10], first_source: None, in_the_way: RefCell::default() }
    }

    pub fn mark(&mut self, hole: Hole) -> Outcome {
        let size = match &hole {
            Hole::Choice { condition, yes, no } => 20 + condition.size() + self.size(yes) + self.size(no),
            Hole::Reply { formula, .. } | Hole::Quoted(formula) => formula.size(),
            _ => 10,
        };
        if size > MAX_EXPRESSION || self.all.len() > MAX_HOLES {
            return todo("too much depends on replies");
        }
        let (index, is_new) = self.all.insert_full(hole);
        self.sizes.extend(is_new.then_some(size));
        Ok(char::from_u32(FIRST + index as u32).into_iter().collect())
    }

    /// About as many bytes as an expression for `text` takes.
    pub fn size(&self, text: &str) -> usize {
        let of_mark = |c: char| self.sizes.get((u32::from(c) - FIRST) as usize).copied().unwrap_or(0);
        text.len() + text.chars().filter(|c| is_mark(*c)).map(of_mark).sum::<usize>()
    }

    pub fn unknown(&mut self, reason: &str) -> Outcome {
        self.mark(Hole::Unknown(reason.into()))
    }

    pub fn reply(&mut self, formula: Formula, kind: Kind) -> Outcome {
        self.mark(Hole::Reply { formula, kind })
    }

    pub fn choice(&mut self, condition: &Formula, yes: &str, no: &str) -> Outcome {
        match condition {
            Formula::Bool(false) => Ok(no.into()),
            _ if yes == no || *condition == Formula::Bool(true) => Ok(yes.into()),
            _ => {
                let hole = Hole::Choice { condition: condition.clone(), yes: yes.into(), no: no.into() };
                self.mark(hole).or_else(|_| self.unknown("too much depends on replies"))
            }
        }
    }

    pub fn get(&self, c: char) -> Option<&Hole> {
        self.all.get_index(u32::from(c).checked_sub(FIRST)? as usize)
    }

    fn in_text<'h>(&'h self, text: &'h str) -> impl Iterator<Item = &'h Hole> {
        let text = if text.is_ascii() { "" } else { text };
        text.chars().filter_map(|c| self.get(c))
    }

    /// The hole that makes up all of `text`.
    pub fn whole(&self, text: &str) -> Option<&Hole> {
        let mut chars = text.trim().chars();
        chars.next().filter(|_| chars.next().is_none()).and_then(|c| self.get(c))
    }

    pub fn has_choice(&self, text: &str) -> bool {
        self.in_text(text).any(|hole| matches!(hole, Hole::Choice { .. }))
    }

    /// Refuses a list with a reply in it as text. Here such an item always has braces, and in Tcl only if it needs them.
    pub fn check_comparable(&self, text: &str) -> Outcome<()> {
        if fixed!(r"\{[\u{F0000}-\u{10FFFF}]\}").is_match(text) {
            return todo("a list that holds a reply is compared as text");
        }
        self.in_text(text).try_for_each(|hole| match hole {
            Hole::Choice { yes, no, .. } => self.check_comparable(yes).and_then(|()| self.check_comparable(no)),
            _ => Ok(()),
        })
    }

    /// Whether `text` is known but for which way some branches went.
    pub fn is_known_on_each_way(&self, text: &str) -> bool {
        self.in_text(text).all(|hole| match hole {
            Hole::Choice { yes, no, .. } => self.is_known_on_each_way(yes) && self.is_known_on_each_way(no),
            other => matches!(other, Hole::Path(_) | Hole::Pattern { .. } | Hole::Line { .. }),
        })
    }

    pub fn take_condition_in_the_way(&self) -> Option<Formula> {
        self.in_the_way.take()
    }

    /// Refuses to go on because of `hole`. If it is a choice, each of its ways may do.
    pub fn refuse<T>(&self, hole: &Hole, reason: &str) -> Outcome<T> {
        self.in_the_way.replace(if let Hole::Choice { condition, .. } = hole { Some(condition.clone()) } else { None });
        todo(reason)
    }

    /// The text as Tcl would have it. Paths stay marks, as they are only ever passed along.
    pub fn known(&self, text: &str) -> Outcome {
        if text.is_ascii() {
            return Ok(text.into());
        }
        let mut known = String::with_capacity(text.len());
        for c in text.chars() {
            match self.get(c) {
                None | Some(Hole::Path(_)) => known.push(c),
                Some(Hole::Pattern { regex, .. }) => known += regex,
                Some(Hole::Line { number, .. }) => known += &number.to_string(),
                Some(Hole::Unknown(reason)) => return todo(reason),
                Some(hole) => return self.refuse(hole, TAKEN_APART),
            }
        }
        Ok(known)
    }

    pub fn is_known(&self, text: &str) -> bool {
        self.in_text(text).all(|hole| matches!(hole, Hole::Path(_) | Hole::Pattern { .. } | Hole::Line { .. }))
    }

    fn marker(&self, function: &'static str, marker: &str, file: &str) -> Formula {
        let file = Some(file).filter(|file| self.first_source.as_deref() != Some(*file));
        Formula::Apply(Form::Call(function), [marker].into_iter().chain(file).map(formula::text).collect())
    }

    fn formula(&self, hole: &Hole) -> Outcome<Formula> {
        Ok(match hole {
            Hole::Reply { formula, kind: Kind::List } => formula.clone().filter("join", [formula::text(" ")]),
            Hole::Reply { kind: Kind::Table, .. } => return todo(TAKEN_APART),
            Hole::Path(formula) | Hole::Reply { formula, .. } => formula.clone(),
            Hole::Quoted(text) => quoted(text.clone()),
            Hole::Pattern { regex, .. } => formula::text(regex),
            Hole::Line { marker, file, offset, .. } => {
                self.marker("line", marker, file).op("+", Formula::Integer(*offset))
            }
            // A path of something built is known as such only outside a choice.
            Hole::Choice { yes, no, .. } if yes.contains(SCRATCH) || no.contains(SCRATCH) => {
                return self.refuse(hole, TAKEN_APART);
            }
            Hole::Choice { condition, yes, no } => match (self.as_text(yes), self.as_text(no)) {
                // Only the outermost choice can be decided first.
                (Err(Stop::Todo(reason)), _) | (_, Err(Stop::Todo(reason))) => return self.refuse(hole, &reason),
                (yes, no) => condition.clone().choose(yes?, no?),
            },
            Hole::Unknown(reason) => return todo(reason),
        })
    }

    /// An expression for `text` as a string.
    pub fn as_text(&self, text: &str) -> Outcome<Formula> {
        let mut terms = Vec::new();
        for part in text.split_inclusive(is_mark) {
            let literal = part.trim_end_matches(is_mark);
            if !literal.is_empty() {
                terms.push(formula::text(literal));
            }
            match part.chars().next_back().and_then(|c| self.get(c)) {
                Some(hole @ (Hole::Reply { kind: Kind::Integer, .. } | Hole::Line { .. })) => {
                    terms.push(self.formula(hole)?.filter("string", []));
                }
                Some(hole) => terms.push(self.formula(hole)?),
                None => {}
            }
        }
        Ok(terms.into_iter().reduce(|left, right| left.op("~", right)).unwrap_or(formula::text("")))
    }

    /// The text as far as it is known, with marks for the rest.
    pub fn spelt(&self, text: &str) -> String {
        if text.is_ascii() {
            return text.into();
        }
        let spell = |part: &str| if self.is_known(part) { self.known(part).unwrap_or_default() } else { part.into() };
        text.split_inclusive(is_mark).map(spell).collect()
    }

    /// The expression for `text`, if it is a list or a table that comes from replies.
    pub fn container(&self, text: &str, wanted: Kind) -> Option<Formula> {
        match self.whole(text)? {
            Hole::Reply { formula, kind } if *kind == wanted => Some(formula.clone()),
            Hole::Choice { condition, yes, no } => {
                let or_known = |formula: Option<Formula>, text: &str| formula.or_else(|| self.as_list(text).ok());
                match (self.container(yes, wanted), self.container(no, wanted)) {
                    (None, None) => None,
                    (a, b) => Some(condition.clone().choose(or_known(a, yes)?, or_known(b, no)?)),
                }
            }
            _ => None,
        }
    }

    /// The expression for `text` as a list, if only the run can tell how many items it has.
    pub fn collected(&self, text: &str) -> Option<Formula> {
        let has_words = |hole: &Hole| matches!(hole, Hole::Reply { kind: Kind::Text | Kind::List, .. });
        let is_flat = !text.contains(['{', '"', '\\']) && self.in_text(text).any(has_words);
        let list = self.container(text, Kind::List);
        if list.is_some() || !is_flat {
            return list;
        }
        let formula = self.as_text(text.trim()).ok()?;
        // Tcl would group words by braces and quotes. Text that has any finds no item here, which is an error.
        let has_groups = formula.clone().test("matching", formula::text(r#"[{"\\]"#));
        let position = has_groups.choose(Formula::Integer(1), Formula::Integer(0));
        Some(formula::list([formula]).item(position).filter("split", []))
    }

    /// An expression for `text` as a list of strings.
    pub fn as_list(&self, text: &str) -> Outcome<Formula> {
        if let Some(list) = self.collected(text) {
            return Ok(list);
        } else if let Some(Hole::Choice { condition, yes, no }) = self.whole(text) {
            return Ok(condition.clone().choose(self.as_list(yes)?, self.as_list(no)?));
        }
        let items = self.split(text)?;
        if items.iter().any(|item| self.kind_of(item).is_none()) {
            return todo(CHOSEN_PATTERN);
        }
        Ok(formula::list(items.iter().map(|item| self.as_text(item)).collect::<Outcome<Vec<_>>>()?))
    }

    /// The kind of scenario variable that can hold `text`. None can hold a regex that the script wrote.
    pub fn kind_of(&self, text: &str) -> Option<Kind> {
        match self.whole(text).filter(|_| text.trim() == text) {
            Some(Hole::Reply { kind, .. }) => return Some(*kind),
            Some(Hole::Choice { yes, no, .. }) => return Some(self.kind_of(yes)?.max(self.kind_of(no)?)),
            _ => {}
        }
        if self.is_known(text) && self.known(text).is_ok_and(|known| formula::integer(&known).is_some()) {
            return Some(Kind::Integer);
        }
        // A placeholder such as `**unknown**` is no regex either.
        let is_plain = self.is_literal(&text.replace(char::is_control, "")) || fixed!(r"\A\*+\w+\*+\z").is_match(text);
        (is_plain && self.as_text(text).is_ok()).then_some(Kind::Text)
    }

    /// `text` as a scenario string, with `${...}` for its holes.
    pub fn template(&self, text: &str) -> Outcome {
        if text.is_ascii() {
            return Ok(template::literal(text));
        }
        let mut written = String::new();
        for part in text.split_inclusive(is_mark) {
            written += &template::literal(part.trim_end_matches(is_mark));
            let Some(hole) = part.chars().next_back().and_then(|c| self.get(c)) else { continue };
            let mut formula = self.formula(hole)?.with_any_line_ends();
            if let Hole::Line { marker, file, offset: 0, .. } = hole
                && let Some(before) = written.strip_suffix(&format!("{}:", file.rsplit('/').next().unwrap_or(file)))
                && (before.is_empty() || before.ends_with(' '))
            {
                written.truncate(before.len());
                formula = self.marker("at", marker, file);
            }
            template::push_hole(&mut written, formula);
        }
        Ok(written)
    }

    /// Whether the script wrote no regex syntax in `text`.
    pub fn is_literal(&self, text: &str) -> bool {
        text.chars().all(|c| match self.get(c) {
            Some(Hole::Pattern { .. } | Hole::Quoted(_)) => false,
            Some(Hole::Choice { yes, no, .. }) => self.is_literal(yes) && self.is_literal(no),
            Some(_) => true,
            None => !is_regex_syntax(c) && !c.is_control(),
        })
    }

    /// Refuses a pattern with a hole that no `${...}` can stand for.
    pub fn check_pattern(&self, pattern: &str) -> Outcome<()> {
        for hole in self.in_text(pattern) {
            match hole {
                Hole::Choice { yes, no, .. } if !self.is_literal(yes) || !self.is_literal(no) => {
                    return self.refuse(hole, CHOSEN_PATTERN);
                }
                _ => drop(self.formula(hole)?),
            }
        }
        Ok(())
    }

    /// Tcl pastes a reply's text into a pattern, where any regex syntax in it takes effect.
    fn may_hold_syntax(&self, hole: &Hole) -> bool {
        match hole {
            Hole::Reply { kind, .. } => *kind >= Kind::Text,
            Hole::Choice { yes, no, .. } => {
                self.in_text(yes).chain(self.in_text(no)).any(|it| self.may_hold_syntax(it))
            }
            _ => false,
        }
    }

    pub fn insert(&self, c: char) -> Option<Insert> {
        let hole = self.get(c)?;
        let formula = match hole {
            Hole::Pattern { name, .. } => Some(variable("re").field(name)),
            Hole::Quoted(text) => Some(text.clone().with_any_line_ends()),
            _ if self.may_hold_syntax(hole) => {
                self.formula(hole).ok().map(|text| Formula::Apply(Form::Call("regex"), vec![text.with_any_line_ends()]))
            }
            _ => self.formula(hole).ok(),
        };
        let is_known = matches!(hole, Hole::Pattern { .. } | Hole::Line { .. });
        let regex = is_known.then(|| self.known(&c.to_string()).ok()).flatten();
        Some(Insert { expr: formula.map(|formula| formula.to_string()), regex })
    }

    /// An expression for `regex`, which is in Rust's syntax and has marks.
    pub fn as_regex(&self, regex: &str) -> Outcome<Formula> {
        let mut whole = formula::text("");
        for part in regex.split_inclusive(is_mark) {
            let term = match part.chars().next_back().and_then(|c| self.get(c)) {
                Some(Hole::Path(path)) => formula::text(part.trim_end_matches(is_mark)).op("~", quoted(path.clone())),
                _ => self.as_text(part)?,
            };
            whole = if whole == formula::text("") { term } else { whole.op("~", term) };
        }
        Ok(whole)
    }

    /// The regex that matches just `text`.
    pub fn quote_regex(&mut self, text: &str) -> Outcome {
        let mut quoted = String::with_capacity(text.len());
        for c in text.chars() {
            match self.get(c).cloned() {
                None if is_regex_syntax(c) => quoted.extend(['\\', c]),
                Some(Hole::Pattern { regex, .. }) => quoted += &self.quote_regex(regex)?,
                Some(Hole::Choice { condition, yes, no }) => {
                    let (yes, no) = (self.quote_regex(&yes)?, self.quote_regex(&no)?);
                    quoted += &self.choice(&condition, &yes, &no)?;
                }
                Some(hole @ (Hole::Quoted(_) | Hole::Reply { kind: Kind::Text | Kind::List, .. })) => {
                    quoted += &self.mark(Hole::Quoted(self.formula(&hole)?))?;
                }
                _ => quoted.push(c),
            }
        }
        Ok(quoted)
    }

    /// Whether `text` needs the scenario variable `name`.
    pub fn mentions(&self, text: &str, name: &str) -> bool {
        self.in_text(text).any(|hole| match hole {
            Hole::Reply { formula, .. } | Hole::Quoted(formula) => formula.mentions(name),
            Hole::Choice { condition, yes, no } => {
                condition.mentions(name) || self.mentions(yes, name) || self.mentions(no, name)
            }
            _ => false,
        })
    }

    /// Every expression that `text` depends on.
    pub fn formulas_in(&self, text: &str) -> Vec<Formula> {
        let of_hole = |hole: &Hole| match hole {
            Hole::Reply { formula, .. } | Hole::Quoted(formula) => vec![formula.clone()],
            Hole::Choice { condition, yes, no } => {
                [vec![condition.clone()], self.formulas_in(yes), self.formulas_in(no)].concat()
            }
            _ => Vec::new(),
        };
        self.in_text(text).flat_map(of_hole).collect()
    }

    /// `text` with the scenario variable `new` in place of `old`.
    pub fn renamed(&mut self, text: &str, old: &str, new: &str) -> Outcome {
        let mut renamed = String::new();
        for c in text.chars() {
            renamed += &match self.get(c).cloned() {
                Some(Hole::Reply { formula, kind }) => self.reply(formula.renamed(old, new), kind)?,
                Some(Hole::Quoted(formula)) => self.mark(Hole::Quoted(formula.renamed(old, new)))?,
                Some(Hole::Choice { condition, yes, no }) => {
                    let (yes, no) = (self.renamed(&yes, old, new)?, self.renamed(&no, old, new)?);
                    self.choice(&condition.renamed(old, new), &yes, &no)?
                }
                _ => c.into(),
            };
        }
        Ok(renamed)
    }

    /// `text` without the choices that `facts` decide.
    pub fn decided(&self, text: &str, facts: &[Formula]) -> String {
        if facts.is_empty() || !self.has_choice(text) {
            return text.into();
        }
        let decide = |c: char| {
            let Hole::Choice { condition, yes, no } = self.get(c)? else { return None };
            let holds = facts.iter().find_map(|fact| fact.decides(condition))?;
            Some(self.decided(if holds { yes } else { no }, facts))
        };
        text.chars().map(|c| decide(c).unwrap_or_else(|| c.into())).collect()
    }

    /// Whether `c` stands for text that might not be exactly one list element.
    fn may_split(&self, c: char) -> bool {
        match self.get(c) {
            Some(Hole::Reply { kind, .. }) => *kind >= Kind::Text,
            Some(Hole::Choice { .. } | Hole::Unknown(_) | Hole::Quoted(_)) => true,
            _ => false,
        }
    }

    pub fn split(&self, list: &str) -> Outcome<Vec<String>> {
        let elements = tcl::list::split(list).or_else(todo)?;
        if !list.is_ascii() {
            let bare = elements.iter().filter(|element| element.bare).flat_map(|element| element.text.chars());
            bare.filter(|c| self.may_split(*c)).try_for_each(|c| self.known(&c.to_string()).map(drop))?;
        }
        Ok(elements.into_iter().map(|element| element.text).collect())
    }

    pub fn list(&self, elements: &[impl AsRef<str>]) -> String {
        let quote = |text: &str| tcl::list::quote(text, !text.is_ascii() && text.contains(|c| self.may_split(c)));
        elements.iter().map(|element| quote(element.as_ref())).collect::<Vec<_>>().join(" ")
    }
}

fn quoted(text: Formula) -> Formula {
    text.filter("sub", [r"[\\.+*?()|\[\]{}^$]", r"\$0"].map(formula::text))
}
