//! The ways in which a bug damages a reply. Pure.

use crate::text::scrambled;
use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DamageKind {
    Error,
    Nothing,
    Number,
    Name,
    Line,
    Item,
}

impl DamageKind {
    pub fn describe(self) -> &'static str {
        match self {
            DamageKind::Error => "an error in place of the reply",
            DamageKind::Nothing => "an empty reply",
            DamageKind::Number => "a changed number",
            DamageKind::Name => "a changed name",
            DamageKind::Line => "a missing line",
            DamageKind::Item => "an item in an empty list",
        }
    }
}

/// Other text in the place of a part of a reply.
#[derive(Debug, Clone)]
pub struct Damage {
    pub kind: DamageKind,
    pub range: Range<usize>,
    pub text: String,
}

impl Damage {
    pub fn apply(&self, reply: &str) -> String {
        [&reply[..self.range.start], &self.text, &reply[self.range.end..]].concat()
    }
}

/// Two, with no word in common, so that a pattern does not match both by chance.
pub fn errors(reply: &str, is_mi: bool) -> Vec<Damage> {
    let damage = |message: &str| Damage {
        kind: DamageKind::Error,
        range: 0..reply.len(),
        text: if is_mi { format!("^error,msg={message:?}\n") } else { format!("{message}\n") },
    };
    vec![damage("Cannot access memory at address 0x8"), damage("No symbol \"item\" in current context.")]
}

pub fn nothing(reply: &str) -> Damage {
    Damage { kind: DamageKind::Nothing, range: 0..reply.len(), text: String::new() }
}

/// Where each number and name stands.
pub fn words(reply: &str) -> Vec<Range<usize>> {
    let mut words = Vec::new();
    let mut start = None;
    for (at, byte) in reply.bytes().chain([b' ']).enumerate() {
        match (start, byte.is_ascii_alphanumeric() || byte == b'_') {
            (None, true) => start = Some(at),
            (Some(first), false) => {
                words.push(first..at);
                start = None;
            }
            _ => {}
        }
    }
    words
}

/// A name becomes another. A number is off by one, becomes zero, and becomes huge: a check of a
/// range notices only one of those.
pub fn changed_word(reply: &str, range: &Range<usize>) -> Vec<Damage> {
    let word = &reply[range.clone()];
    let damage = |kind, text| Damage { kind, range: range.clone(), text };
    let Some(last_digit) = word.rfind(|c: char| c.is_ascii_hexdigit()).filter(|_| word.as_bytes()[0].is_ascii_digit())
    else {
        let other = scrambled(word);
        return if other == word { Vec::new() } else { vec![damage(DamageKind::Name, other)] };
    };
    let next_digit = match word.as_bytes()[last_digit] {
        digit @ b'0'..=b'8' => char::from(digit + 1),
        _ => '8',
    };
    let off_by_one = format!("{}{next_digit}{}", &word[..last_digit], &word[last_digit + 1..]);
    let prefix = if word.starts_with("0x") { "0x" } else { "" };
    let others = [off_by_one, format!("{prefix}0"), format!("{prefix}987654321")];
    others.into_iter().filter(|other| other != word).map(|other| damage(DamageKind::Number, other)).collect()
}

/// The word is wrong wherever it stands, as when the debugger has a wrong name for a function.
pub fn changed_everywhere(reply: &str, word: &str) -> Option<Damage> {
    let places: Vec<_> = words(reply).into_iter().filter(|place| reply[place.clone()] == *word).collect();
    let change = changed_word(reply, places.get(1)?).into_iter().next()?;
    let (mut text, mut done) = (String::new(), 0);
    for place in places {
        text += &reply[done..place.start];
        text += &change.text;
        done = place.end;
    }
    Some(Damage { kind: change.kind, range: 0..done, text })
}

/// An item in each of MI's empty lists: that a list is empty is data too.
pub fn filled_lists(reply: &str) -> Vec<Damage> {
    let inside = reply.match_indices("=[]").map(|(at, _)| at + "=[".len());
    inside.map(|at| Damage { kind: DamageKind::Item, range: at..at, text: "\"item\"".to_string() }).collect()
}

/// Each line that has text. Where there is only one, losing it is `nothing`.
pub fn missing_lines(reply: &str) -> Vec<Damage> {
    let mut damages = Vec::new();
    let mut start = 0;
    for line in reply.split_inclusive('\n') {
        if !line.trim().is_empty() {
            damages.push(Damage { kind: DamageKind::Line, range: start..start + line.len(), text: String::new() });
        }
        start += line.len();
    }
    if damages.len() > 1 { damages } else { Vec::new() }
}
