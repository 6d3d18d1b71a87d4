//! Regexes that no text can match. Pure.
//!
//! Only line ends can make a regex impossible. So this follows every way through the regex, and keeps
//! of the text only what kind of character came last, and what an anchor demands of the next.

use super::Slip;
use regex_syntax::hir::{Class, Hir, HirKind, Look};
use std::collections::BTreeSet;

/// `$1 = 0` or `a^b`: no text has such a line end or line start.
pub fn impossible_anchor(hir: &Hir) -> Option<Slip> {
    (!Text { may_hold_crlf: true }.can_match(hir)).then(|| Slip {
        message: "`$` is the end of a line and `^` its start, so no text can match it".to_string(),
        advice: r"write `\$` or `\^` for the character itself",
    })
}

/// `a\r\nb`, as Expect would see two lines. A bare `\r\n` is left alone: it looks for that line end.
pub fn needs_crlf(hir: &Hir) -> Option<Slip> {
    let has_other_text = hir.properties().minimum_len().is_some_and(|length| length > "\r\n".len());
    (has_other_text && !Text { may_hold_crlf: false }.can_match(hir)).then(|| Slip {
        message: r"it needs `\r\n`, but a reply's lines end in `\n`".to_string(),
        advice: r"write `\n`; for a carriage return that the program itself prints, end the pattern at `\r`",
    })
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Character {
    Newline,
    Return,
    Other,
}

const CHARACTERS: [Character; 3] = [Character::Newline, Character::Return, Character::Other];

/// What the anchors so far allow to follow, from most to least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Next {
    Anything,
    LineEnd,
    Nothing,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    /// `None` at the start of the text.
    previous: Option<Character>,
    next: Next,
}

struct Text {
    may_hold_crlf: bool,
}

impl Text {
    fn can_match(&self, hir: &Hir) -> bool {
        let previous = CHARACTERS.map(Some).into_iter().chain([None]);
        let starts = previous.map(|previous| Position { previous, next: Next::Anything }).collect();
        !self.after(hir, starts).is_empty()
    }

    /// Where a match of `hir` can end, if it begins at one of `starts`.
    fn after(&self, hir: &Hir, starts: BTreeSet<Position>) -> BTreeSet<Position> {
        match hir.kind() {
            HirKind::Empty => starts,
            HirKind::Literal(text) => text.0.iter().fold(starts, |at, byte| self.consume(&at, &[kind_of(*byte)])),
            HirKind::Class(class) => self.consume(&starts, &kinds_in(class)),
            HirKind::Look(look) => starts.into_iter().filter_map(|at| after_anchor(*look, at)).collect(),
            HirKind::Capture(group) => self.after(&group.sub, starts),
            HirKind::Concat(parts) => parts.iter().fold(starts, |at, part| self.after(part, at)),
            HirKind::Alternation(branches) => branches.iter().flat_map(|it| self.after(it, starts.clone())).collect(),
            // Any count is taken as `*` or `+`, which can only make a regex seem possible.
            HirKind::Repetition(repeat) => {
                let mut ends = if repeat.min == 0 { starts.clone() } else { BTreeSet::new() };
                let mut fresh = starts;
                while !fresh.is_empty() {
                    fresh = self.after(&repeat.sub, fresh);
                    fresh.retain(|end| ends.insert(*end));
                }
                ends
            }
        }
    }

    fn consume(&self, starts: &BTreeSet<Position>, characters: &[Character]) -> BTreeSet<Position> {
        let fits = |at: &Position, character: Character| match character {
            Character::Newline => {
                at.next != Next::Nothing && (self.may_hold_crlf || at.previous != Some(Character::Return))
            }
            Character::Return | Character::Other => at.next == Next::Anything,
        };
        let possible = characters.iter().filter(|character| starts.iter().any(|at| fits(at, **character)));
        possible.map(|character| Position { previous: Some(*character), next: Next::Anything }).collect()
    }
}

fn after_anchor(look: Look, at: Position) -> Option<Position> {
    match look {
        Look::Start => at.previous.is_none().then_some(at),
        Look::StartLF => matches!(at.previous, None | Some(Character::Newline)).then_some(at),
        Look::End => Some(Position { next: Next::Nothing, ..at }),
        Look::EndLF => Some(Position { next: at.next.max(Next::LineEnd), ..at }),
        _ => Some(at),
    }
}

fn kind_of(byte: u8) -> Character {
    match byte {
        b'\n' => Character::Newline,
        b'\r' => Character::Return,
        _ => Character::Other,
    }
}

fn kinds_in(class: &Class) -> Vec<Character> {
    let ranges: Vec<_> = match class {
        Class::Unicode(class) => class.iter().map(|range| u32::from(range.start())..=u32::from(range.end())).collect(),
        Class::Bytes(class) => class.iter().map(|range| u32::from(range.start())..=u32::from(range.end())).collect(),
    };
    let holds = |character: &Character| match character {
        Character::Newline => ranges.iter().any(|range| range.contains(&u32::from('\n'))),
        Character::Return => ranges.iter().any(|range| range.contains(&u32::from('\r'))),
        Character::Other => ranges.iter().cloned().flatten().any(|c| c != u32::from('\n') && c != u32::from('\r')),
    };
    CHARACTERS.into_iter().filter(holds).collect()
}
