//! Where a string or a pattern may be cut, and which pieces of it a variable can stand for.

use std::collections::HashSet;

use crate::expr::fragment::Fragment;
use crate::import::template::{hole_length, holes};

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Text,
    Pattern,
}

/// The length of the first token: a character or a hole, and in a pattern an atom with its quantifier.
pub fn token_length(text: &str, syntax: Syntax) -> usize {
    let character = |text: &str| text.chars().next().map_or(0, char::len_utf8);
    let through = |end: char| text.find(end).map_or(text.len(), |at| at + 1);
    let atom = match text.as_bytes() {
        [b'$', b'$', b'{', ..] => 3,
        [b'$', b'{', ..] => hole_length(text).unwrap_or(1),
        _ if syntax == Syntax::Text => character(text),
        [b'\\', b'b', b'{', ..] => through('}'),
        [b'\\', b'x', ..] => text.len().min(4),
        [b'\\', ..] => 1 + character(&text[1..]),
        [b'[', ..] => class_length(text),
        [b'(', b'?', b':', ..] => return 3,
        [b'(', b'?', b'<', ..] => return through('>'),
        [b'(', b'?', ..] => return through(')'),
        _ => character(text),
    };
    let quantifier = match &text.as_bytes()[atom..] {
        _ if syntax == Syntax::Text => return atom,
        [b'*' | b'+' | b'?', ..] => 1,
        [b'{', ..] => match hole_length(&text[atom + 1..]) {
            Some(hole) => hole + 2,
            None => text[atom..].find('}').map_or(1, |at| at + 1),
        },
        _ => return atom,
    };
    let end = text.len().min(atom + quantifier);
    end + usize::from(text[end..].starts_with('?'))
}

fn class_length(text: &str) -> usize {
    let (mut bytes, mut depth) = (text.bytes().enumerate(), 0);
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'[' => depth += 1,
            b']' if depth == 1 => return at + 1,
            b']' => depth -= 1,
            _ => {}
        }
    }
    text.len()
}

pub fn tokens(mut text: &str, syntax: Syntax) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let token;
        (token, text) = text.split_at(token_length(text, syntax));
        Some(token).filter(|token| !token.is_empty())
    })
}

fn is_line(hole: &str) -> bool {
    fixed!(r"\Aline\('(\\.|[^'\\])*'(, '(\\.|[^'\\])*')?\)( [+-] [0-9]+)?\z").is_match(hole)
}

/// A hole that has the same value throughout a run may be filled in earlier, by a caller.
fn is_constant(hole: &str) -> bool {
    hole.starts_with("re.")
        || is_line(hole)
        || hole.strip_prefix("at").is_some_and(|rest| is_line(&format!("line{rest}")))
}

/// The variables that keep their values while a proc or a loop runs.
pub type Steady = HashSet<String>;

/// Whether a token must stay in its step, because it sets a variable or reads one that is not `steady`.
fn is_fixed(token: &str, steady: &Steady) -> bool {
    let may_move = |hole: &str| is_constant(hole) || steady.contains(hole);
    token.len() > 3 && (token.starts_with("(?<") || !holes(token).into_iter().all(may_move))
}

/// The fixed tokens, and the pieces around them.
pub fn split_at_fixed<'t>(text: &'t str, syntax: Syntax, steady: &Steady) -> (Vec<&'t str>, Vec<&'t str>) {
    if !text.contains("${") && !text.contains("(?<") {
        return (Vec::new(), vec![text]);
    }
    let (mut fixed, mut pieces, mut start, mut at) = (Vec::new(), Vec::new(), 0, 0);
    for token in tokens(text, syntax) {
        if is_fixed(token, steady) {
            fixed.push(token);
            pieces.push(&text[start..at]);
            start = at + token.len();
        }
        at += token.len();
    }
    pieces.push(&text[start..]);
    (fixed, pieces)
}

const SPECIAL: &str = r"\.+*?()|[]{}^$";

/// The piece of a pattern that `${...}` makes of this string's value.
pub fn escaped(text: &str) -> Option<String> {
    let is_plain = |hole: &str| is_line(hole) || fixed!(r"\A\w+\z").is_match(hole);
    let mut pattern = String::new();
    for token in tokens(text, Syntax::Text) {
        match token {
            "\n" => pattern += r"\n",
            "\t" => pattern += r"\t",
            _ if token.contains("${") && !holes(token).first().is_some_and(|hole| is_plain(hole)) => return None,
            _ if token.starts_with(char::is_control) => return None,
            _ if token.len() == 1 && SPECIAL.contains(token) => pattern.extend(["\\", token]),
            _ => pattern += token,
        }
    }
    Some(pattern)
}

/// The string for which `escaped` gives this piece, if there is one.
pub fn unescaped(piece: &str) -> Option<String> {
    let plain = |token| match token {
        r"\n" => "\n",
        r"\t" => "\t",
        other => str::strip_prefix(other, '\\').unwrap_or(other),
    };
    let text: String = tokens(piece, Syntax::Pattern).map(plain).collect();
    (escaped(&text)? == piece).then_some(text)
}

/// How the token changes the depth of parentheses.
pub fn depth_change(token: &str) -> i32 {
    match token.as_bytes() {
        [b'(', .., b')'] => 0,
        [b'(', ..] => 1,
        [b')', ..] => -1,
        _ => 0,
    }
}

/// Whether `${regex(...)}` of the piece means what the piece does in its place. That puts it in a group, so
/// flags and alternatives must already have been as good as in one: `is_whole` says that nothing is around it.
pub fn is_regex(piece: &str, is_whole: bool) -> bool {
    let (mut depth, mut sample) = (0, String::new());
    for token in tokens(piece, Syntax::Pattern) {
        depth += depth_change(token);
        let reaches_out = (token == "|" && depth == 0) || (token.starts_with("(?") && depth_change(token) == 0);
        if depth < 0 || (reaches_out && !is_whole) || is_fixed(token, &Steady::new()) || token.starts_with("$${") {
            return false;
        }
        match holes(token)[..] {
            [] => sample += token,
            [hole] if token.starts_with('$') && token.ends_with('}') && !hole.starts_with("at") => sample += "1",
            _ => return false,
        }
    }
    depth == 0 && Fragment::checked(sample).is_ok()
}
